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
	// queueLimitPrefix starts the journal's key for a model's queueLimit.
	queueLimitPrefix = "enqueued-limit:"
	// bytesPerQueuedToken sizes the first batch after a split. Prose has about four bytes a token, so this leaves a margin.
	bytesPerQueuedToken = 3
	// maxTimesFull is how many times in a row a batch may find the queue full. The waits in between add up to about an hour.
	maxTimesFull = 12
)

var limitInMessage = lazy.Regexp(`Limit: ([\d,]+)`)

// queueLimit is what is known about OpenAI's "enqueued token limit", which covers all the open batches of a model.
// No API reports that limit: a batch that exceeds it is accepted, and then fails as a whole.
type queueLimit struct {
	Model string `json:"model"`
	// Size is the most tokens, by worstInputTokens, to have in open batches. It is 0 until a batch has been rejected.
	Size int `json:"size"`
	// largestAccepted is the size of the largest batch that ran. timesFull counts the rejections since a batch last ran.
	largestAccepted, timesFull int
	notBefore                  time.Time
}

// worstInputTokens returns the most input tokens that items can have, which is about their bytes.
func worstInputTokens(items ...*batchItem) (size int) {
	for _, it := range items {
		size += it.WorstCase.Tokens.Input
	}
	return size
}

// overQueueLimit reports whether a batch failed on the queue limit. tokens is that limit, or 0 if the message does not give it.
func overQueueLimit(state llm.BatchState) (tokens int, over bool) {
	if state.FailureCode != "token_limit_exceeded" && !strings.Contains(state.Failure, "Enqueued token limit reached") {
		return 0, false
	}
	if match := limitInMessage().FindStringSubmatch(state.Failure); match != nil {
		stated, _ := strconv.ParseInt(strings.ReplaceAll(match[1], ",", ""), 10, 48)
		tokens = int(stated)
	}
	return tokens, true
}

// queueLimitFor returns a model's limit, as learned by this process or by an earlier one of the same run.
func (s *Stack) queueLimitFor(ctx context.Context, name string) (*queueLimit, error) {
	if limit := s.batches.limits[name]; limit != nil {
		return limit, nil
	}
	limit := &queueLimit{Model: name}
	s.batches.limits[name] = limit
	return limit, eachRecord(context.WithoutCancel(ctx), s.config.Journal, queueLimitPrefix, func(stored *queueLimit) {
		if stored.Model == name {
			limit.Size = stored.Size
		}
	})
}

// itemsThatFit returns how many of items may be submitted now. Under a limit, a model has one batch open at a time.
func (l *queueLimit) itemsThatFit(items []*batchItem, open bool) int {
	switch {
	case l.Size == 0:
		return len(items)
	case open || time.Now().Before(l.notBefore):
		return 0
	}
	n, size := 1, worstInputTokens(items[0])
	for ; n < len(items) && size+worstInputTokens(items[n]) <= l.Size; n++ {
		size += worstInputTokens(items[n])
	}
	return n
}

// updateQueueLimit updates the limit from the way a batch ended. It reports whether the batch was rejected
// for exceeding the limit and its requests should be sent again, in smaller batches or later.
func (s *Stack) updateQueueLimit(ctx context.Context, b *batch, state llm.BatchState) (again bool, err error) {
	limit, err := s.queueLimitFor(ctx, b.Model)
	if err != nil {
		return false, err
	}
	size := worstInputTokens(b.Items...)
	tokens, over := overQueueLimit(state)
	if !over {
		limit.largestAccepted, limit.timesFull = max(limit.largestAccepted, size), 0
		return false, nil
	}
	// A size that has run before is retried twice, since the provider frees its queue only a while after a batch ends.
	tooLarge := size > tokens && (size > limit.largestAccepted || limit.timesFull >= 2)
	switch {
	case limit.Size == 0 && tokens > 0:
		limit.Size = tokens * bytesPerQueuedToken
	case limit.Size == 0:
		limit.Size = size
	}
	switch {
	case !b.OnlyOpen: // the run's other batches may have filled the queue
	case tooLarge && len(b.Items) > 1:
		limit.Size = min(limit.Size, max(tokens, (size+1)/2))
	case tooLarge && tokens > 0:
		return false, nil // one request that no batch can hold
	default:
		limit.timesFull++
		limit.notBefore = time.Now().Add(time.Duration(limit.timesFull) * time.Minute)
	}
	return true, s.writeJournal(ctx, queueLimitPrefix+b.Model, limit)
}

// checkTimesFull returns an error once the queue has stayed full for too long.
func (l *queueLimit) checkTimesFull(state llm.BatchState) error {
	if l.timesFull < maxTimesFull {
		return nil
	}
	return fmt.Errorf("%s: %s\n  other batches have filled the queue for an hour: let them finish, or cancel them, and add --resume",
		l.Model, state.Failure)
}
