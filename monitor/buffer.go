package monitor

import (
	"context"
	"errors"
	"time"
)

const (
	batchEvents = 100
	batchBytes  = 512 << 10 // leaves room for JSON under a proxy's usual limit of 1 MiB
	linger      = time.Second
)

var errFull = errors.New("the buffer is full")

// enqueue turns the newest event away when there is no room, which costs the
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
	if int64(len(c.queue)) >= min(batchEvents, c.capacity/2) || c.bytes >= batchBytes {
		c.nudge()
	}
}

func (c *Client) nudge() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// run sends until ctx ends, and then drops what is left.
func (c *Client) run(ctx context.Context) {
	defer close(c.stopped)
	ticker := time.NewTicker(linger)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
		case <-c.wake:
		case <-ctx.Done():
		}
		c.drain(ctx)
	}
	c.drain(ctx)
}

func (c *Client) drain(ctx context.Context) {
	for {
		batch, size, overflow := c.take()
		if len(batch) > 0 {
			c.settle(len(batch), c.sender.deliver(ctx, batch), size)
		}
		if overflow {
			c.sender.warn(errFull)
		}
		if len(batch) == 0 {
			return
		}
	}
}

// take removes the next batch from the queue. It stays pending until settled.
func (c *Client) take() (batch []Event, size int, overflow bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, event := range c.queue {
		n := event.size()
		if len(batch) == batchEvents || (len(batch) > 0 && size+n > batchBytes) {
			break
		}
		batch, size = append(batch, event), size+n
	}
	clear(c.queue[:len(batch)])
	c.queue = c.queue[len(batch):]
	overflow, c.overflow = c.overflow, false
	return batch, size, overflow
}

func (c *Client) settle(events, sent, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes -= size
	c.settled += int64(events)
	c.stats.Pending -= int64(events)
	c.stats.Sent += int64(sent)
	c.stats.Dropped += int64(events - sent)
	close(c.progress)
	c.progress = make(chan struct{})
}
