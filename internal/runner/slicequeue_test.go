package runner

import (
	"context"
	"runtime"
	"sync"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/testkit"
)

// echoScorer gives each sample its text as the score's name, and records the size of each slice.
type echoScorer struct{ sizes []int }

func (e *echoScorer) ScoreAll(_ context.Context, ins []*metric.Input) (all [][]eval.Score, _ error) {
	e.sizes = append(e.sizes, len(ins))
	for _, in := range ins {
		all = append(all, []eval.Score{{Name: in.Text}})
	}
	return all, nil
}

func TestSamplesThatWaitAreScoredAsOneSlice(t *testing.T) {
	t.Parallel()
	scorer := &echoScorer{}
	queue := newSliceQueue(scorer)
	queue.scoring <- struct{}{} // as if an earlier slice were being scored
	var group sync.WaitGroup
	for _, text := range []string{"a", "b", "c"} {
		group.Go(func() {
			scores, _ := queue.score(t.Context(), &metric.Input{Sample: &eval.Sample{Output: eval.Output{Text: text}}})
			testkit.Equal(t, "scores", scores, []eval.Score{{Name: text}})
		})
	}
	for waiting := 0; waiting < 3; runtime.Gosched() {
		queue.mu.Lock()
		waiting = len(queue.waiting)
		queue.mu.Unlock()
	}
	<-queue.scoring
	group.Wait()
	testkit.Equal(t, "slices", scorer.sizes, []int{3})
}
