package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runner"
)

// dryRun prints what a job would spend, with no call. previous is the run that it resumes, or nil.
func (a *console) dryRun(ctx context.Context, env runner.Env, t *runState, job *runner.Job, previous *eval.Run) (err error) {
	estimator := runner.NewEstimator(env, job.Suite, t.work.spending)
	if previous != nil {
		if estimator, err = runner.NewResumeEstimator(ctx, env, job.Suite, t.work.spending, previous.ID); err != nil {
			return err
		}
	}
	if err := job.Estimate(ctx, estimator); err != nil {
		return err
	}
	page := estimatePage(fmt.Sprintf("%s: %s", job.Suite.Name, report.Count(job.Cases, "case")), estimator.Estimates(), job.Retirements...)
	if t.gate.enabled() {
		page.Line(report.Faint, "The gate's own calls are not included: they depend on the scores.")
	}
	return page.Print(a.stdout)
}

// estimatePage lays out a dry run's calls, tokens and cost by model, and their total.
func estimatePage(subject string, estimates []pipeline.Estimate, warnings ...string) *report.Page {
	page := &report.Page{}
	page.Title(report.Plain, "Dry run of "+subject+", no call made")
	span := func(low, high string) string {
		if low == high {
			return low
		}
		return low + " to " + high
	}
	counts := func(r pipeline.Range[int]) string { return span(report.Thousands(r.Low), report.Thousands(r.High)) }
	cost := func(r *pipeline.Range[float64]) string {
		if r == nil {
			return report.USD(nil)
		}
		return span(report.USD(&r.Low), report.USD(&r.High))
	}
	var rows [][]report.Cell
	total := &pipeline.Range[float64]{}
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
	if slices.ContainsFunc(estimates, func(e pipeline.Estimate) bool { return e.MayBeCached }) {
		page.Line(report.Faint, "Every output is taken to be new. One that was judged before comes from the cache, at no cost.")
	}
	for _, warning := range warnings {
		page.Line(report.Unsure, "Warning: %s", warning)
	}
	return page
}
