package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/target"
)

// CanRetry reports whether the run has a target that can be called again for a retry.
func (x *Execution) CanRetry() bool {
	return x.sampler != nil && x.Run.Setup.Kind != eval.RecordedTarget
}

// Retry retries cases for the gate: it calls the target once more for each id, bypassing the cache, and scores the
// named values. The results are in the order of caseIDs, and do not count in the run's means.
func (x *Execution) Retry(ctx context.Context, caseIDs, values []string) ([]eval.Result, error) {
	repeats := make([]int, len(caseIDs))
	if x.retries == nil {
		x.retries = map[string]int{}
	}
	for i, id := range caseIDs {
		repeats[i] = x.job.Options.Repeats + x.retries[id]
		x.retries[id]++
	}
	opts := x.gateScoreOptions(values, true)
	return x.forEachCase(ctx, caseIDs, func(t *task) (eval.Result, error) {
		return x.sample(ctx, target.Call{Case: t.c, Repeat: repeats[t.index], Fresh: true}, opts)
	})
}

// Rescore scores stored outputs with the suite's current metrics, and returns them in the order given.
func (x *Execution) Rescore(ctx context.Context, results []eval.Result, values []string, unfiltered bool) ([]eval.Result, error) {
	ids := make([]string, len(results))
	for i := range results {
		ids[i] = results[i].CaseID
	}
	opts := x.gateScoreOptions(values, unfiltered)
	return x.forEachCase(ctx, ids, func(t *task) (eval.Result, error) { return x.rescore(ctx, t.c, results[t.index], opts) })
}

// gateScoreOptions returns the options for the gate's retries and re-scores, which are not among the run's own samples.
func (x *Execution) gateScoreOptions(values []string, unfiltered bool) ScoreOptions {
	opts := x.scoreOptions()
	opts.Only, opts.Unfiltered, opts.OnSaving = append([]string{}, values...), unfiltered, nil
	return opts
}

// forEachCase does one task for each id, through batches if the run uses them.
func (x *Execution) forEachCase(ctx context.Context, ids []string, do func(*task) (eval.Result, error)) ([]eval.Result, error) {
	cases, err := x.Cases(ids)
	if err != nil {
		return nil, err
	}
	tasks := func(yield func(*task, error) bool) {
		for i, c := range cases {
			if !yield(&task{c: c, index: i}, nil) {
				return
			}
		}
	}
	results := make([]eval.Result, len(ids))
	err = x.Calls.RunUntilAnswered(ctx, func() error {
		return x.inParallel(ctx, tasks, do, func(t *task) error {
			results[t.index] = t.result
			return nil
		})
	})
	x.resumable = x.resumable || err != nil
	return results, err
}

// maxCasesKept is how many cases Cases keeps in memory beside those last asked for. A larger dataset is read again as needed.
const maxCasesKept = 10_000

// Cases returns the run's cases with these ids.
func (x *Execution) Cases(ids []string) ([]*eval.Case, error) {
	if slices.ContainsFunc(ids, func(id string) bool { return x.cases[id] == nil }) {
		x.cases = make(map[string]*eval.Case, len(ids))
		for _, id := range ids {
			x.cases[id] = nil
		}
		for c, err := range x.job.Selected() {
			if err != nil {
				return nil, err
			}
			if _, wanted := x.cases[c.ID]; wanted || len(x.cases) < len(ids)+maxCasesKept {
				c.LoadAttachmentsFrom(context.Background(), x.env.Store.Attachment) // so that inline attachments do not stay in memory
				x.cases[c.ID] = c
			}
		}
	}
	cases := make([]*eval.Case, len(ids))
	for i, id := range ids {
		if cases[i] = x.cases[id]; cases[i] == nil {
			return nil, fmt.Errorf("case %q is no longer in %s", id, x.job.Suite.Dataset)
		}
	}
	return cases, nil
}
