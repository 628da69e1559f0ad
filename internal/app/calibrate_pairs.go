package app

import (
	"context"
	"fmt"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/problem"
)

// calibratePairs measures the pairwise judge against people's preferences.
func (c *calibration) calibratePairs(ctx context.Context, rows []*eval.Case) (*CalibrateResult, error) {
	if c.run != nil {
		return nil, problem.New("the pairwise judge is calibrated on pairs, with no --run",
			"give --labels FILE, whose rows have output_1, output_2 and label")
	}
	judge, err := pairwise.ForSuite(c.session.suite)
	if err == nil && c.Labels == "" {
		canScore := func(row *eval.Case) bool { return len(judge.Check(row))+len(calibrate.CheckAttachments(row)) == 0 }
		rows, err = c.storedRows(ctx, eval.WinRate, canScore)
	}
	if err != nil {
		return nil, err
	}
	c.suiteFile = c.session.suite.Resolve(c.session.suite.Pairwise.Calibration)
	labels, err := calibrate.ReadPreferences(rows)
	var problems problem.List
	problems.Add(err)
	var matches []pairwise.Match
	var planned []llm.PlannedCall
	for _, row := range labels.Rows {
		first, second, ok := calibrate.Outputs(row.Case)
		if !ok {
			problems.AddAt(row.Case.Position, problem.New(fmt.Sprintf("case %q is not a pair", row.Case.ID),
				`give it "output_1" and "output_2"`))
		}
		problems.AddAt(row.Case.Position, append(judge.Check(row.Case), calibrate.CheckAttachments(row.Case)...).Err())
		m := pairwise.Match{Case: row.Case, A: &eval.Result{}, B: &eval.Result{}}
		m.A.Text, m.B.Text = first, second
		matches, planned = append(matches, m), append(planned, judge.Plan(m)...)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	if c.DryRun {
		return c.estimate(ctx, planned)
	}
	var verdicts []pairwise.Verdict
	err = c.runJudges(ctx, planned, func(asker llm.Asker, progress func(done, total int)) (err error) {
		verdicts, err = judge.JudgeAll(ctx, asker, matches, progress)
		return err
	})
	if err != nil {
		return nil, err
	}
	return c.finish(ctx, calibrate.AssessPairs(labels, matches, verdicts, judge.Definition, c.MinKappa), labels)
}
