package cli

import (
	"context"
	"fmt"

	"github.com/assay/assay/internal/model/layers"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/suite"
)

// dryRun prints what a job would spend, with no call.
func (a *app) dryRun(ctx context.Context, env runner.Env, s *suite.Suite, spending runner.Spending, gated bool, job *runner.Job) error {
	estimator := runner.NewEstimator(env, s, spending)
	if err := job.Estimate(ctx, estimator); err != nil {
		return err
	}
	page := &report.Page{}
	page.Title(report.Plain, fmt.Sprintf("Dry run of %s: %s, no call made", s.Name, report.Count(job.Cases, "case")))
	addEstimates(page, estimator.Estimates())
	if gated {
		page.Line(report.Faint, "The gate's extra draws are not included: they depend on the scores.")
	}
	return page.Print(a.stdout)
}

// addEstimates adds a table of calls, tokens and cost by model, and their total.
func addEstimates(page *report.Page, estimates []layers.Estimate) {
	span := func(low, high string) string {
		if low == high {
			return low
		}
		return low + " to " + high
	}
	counts := func(r layers.Range[int]) string { return span(report.Thousands(r.Low), report.Thousands(r.High)) }
	cost := func(r *layers.Range[float64]) string {
		if r == nil {
			return report.USD(nil)
		}
		return span(report.USD(&r.Low), report.USD(&r.High))
	}
	var rows [][]report.Cell
	total := &layers.Range[float64]{}
	for _, e := range estimates {
		rows = append(rows, report.Row(string(e.Role), e.Model, counts(e.Calls), report.Thousands(e.Cached), counts(e.InputTokens), counts(e.OutputTokens), cost(e.CostUSD)))
		if total != nil && e.CostUSD != nil {
			total.Low, total.High = total.Low+e.CostUSD.Low, total.High+e.CostUSD.High
		} else {
			total = nil
		}
	}
	page.Table([]string{"role", "model", "calls", "cached", "input tokens", "output tokens", "cost"}, rows)
	page.Line(report.Plain, "Estimated cost of model calls: %s.", cost(total))
	if total == nil {
		page.Line(report.Faint, "Give the missing price under prices in the suite.")
	}
}
