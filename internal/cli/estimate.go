package cli

import (
	"slices"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/report"
)

// estimatePage lays out a dry run's calls, tokens and cost by model, and their total.
func estimatePage(estimate *app.Estimate) *report.Page {
	page := &report.Page{}
	page.Title(report.Plain, "Dry run of "+estimate.Subject+", no call made")
	counts := func(r pipeline.Range[int]) string { return span(eval.Thousands(r.Low), eval.Thousands(r.High)) }
	var rows [][]report.Cell
	for _, e := range estimate.Models {
		rows = append(rows, report.Row(string(e.Role), e.Model, counts(e.Calls), eval.Thousands(e.Cached),
			counts(e.InputTokens), counts(e.OutputTokens), costRange(e.CostUSD)))
	}
	total := totalCost(estimate)
	page.Table([]string{"role", "model", "calls", "cached", "input tokens", "output tokens", "cost"}, rows)
	page.Line(report.Plain, "Estimated cost of model calls: %s.", costRange(total))
	if total == nil {
		page.Line(report.Faint, "Give the missing price under prices in the suite.")
	}
	if slices.ContainsFunc(estimate.Models, func(e pipeline.Estimate) bool { return e.MayBeCached }) {
		page.Line(report.Faint, "This assumes that every output is new. An output that was judged before costs nothing to judge again.")
	}
	if slices.ContainsFunc(estimate.Models, func(e pipeline.Estimate) bool { return e.MultiStep }) {
		page.Line(report.Faint, "The high end has every sample reach max_turns and max_steps. "+
			"To learn the likely cost, run with --sample 5.")
	}
	for _, warning := range estimate.Warnings {
		page.Line(report.Warning, "Warning: %s", warning)
	}
	if estimate.BeforeGate {
		page.Line(report.Faint, "The gate's own calls are not included: they depend on the scores.")
	}
	return page
}

// totalCost is nil if the cost of any model is unknown.
func totalCost(estimates ...*app.Estimate) *pipeline.Range[float64] {
	total := &pipeline.Range[float64]{}
	for _, estimate := range estimates {
		for _, e := range estimate.Models {
			if e.CostUSD == nil {
				return nil
			}
			total.Low, total.High = total.Low+e.CostUSD.Low, total.High+e.CostUSD.High
		}
	}
	return total
}

func costRange(r *pipeline.Range[float64]) string {
	if r == nil {
		return report.USD(nil)
	}
	return span(report.USD(&r.Low), report.USD(&r.High))
}

func span(low, high string) string {
	if low == high {
		return low
	}
	return low + " to " + high
}
