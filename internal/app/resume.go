package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// maxOtherRuns is how many of a suite's other unfinished runs a resume names.
const maxOtherRuns = 3

// prepare finds the run to resume, if the request asks for one, and checks the job.
func (r *runState) prepare(ctx context.Context, s *suite.Suite) (err error) {
	if r.recent, err = runner.RecentRunsOf(ctx, r.env.Store, s); err != nil {
		return err
	}
	if r.Resume {
		err = r.chooseRunToResume(ctx, s)
	} else {
		r.warnOfOpenBatch()
	}
	switch {
	case err != nil:
	case r.recordsBaseline() && (r.Options.Failed || !r.Options.Pick.IsZero()):
		flags := cmp.Or(eval.Setup{Pick: r.Options.Pick}.Selection(), "--failed")
		err = problem.New("a baseline needs the whole suite, and "+flags+" leaves cases out",
			"leave the flag out, or use assay test or assay run to look at some cases")
	case r.Options.Failed:
		err = r.pickFailed(ctx, s)
	}
	if err == nil {
		r.job, err = runner.Prepare(s, r.Options)
	}
	return err
}

// warnOfOpenBatch points out a batch that a new run would leave uncollected, though it is paid for.
func (r *runState) warnOfOpenBatch() {
	if runs := r.recent; len(runs) > 0 && runs[0].Setup.Batch && runs[0].Status != eval.Complete {
		r.warn("run %s is unfinished and may have a batch open, which --resume would collect", runs[0].ID)
	}
}

// warnOfDroppedCap warns that a run which had a cap is resumed with none.
func (a *App) warnOfDroppedCap(previous *eval.Run, cost runner.CostOptions) {
	if earlier := previous.Setup.MaxCostUSD; earlier != nil && cost.MaxCostUSD == nil {
		a.warn("this run had --max-cost %g, and continues with no cap", *earlier)
	}
}

// chooseRunToResume sets previous, says which run it is, and takes over its selection of cases.
func (r *runState) chooseRunToResume(ctx context.Context, s *suite.Suite) error {
	st, given := r.env.Store, r.Options
	chosen, err := runner.ChooseRunToResume(ctx, st, s, given, r.ResumeRun)
	if err != nil {
		return err
	}
	if chosen.Setup.OutputsOf != "" && given.Outputs == nil {
		cause := fmt.Sprintf("run %s scored the outputs of run %s", chosen.ID, chosen.Setup.OutputsOf)
		return problem.New(cause, "give the same --outputs again")
	}
	r.Options = given.Inherit(chosen.Run)
	r.Options.Group = cmp.Or(given.Group, chosen.Setup.Group)
	r.Cost.Batch = r.Cost.Batch || chosen.Setup.Batch
	if given.Command == runner.BaselineCommand && chosen.Command != string(given.Command) && given.Repeats == 0 {
		r.Options.Repeats = max(r.Options.Repeats, BaselineRepeats)
	}

	commandLine := runner.CommandLine(chosen.RunRecord)
	r.note("resuming run %s (%s), from `%s`", chosen.ID, stateOf(chosen.RunRecord, false), commandLine)
	for _, other := range chosen.Others[:min(len(chosen.Others), maxOtherRuns)] {
		alive, err := st.Locked(ctx, other.ID)
		if err != nil {
			return err
		}
		r.note("  also unfinished: run %s (%s), from `%s`", other.ID, stateOf(other, alive), runner.CommandLine(other))
	}
	if len(chosen.Others) > 0 {
		r.note("  --resume-run ID chooses another")
	}
	r.warnOfDroppedCap(chosen.Run, r.Cost)

	if now := r.Options; r.Gate.enabled() && given.Outputs == nil && (now.Limit != given.Limit || !slices.Equal(now.Tags, given.Tags) ||
		now.Pick.IsZero() != (given.Pick.IsZero() && !given.Failed) ||
		now.NoJudge != given.NoJudge || now.Variant != given.Variant || now.Model != given.Model) {
		r.warnings = append(r.warnings, fmt.Sprintf("the verdict covers only what the resumed run selected: `%s`", commandLine))
	}
	if old, err := st.Document(ctx, gate.DocumentKind, chosen.ID); err == nil && !r.Gate.enabled() {
		r.warnings = append(r.warnings, fmt.Sprintf("resuming dropped this run's earlier verdict (%s), since its scores may have changed; "+
			"add --baseline to gate it again", gjson.GetBytes(old.Body, "verdict")))
	}
	r.previous = chosen.Run
	return nil
}

// stateOf says in a few words how far a run got.
func stateOf(r store.RunRecord, alive bool) string {
	state := report.StateOf(r.Run, alive)
	switch {
	case r.Status != eval.Complete:
		return state.Name + ", " + report.Size(r.Run)
	case r.InProgress && !alive:
		return report.Stopped + " after scoring"
	}
	return state.Name
}

// ResumeCommand returns the command that finishes a stopped run, as it is typed in a POSIX shell.
func ResumeCommand(r store.RunRecord) string {
	words := []string{"assay", cmp.Or(r.Command, string(runner.RunCommand)), cmp.Or(r.SuiteFile, "SUITE"), "--resume-run", r.ID}
	switch runner.Command(r.Command) {
	case runner.CompareCommand:
		return "the same assay compare, with --resume"
	case runner.RunCommand:
		if r.Gating != nil {
			words = append(words, "--baseline", "FILE")
		}
	case runner.BaselineCommand, runner.TestCommand:
	}
	if r.Setup.OutputsOf != "" {
		words = append(words, "--outputs", "RUN")
	}
	return shellLine(words)
}
