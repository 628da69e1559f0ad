package cli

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
func (a *console) calibratePairs(ctx context.Context, c *calibration, rows []*eval.Case) error {
	if c.run != nil {
		return flagProblem("the pairwise judge is calibrated on pairs, with no --run", "give --labels FILE, whose rows have output_1, output_2 and label")
	}
	judge, err := pairwise.ForSuite(c.judging.suite)
	if err == nil && c.labels == "" {
		rows, err = c.storedRows(ctx, eval.WinRate)
	}
	if err != nil {
		return err
	}
	c.setSuiteFile(c.judging.suite.Pairwise.Calibration)
	labels, err := calibrate.ReadPreferences(rows)
	var problems problem.List
	problems.Add(problem.Position{}, err)
	var matches []pairwise.Match
	var planned []llm.Planned
	for _, row := range labels.Rows {
		first, second, ok := calibrate.Outputs(row.Case)
		if !ok {
			problems.Add(row.Case.Position, problem.Problem{Cause: fmt.Sprintf("case %q is not a pair", row.Case.ID), Fix: `give it "output_1" and "output_2"`})
		}
		problems.Add(row.Case.Position, append(judge.Check(row.Case), calibrate.CheckAttachments(row.Case)...).Err())
		m := pairwise.Match{Case: row.Case, A: &eval.Result{Output: eval.Output{Text: first}}, B: &eval.Result{Output: eval.Output{Text: second}}}
		matches, planned = append(matches, m), append(planned, judge.Plan(m)...)
	}
	if len(problems) > 0 {
		return problems
	}
	var verdicts []pairwise.Verdict
	answered, err := a.judgeOrEstimate(ctx, c, planned, func(asker llm.Asker, progress func(done, total int)) (err error) {
		verdicts, err = judge.JudgeAll(ctx, asker, matches, progress)
		return err
	})
	if !answered {
		return err
	}
	return a.finishCalibration(ctx, c, calibrate.AssessPairs(labels, matches, verdicts, judge.Definition, c.minKappa), labels)
}
