package app

import (
	"context"
	"errors"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runner"
)

// winRateJudge is the pairwise judge as the gate uses it for win_rate rules.
type winRateJudge struct {
	judge *pairwise.Judge
	// warnings is what a reader of the verdict should know of the judge.
	warnings []string
}

// newWinRateJudge returns nil if the job has no win_rate rule to judge. Otherwise it
// checks the judge against every case, and adds its model to the job's.
func newWinRateJudge(job *runner.Job) (*winRateJudge, error) {
	rules := job.Suite.Gate.Rules
	at := slices.IndexFunc(rules, func(rule eval.Rule) bool { return rule.Metric == eval.WinRate })
	if at < 0 || job.Options.NoJudge {
		return nil, nil
	}
	judge, err := pairwise.ForSuite(job.Suite)
	if err != nil {
		return nil, err
	}
	if judge.Definition.Trust == eval.Untrusted {
		return nil, problem.At(rules[at].Position, "the pairwise judge is not trusted by its calibration, so win_rate cannot gate",
			"fix the rubric and run assay calibrate again, or remove this rule")
	}
	var problems problem.List
	for c, err := range job.Selected() {
		if problems.Add(err); err == nil {
			problems = append(problems, judge.Check(c)...)
		}
	}
	job.Models = append(job.Models, judge.Definition.Judge)
	return &winRateJudge{judge: judge}, problems.Err()
}

// judgePairs is gate.Input.JudgePairs. Its calls go on the run's bill.
func (r *winRateJudge) judgePairs(ctx context.Context, x *runner.Execution, baseline, current []eval.Result) ([]gate.Preference, error) {
	ids := make([]string, len(current))
	for i := range current {
		ids[i] = current[i].CaseID
	}
	cases, err := x.Cases(ids)
	if err != nil {
		return nil, err
	}
	matches := make([]pairwise.Match, len(cases))
	for i, c := range cases {
		matches[i] = pairwise.Match{Case: c, A: &current[i], B: &baseline[i]}
	}
	var verdicts []pairwise.Verdict
	err = x.Calls.RunUntilAnswered(ctx, func() (err error) {
		if verdicts, err = r.judge.JudgeAll(ctx, x.Calls.Stack, matches, nil); errors.Is(err, llm.ErrPending) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	r.warnings = []string{r.judge.Warning, r.judge.FamilyWarning(x.Run.Model, x.Run)}
	r.warnings = slices.DeleteFunc(r.warnings, func(warning string) bool { return warning == "" })
	if r.judge.Definition.Trust == eval.Uncalibrated && r.judge.Warning == "" {
		r.warnings = append(r.warnings,
			"the pairwise judge has no calibration, so nobody knows how far it agrees with people; see assay calibrate")
	}
	if bias := pairwise.MeasureBias(matches, verdicts).String(); bias != "" {
		r.warnings = append(r.warnings, eval.WinRate+": "+bias)
	}
	preferences := make([]gate.Preference, len(verdicts))
	for i, v := range verdicts {
		preferences[i] = gate.Preference{Score: v.Score(), Flip: v.Flip, Errored: v.Errored(), Reason: v.Reason}
	}
	return preferences, nil
}
