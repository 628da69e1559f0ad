package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// maxOtherRuns is how many of a suite's other unfinished runs a resume names.
const maxOtherRuns = 3

// prepare checks a job. previous is the run that it resumes, or nil.
func (a *console) prepare(ctx context.Context, env runner.Env, s *suite.Suite, t *runState) (job *runner.Job, previous *eval.Run, err error) {
	if t.work.resume {
		previous, err = a.chooseRunToResume(ctx, env.Store, s, t)
	} else {
		err = a.warnOfOpenBatch(ctx, env.Store, s)
	}
	if err != nil {
		return nil, nil, err
	}
	job, err = runner.Prepare(s, t.work.options)
	return job, previous, err
}

// warnOfOpenBatch points out a batch that a new run would leave uncollected, though it is paid for.
func (a *console) warnOfOpenBatch(ctx context.Context, st *store.Store, s *suite.Suite) error {
	runs, err := st.Runs(ctx, store.RunFilter{Suite: s.Name, Limit: 1})
	if err != nil || len(runs) == 0 || !runs[0].Setup.Batch || runs[0].Status == eval.Complete {
		return err
	}
	a.say("warning: run %s is unfinished and may have a batch open, which --resume would collect", runs[0].ID)
	return nil
}

// warnOfDroppedCap warns that a run which had a cap is resumed with none.
func (a *console) warnOfDroppedCap(previous *eval.Run, spending runner.Spending) {
	if earlier := previous.Setup.MaxCostUSD; earlier != nil && spending.MaxCostUSD == nil {
		a.say("warning: this run had --max-cost %g, and goes on with no cap", *earlier)
	}
}

// chooseRunToResume chooses the run to go on with, says which it is, and gives t that run's selection.
func (a *console) chooseRunToResume(ctx context.Context, st *store.Store, s *suite.Suite, t *runState) (*eval.Run, error) {
	work, given := &t.work, t.work.options
	chosen, err := runner.ChooseRun(ctx, st, s, given, work.resumeRun)
	if err != nil {
		return nil, err
	}
	if chosen.Setup.OutputsOf != "" && given.Outputs == nil {
		cause := fmt.Sprintf("run %s scored the outputs of run %s", chosen.ID, chosen.Setup.OutputsOf)
		return nil, flagProblem(cause, "give the same --outputs again")
	}
	work.options = given.Inherit(chosen.Run)
	work.spending.Batch = work.spending.Batch || chosen.Setup.Batch
	if given.Command == runner.BaselineCommand && chosen.Command != string(given.Command) && given.Repeats == 0 {
		work.options.Repeats = max(work.options.Repeats, baselineRepeats)
	}

	commandLine := runner.CommandLine(chosen.RunRecord)
	a.say("resuming run %s (%s), from `%s`", chosen.ID, stateOf(chosen.RunRecord, false), commandLine)
	for _, other := range chosen.Others[:min(len(chosen.Others), maxOtherRuns)] {
		alive, err := st.Locked(ctx, other.ID)
		if err != nil {
			return nil, err
		}
		a.say("  also unfinished: run %s (%s), from `%s`", other.ID, stateOf(other, alive), runner.CommandLine(other))
	}
	if len(chosen.Others) > 0 {
		a.say("  --resume-run ID chooses another")
	}
	a.warnOfDroppedCap(chosen.Run, work.spending)

	if now := work.options; t.gate.enabled() && given.Outputs == nil && (now.Limit != given.Limit || !slices.Equal(now.Tags, given.Tags) ||
		now.NoJudge != given.NoJudge || now.Variant != given.Variant || now.Model != given.Model) {
		t.warnings = append(t.warnings, fmt.Sprintf("the verdict covers only what the resumed run selected: `%s`", commandLine))
	}
	if old, err := st.Document(ctx, gate.DocumentKind, chosen.ID); err == nil && !t.gate.enabled() {
		t.warnings = append(t.warnings, fmt.Sprintf("resuming dropped this run's earlier verdict (%s), since its scores may have changed; "+
			"add --baseline to gate it again", gjson.GetBytes(old.Body, "verdict")))
	}
	return chosen.Run, nil
}

// stateOf says in a word or two how far a run got.
func stateOf(r store.RunRecord, alive bool) string {
	switch {
	case alive:
		return "still running"
	case r.Status == eval.Running:
		return "killed"
	case r.Status == eval.Complete && r.InProgress:
		return "stopped after scoring"
	}
	return string(r.Status)
}
