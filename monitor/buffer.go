package monitor

import (
	"context"
	"errors"
	"time"
)

const (
	maxBatchEvents = 100
	maxBatchBytes  = 512 << 10 // leaves room for JSON under a proxy's usual limit of 1 MiB
	sendInterval   = time.Second
)

var errFull = errors.New("the buffer is full")

// enqueue drops the newest event when there is no room, which costs the
// application nothing and keeps Flush's counting simple.
func (c *Client) enqueue(event Event) {
	size := event.size()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.stats.Pending >= c.capacity || c.bytes+size > maxBufferBytes {
		c.stats.Dropped++
		c.overflow = !c.closed
		return
	}
	c.queue = append(c.queue, event)
	c.bytes += size
	c.stats.Pending++
	if int64(len(c.queue)) >= min(maxBatchEvents, c.capacity/2) || c.bytes >= maxBatchBytes {
		c.wakeSender()
	}
}

func (c *Client) wakeSender() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// run sends until ctx ends, and then drops what is left.
func (c *Client) run(ctx context.Context) {
	defer close(c.stopped)
	ticker := time.NewTicker(sendInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
		case <-c.wake:
		case <-ctx.Done():
		}
		c.sendQueued(ctx)
	}
	c.sendQueued(ctx)
}

func (c *Client) sendQueued(ctx context.Context) {
	for {
		batch, size, overflow := c.nextBatch()
		if len(batch) > 0 {
			c.recordDelivery(len(batch), c.sender.deliver(ctx, batch), size)
		}
		if overflow {
			c.sender.warn(errFull)
		}
		if len(batch) == 0 {
			return
		}
	}
}

// nextBatch removes the next batch from the queue. Its events stay pending until recordDelivery.
func (c *Client) nextBatch() (batch []Event, size int, overflow bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, event := range c.queue {
		n := event.size()
		if len(batch) == maxBatchEvents || (len(batch) > 0 && size+n > maxBatchBytes) {
			break
		}
		batch, size = append(batch, event), size+n
	}
	clear(c.queue[:len(batch)])
	c.queue = c.queue[len(batch):]
	overflow, c.overflow = c.overflow, false
	return batch, size, overflow
}

func (c *Client) recordDelivery(events, sent, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes -= size
	c.finished += int64(events)
	c.stats.Pending -= int64(events)
	c.stats.Sent += int64(sent)
	c.stats.Dropped += int64(events - sent)
	close(c.progress)
	c.progress = make(chan struct{})
}
