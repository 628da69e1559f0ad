package app

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// failure is why a case counts as failed. The zero value is a case that passed.
type failure struct {
	// run is the id of the run that it failed in.
	run string
	// onlyInGate is true if the gate listed the case, but it had no error and no low score.
	onlyInGate bool
}

// pickFailed selects the cases that failed, errored or broke the last time that they ran. It reads back to
// the suite's last full run, so that a look at one case does not hide the other failures.
func (r *runState) pickFailed(ctx context.Context, s *suite.Suite) error {
	runs := slices.DeleteFunc(r.lastRuns(), func(run store.RunRecord) bool {
		return !r.WatchedSince.IsZero() && run.StartedAt.After(r.WatchedSince)
	})
	if len(runs) == 0 {
		return problem.InFile(s.Path, "--failed needs an earlier run of this suite, and the store has none", "run it once without --failed")
	}
	if i := slices.IndexFunc(runs, func(run store.RunRecord) bool { return run.Status == eval.Complete && !run.Setup.Partial() }); i >= 0 {
		runs = runs[:i+1]
	}
	failed := map[string]failure{}
	for _, run := range slices.Backward(runs) {
		if err := r.updateFailures(ctx, failed, run); err != nil {
			return err
		}
	}
	last := runs[0]
	which := "the last run, " + last.ID
	if last.Status != eval.Complete {
		which += fmt.Sprintf(" (%s)", stateOf(last, false))
	} else if last.Setup.Partial() {
		which += fmt.Sprintf(" (%s)", last.Setup.Selection())
	}
	if len(failed) == 0 {
		return NothingToRun("no case failed in " + which)
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(failed)), func(f failure) bool { return f.run != last.ID }) {
		r.note("running %s that failed when last run", eval.Count(len(failed), "case"))
	} else {
		r.note("running %s that failed in %s", eval.Count(len(failed), "case"), which)
	}
	r.Options.Pick.Cases, r.Options.Pick.FailedIn = slices.Sorted(maps.Keys(failed)), last.ID
	return nil
}

// updateFailures adds to failed the cases that failed in a run, and removes those that passed in it.
func (r *runState) updateFailures(ctx context.Context, failed map[string]failure, run store.RunRecord) error {
	verdict, err := storedVerdict(ctx, r.env.Store, run.ID)
	if err != nil {
		return err
	}
	low := map[string]bool{} // for every case of the run
	for line, err := range r.env.Store.ResultLines(ctx, run.ID) {
		var result eval.Result
		if err == nil {
			result, err = runfile.Decode(line)
		}
		if err != nil {
			return err
		}
		low[result.CaseID] = low[result.CaseID] || result.Failed(run.Definitions)
	}
	listed := listedAsFailed(verdict)
	for id, isLow := range low {
		switch {
		case isLow || listed[id]:
			failed[id] = failure{run: run.ID, onlyInGate: !isLow}
		case verdict != nil || !failed[id].onlyInGate: // A run with no gate cannot show that the gate would now pass the case.
			delete(failed, id)
		}
	}
	return nil
}

// listedAsFailed returns the cases that a verdict lists as broken, or under a rule that did not pass. verdict may be nil.
func listedAsFailed(verdict *gate.Report) map[string]bool {
	listed := map[string]bool{}
	if verdict == nil {
		return listed
	}
	for _, change := range verdict.Broken {
		listed[change.CaseID] = true
	}
	for _, rule := range verdict.Regressions {
		for _, id := range slices.Concat(rule.Cases, rule.CasesOutOfBounds) {
			listed[id] = true
		}
	}
	return listed
}
