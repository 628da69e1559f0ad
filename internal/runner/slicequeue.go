package runner

import (
	"context"
	"fmt"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
)

// sliceSize is how many samples are in flight when the suite has a metric.SliceScorer.
const sliceSize = 64

// sliceQueue collects concurrent samples for a metric that is faster on many at once. One goroutine at a
// time scores all the samples that are waiting, so none waits for a slice to fill.
type sliceQueue struct {
	metric  metric.SliceScorer
	scoring chan struct{}
	mu      sync.Mutex
	waiting []*queuedSample
}

type queuedSample struct {
	in     *metric.Input
	done   bool
	scores []eval.Score
	err    error
}

func newSliceQueue(m metric.SliceScorer) *sliceQueue {
	return &sliceQueue{metric: m, scoring: make(chan struct{}, 1)}
}

func (s *sliceQueue) score(ctx context.Context, in *metric.Input) ([]eval.Score, error) {
	w := &queuedSample{in: in}
	s.mu.Lock()
	s.waiting = append(s.waiting, w)
	s.mu.Unlock()
	// A channel serves its senders in order, so the samples of one slice return before the next slice starts.
	s.scoring <- struct{}{}
	defer func() { <-s.scoring }()
	if !w.done {
		s.scoreWaiting(ctx)
	}
	return w.scores, w.err
}

func (s *sliceQueue) scoreWaiting(ctx context.Context) {
	s.mu.Lock()
	waiting := s.waiting
	s.waiting = nil
	s.mu.Unlock()
	ins := make([]*metric.Input, len(waiting))
	for i, w := range waiting {
		ins[i] = w.in
	}
	all, err := s.metric.ScoreAll(ctx, ins)
	if err == nil && len(all) != len(ins) {
		err = fmt.Errorf("the metric scored %d samples of %d", len(all), len(ins))
	}
	for i, w := range waiting {
		if w.done, w.err = true, err; err == nil {
			w.scores = all[i]
		}
	}
}
