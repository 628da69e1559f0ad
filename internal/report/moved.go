package report

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// addMoved shows how a run differs from the suite's last one. Nothing was retried, so it gives no verdict.
func (p *Page) addMoved(moved *gate.Report, limits displayLimits) {
	if moved == nil {
		return
	}
	p.Heading("Since the last run, %s, on %s", moved.Baseline.RunID, eval.Count(moved.Dataset.Shared, "shared case"))
	if len(moved.Changes) > 0 {
		p.Line(Plain, "Changed: %s.", strings.TrimSuffix(strings.Join(moved.Changes, "; "), "."))
	}
	p.addPromptDiffs(moved, limits)
	var shown []string
	for _, o := range moved.Rules {
		if o.Delta == nil || *o.Delta == 0 || eval.IsPercentile(o.Metric) || slices.Contains(shown, o.Metric) {
			continue
		}
		chance := ""
		if o.Low != nil && o.High != nil && *o.Low <= 0 && *o.High >= 0 {
			chance = ", which could be chance"
		}
		p.Line(Plain, "%s%s", describeOutcome(o), chance)
		shown = append(shown, o.Metric)
	}
	if len(moved.Broken) > 0 {
		p.Line(Bad, "Worse: %s.", listNames(caseIDs(moved.Broken), limits.names))
	}
	if len(moved.Fixed) > 0 {
		p.Line(Good, "Better: %s.", listNames(caseIDs(moved.Fixed), limits.names))
	}
	if len(shown)+len(moved.Broken)+len(moved.Fixed) == 0 {
		p.Line(Plain, "No metric moved.")
	}
}
