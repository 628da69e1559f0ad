package pipeline

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/llm"
)

const (
	// enqueuedPrefix starts the journal's key for a model's enqueuedLimit.
	enqueuedPrefix = "enqueued-limit:"
	// bytesPerEnqueuedToken sizes the first piece. Prose has about four bytes a token, so it leaves some room.
	bytesPerEnqueuedToken = 3
	// maxFullQueue is how often in a row a piece may find the queue full. The waits between add up to about an hour.
	maxFullQueue = 12
)

var statedLimit = lazy.Regexp(`Limit: ([\d,]+)`)

// enqueuedLimit is what is known of OpenAI's bound on a model's tokens in all its open batches. No API gives that
// bound: a batch that passes it is accepted, and then fails as a whole.
type enqueuedLimit struct {
	Model string `json:"model"`
	// Size is the most, by sizeOf, to have open at once. It is 0 until a batch has been refused.
	Size int `json:"size"`
	// fitted is the size of the largest batch that ran. full counts the refusals since the last one that did.
	fitted, full int
	notBefore    time.Time
}

// sizeOf returns the most input tokens that items can have, which is about their bytes.
func sizeOf(items ...*item) (size int) {
	for _, it := range items {
		size += it.Worst.Tokens.Input
	}
	return size
}

// overEnqueuedLimit reports whether a batch failed on that bound, and the tokens that it allows, or 0 if that is not said.
func overEnqueuedLimit(state llm.BatchState) (tokens int, over bool) {
	if state.FailureCode != "token_limit_exceeded" && !strings.Contains(state.Failure, "Enqueued token limit reached") {
		return 0, false
	}
	if match := statedLimit().FindStringSubmatch(state.Failure); match != nil {
		stated, _ := strconv.ParseInt(strings.ReplaceAll(match[1], ",", ""), 10, 48)
		tokens = int(stated)
	}
	return tokens, true
}

// enqueuedLimit returns a model's limit, as this process or an earlier one of the run has learnt it.
func (s *Stack) enqueuedLimit(ctx context.Context, name string) (*enqueuedLimit, error) {
	if limit := s.batches.limits[name]; limit != nil {
		return limit, nil
	}
	limit := &enqueuedLimit{Model: name}
	s.batches.limits[name] = limit
	return limit, each(context.WithoutCancel(ctx), s.config.Journal, enqueuedPrefix, func(stored *enqueuedLimit) {
		if stored.Model == name {
			limit.Size = stored.Size
		}
	})
}

// room returns how many of items may be submitted now. Under a limit, a model has one piece open at a time.
func (l *enqueuedLimit) room(items []*item, open bool) int {
	switch {
	case l.Size == 0:
		return len(items)
	case open || time.Now().Before(l.notBefore):
		return 0
	}
	n, size := 1, sizeOf(items[0])
	for ; n < len(items) && size+sizeOf(items[n]) <= l.Size; n++ {
		size += sizeOf(items[n])
	}
	return n
}

// learnEnqueuedLimit takes in how a batch ended. It reports whether the batch was refused
// for the limit and its requests are to be sent again, in smaller pieces or later.
func (s *Stack) learnEnqueuedLimit(ctx context.Context, b *batch, state llm.BatchState) (again bool, err error) {
	limit, err := s.enqueuedLimit(ctx, b.Model)
	if err != nil {
		return false, err
	}
	size := sizeOf(b.Items...)
	tokens, over := overEnqueuedLimit(state)
	if !over {
		limit.fitted, limit.full = max(limit.fitted, size), 0
		return false, nil
	}
	// A size that has run before gets two more tries, since the provider frees its queue a while after a batch ends.
	tooLarge := size > tokens && (size > limit.fitted || limit.full >= 2)
	switch {
	case limit.Size == 0 && tokens > 0:
		limit.Size = tokens * bytesPerEnqueuedToken
	case limit.Size == 0:
		limit.Size = size
	}
	switch {
	case !b.Alone: // the run's other batches may have filled the queue
	case tooLarge && len(b.Items) > 1:
		limit.Size = min(limit.Size, max(tokens, (size+1)/2))
	case tooLarge && tokens > 0:
		return false, nil // one request that no batch can hold
	default:
		limit.full++
		limit.notBefore = time.Now().Add(time.Duration(limit.full) * time.Minute)
	}
	return true, s.put(ctx, enqueuedPrefix+b.Model, limit)
}

// stuck returns an error once the queue has stayed full for too long.
func (l *enqueuedLimit) stuck(state llm.BatchState) error {
	if l.full < maxFullQueue {
		return nil
	}
	return fmt.Errorf("%s: %s\n  other batches have filled the queue for an hour: let them finish, or cancel them, and add --resume",
		l.Model, state.Failure)
}
