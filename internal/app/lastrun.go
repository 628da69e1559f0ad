package app

import (
	"context"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
)

// maxMovedSamples bounds the runs that are compared with the last one, since that takes both into memory.
const maxMovedSamples = 5000

// NothingToRun is the error of a request that rightly selects no case, as --failed does when none failed. It says why.
type NothingToRun string

func (n NothingToRun) Error() string { return string(n) }

// lastRuns returns the suite file's recent runs that have results, newest first. They are those of the request's variant.
func (r *runState) lastRuns() []store.RunRecord {
	return slices.DeleteFunc(slices.Clone(r.recent), func(run store.RunRecord) bool {
		return run.Samples == 0 || run.Variant != r.Options.Variant || run.Command == string(runner.CompareCommand) ||
			r.previous != nil && !run.StartedAt.Before(r.previous.StartedAt)
	})
}

// whatMoved compares a complete run with the suite's last one. It is nil if there is none, or if the two have nothing in common.
func (r *runState) whatMoved(ctx context.Context, x *runner.Execution) *gate.Report {
	now := x.Run
	runs := slices.DeleteFunc(r.lastRuns(), func(run store.RunRecord) bool { return run.Status != eval.Complete })
	if len(runs) == 0 {
		return nil
	}
	// A look at one case between two full runs should not hide what moved in the others.
	before := runs[max(0, slices.IndexFunc(runs, func(run store.RunRecord) bool { return covers(run.Setup, now.Setup) }))].Run
	if max(before.Samples, now.Samples) > maxMovedSamples {
		return nil
	}
	values := slices.DeleteFunc(slices.Clone(now.Definitions), func(d eval.Definition) bool {
		old, _ := before.Definition(d.Name)
		_, scoredBefore := before.Metrics[d.Name]
		_, scoredNow := now.Metrics[d.Name]
		return !d.Main || old.Fingerprint != d.Fingerprint || !scoredBefore || !scoredNow
	})
	var moved *gate.Report
	var err error
	if before.Results, err = runfile.Collect(r.env.Store.ResultLines(ctx, before.ID)); err == nil {
		err = x.Load(ctx)
	}
	if err == nil && len(values) > 0 && len(before.Results) > 0 {
		moved, err = gate.Compare(ctx, before, now, values)
	}
	if _, sharesNoCase := problem.As(err); err != nil && !sharesNoCase && ctx.Err() == nil {
		r.warn("this run could not be compared with the last one: %s", err)
	}
	return moved
}

// covers reports whether a run had every case that a later one selected.
func covers(earlier, later eval.Setup) bool {
	missing := func(id string) bool { return !slices.Contains(earlier.Pick.Cases, id) }
	return !earlier.Partial() || earlier.Selection() == later.Selection() && len(later.Pick.Cases) == 0 ||
		len(later.Pick.Cases) > 0 && !slices.ContainsFunc(later.Pick.Cases, missing)
}

// precheckPicked is precheck, but lets assay test run picked cases that are all new or edited, which the gate
// would refuse to compare. It also warns of a baseline that has only picked cases.
func (r *runState) precheckPicked(ctx context.Context) error {
	if r.baseline != nil && !r.baseline.Setup.Pick.IsZero() {
		r.warnings = append(r.warnings, "the baseline is a partial run ("+r.baseline.Setup.Selection()+"), so it guards no other case")
	}
	err := r.precheck(ctx)
	problems, _ := problem.As(err)
	sharesNoCase := len(problems) == 1 && strings.HasPrefix(problems[0].Cause, "the run shares no case with the baseline")
	if !sharesNoCase || r.Options.Command != runner.TestCommand || r.Options.Pick.IsZero() {
		return err
	}
	r.baseline, r.winRate = nil, nil
	r.warnings = append(r.warnings, "the cases that ran were added or edited since the baseline, so there is nothing to compare them with")
	return r.precheck(ctx)
}
