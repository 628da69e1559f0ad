package app

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
)

// BaselineRepeats is how many repeats of each case the gate needs to tell a flaky case from a broken one.
const BaselineRepeats = 3

// Baseline is Run for recording a baseline in request.Output. It gates the run against the baseline that is already
// there, and replaces that only if the run is complete and passes, or is accepted.
func (a *App) Baseline(ctx context.Context, request RunRequest) (*RunResult, error) {
	request.Options.Command = runner.BaselineCommand
	request.Gate.Baseline, request.Gate.AllowMissing = request.Output, true
	request.Options.RepeatsIfLive = BaselineRepeats
	return (&runState{App: a, RunRequest: request}).run(ctx)
}

// ignoresUnreadableBaseline reports whether a new baseline may replace a file that cannot be read as one.
// A damaged baseline takes --accept, and any other file --force.
func (r *runState) ignoresUnreadableBaseline(err error) bool {
	damaged := errors.Is(err, runfile.ErrDamaged)
	if !r.recordsBaseline() || damaged && r.Gate.Accept == "" || !damaged && !r.Force {
		return false
	}
	r.note("starting afresh, since %s cannot be read as a baseline", r.Output)
	return true
}

// chooseBaseline deals with an old baseline that the new run cannot be compared with in full.
// With --accept the run goes on with no baseline, and otherwise it is refused.
func (r *runState) chooseBaseline(ctx context.Context) error {
	was, now := r.baseline.Setup, r.job.Header().Setup
	if now.Repeats < min(was.Repeats, BaselineRepeats) && now.Kind != eval.RecordedTarget {
		r.warn("the old baseline has %d repeats of each case and this one %d, so the gate cannot tell as well which cases are flaky",
			was.Repeats, now.Repeats)
	}
	if r.Gate.Accept != "" {
		if problems, _ := problem.As(r.precheckCases(ctx)); len(problems) > 0 {
			r.note("starting afresh, since the old baseline cannot be compared: %s", problems[0].Cause)
			r.baseline = nil
		}
		return nil
	}
	var flag string
	switch {
	case now.NoJudge && !was.NoJudge:
		flag = "--no-judge"
	case now.Limit != 0 && now.Limit != was.Limit:
		flag = "--limit"
	case len(now.Tags) > 0 && !slices.Equal(now.Tags, was.Tags):
		flag = "--tag"
	default:
		return nil
	}
	return problem.InFile(r.Output, flag+" would replace this baseline with one that guards less",
		"leave the flag out, write to another file, or pass --accept REASON")
}

// reloadBaseline reads the old baseline again if another command has written it since the run began.
func (r *runState) reloadBaseline(ctx context.Context) error {
	info, err := os.Stat(r.Gate.Baseline)
	if err != nil || r.baselineFile != nil && os.SameFile(info, r.baselineFile) && info.ModTime().Equal(r.baselineFile.ModTime()) {
		return nil
	}
	if r.baseline, err = runfile.Open(r.Gate.Baseline); err != nil {
		return err
	}
	return r.precheck(ctx)
}

// writeBaseline writes the run as the new baseline if it passed. verdict is nil if the gate did not finish.
func (r *runState) writeBaseline(ctx context.Context, x *runner.Execution, verdict *gate.Report) error {
	if verdict == nil || !verdict.Passed {
		r.note("%s was not written: a baseline needs a complete run that passes the gate, or --accept", r.Output)
		if verdict != nil {
			r.note("to accept this run without paying for its answers again, add --resume --accept REASON")
		}
		return nil
	}
	x.Calls.AllowExit() // Ctrl-C from here on leaves the old baseline.
	next, err := gate.NextBaseline(context.WithoutCancel(ctx), r.baseline, x.Run)
	if err == nil {
		err = runfile.WriteBaseline(r.Output, next)
	}
	if err != nil {
		return err
	}
	x.Run.Best = next.Best
	r.note("wrote %s", r.Output)
	return x.Save(ctx) // The pages take a stored run that has Best for a baseline.
}
