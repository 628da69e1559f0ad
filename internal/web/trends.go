package web

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/web/chart"
)

// trend is a chart of one metric over time, with its latest value.
type trend struct {
	Latest metricEstimate
	Text   string
	Note   string
	Plot   *chart.Plot
}

// addTrends charts the complete runs over the whole dataset or, if there is none, those with the newest one's selection.
// It leaves out variants, unless there is nothing else.
// It spaces them evenly, because on a time axis ten runs in one day would overlap.
func (h *historyPage) addTrends() {
	runs := slices.DeleteFunc(slices.Clone(h.Runs), func(p historyRun) bool { return !isComplete(p.Run) })
	if len(runs) == 0 {
		return
	}
	full := slices.IndexFunc(runs, func(p historyRun) bool { return !p.Setup.Partial() })
	own := slices.IndexFunc(runs, func(p historyRun) bool { return !p.Setup.Partial() && sameVariant(p.Run, &eval.Run{}) })
	model := runs[max(full, own, 0)].Run
	complete := len(runs)
	runs = slices.DeleteFunc(runs, func(p historyRun) bool { return !sameSelection(p.Run, model) || !sameVariant(p.Run, model) })
	h.Charted, h.Uncharted = model.Setup.Selection(), complete-len(runs)
	slices.Reverse(runs)
	newest := runs[len(runs)-1]
	for _, d := range newest.Definitions {
		if d.Main {
			h.Trends = appendTrend(h.Trends, runs, d.Name, "")
		} else {
			h.OtherTrends = appendTrend(h.OtherTrends, runs, d.Name, "")
		}
	}
	h.Trends = appendTrend(h.Trends, runs, eval.P95Latency, "")
	h.Trends = appendTrend(h.Trends, runs, eval.P95FirstToken, "")
	if slices.ContainsFunc(runs, func(p historyRun) bool { return p.EstimatedCostUSD != nil && *p.EstimatedCostUSD > 0 }) {
		h.Trends = appendTrend(h.Trends, runs, costName, "$")
	}
}

// costName is used in place of a metric's name for a run's cost.
const costName = "cost of a run"

// estimate returns the run's value for a metric or for costName, and that value formatted.
func (p historyRun) estimate(name string) (metricEstimate, string) {
	if name == costName {
		return metricEstimate{Name: name, Estimate: chart.Estimate{Value: p.EstimatedCostUSD}}, report.USD(p.EstimatedCostUSD)
	}
	f := summaryEstimate(p.Summary, name)
	return f, report.Value(name, f.Value)
}

// appendTrend appends a metric's trend, unless no run has a value for it.
func appendTrend(trends []trend, runs []historyRun, name, axisPrefix string) []trend {
	var points []chart.Point
	var markers []chart.Marker
	var t trend
	for i, run := range runs {
		t.Latest, t.Text = run.estimate(name)
		p := chart.Point{
			X: (float64(i) + 0.5) / float64(len(runs)), Estimate: t.Latest.Estimate,
			Link: runURL(run.ID).String(), Title: formatTime(run.StartedAt) + ": " + t.Text,
		}
		if run.Verdict != nil && !run.Verdict.Passed {
			p.Kind = "failed"
		} else if run.Baseline {
			p.Kind = "baseline"
		}
		if points = append(points, p); len(run.Changed) > 0 && i > 0 {
			markers = addChangeMarker(markers, chart.Fraction(i)/chart.Fraction(len(runs)), run.Changed)
		}
	}
	if t.Plot = chart.Trend(points, baselineLine(runs, name), axisPrefix); len(t.Plot.Dots) == 0 {
		return trends
	}
	t.Plot.Label = fmt.Sprintf("%s over %s, now %s", name, eval.Count(len(runs), "run"), t.Text)
	t.Plot.Markers = markers
	format := timeFormat(runs[len(runs)-1].StartedAt.Sub(runs[0].StartedAt))
	for _, i := range slices.Compact([]int{0, len(runs) / 2, len(runs) - 1}) {
		t.Plot.XTicks = append(t.Plot.XTicks, chart.Tick{At: chart.Fraction(points[i].X), Text: runs[i].StartedAt.UTC().Format(format)})
	}
	return append(trends, t)
}

// addChangeMarker appends a marker for a change of setup. If its letters would overlap an earlier marker's, that marker gets them.
func addChangeMarker(markers []chart.Marker, at chart.Fraction, changed []string) []chart.Marker {
	const room = 0.08
	markers = append(markers, chart.Marker{X: at, Title: "Changed: " + strings.Join(changed, ", ")})
	named := &markers[len(markers)-1]
	if i := slices.IndexFunc(markers, func(m chart.Marker) bool { return m.Name != "" && at-m.X < room }); i >= 0 {
		named = &markers[i]
	}
	for _, what := range changed {
		if letter := strings.ToUpper(what[:1]); !strings.Contains(named.Name, letter) {
			named.Name += letter
		}
	}
	return markers
}

// baselineLine returns a line at the newest baseline's value. For a baseline recorded elsewhere, the value comes from a gate report.
func baselineLine(runs []historyRun, name string) []chart.ReferenceLine {
	plotted := func(id string) bool { return slices.ContainsFunc(runs, func(p historyRun) bool { return p.ID == id }) }
	for _, run := range slices.Backward(runs) {
		var value *float64
		if run.Baseline {
			value = valueOrNil(run.Metrics, name)
		} else if v := run.Verdict; v != nil && v.Baseline != nil && !plotted(v.Baseline.RunID) {
			if i := slices.IndexFunc(v.Rules, func(o gate.Outcome) bool { return o.Metric == name && o.Tag == "" }); i >= 0 {
				value = v.Rules[i].BaselineValue
			}
		}
		if value != nil {
			return []chart.ReferenceLine{{Value: *value, Name: "baseline " + report.Value(name, value)}}
		}
	}
	return nil
}

// timeFormat returns the shortest time layout that tells apart the ticks of an axis that covers span.
func timeFormat(span time.Duration) string {
	switch {
	case span <= 24*time.Hour:
		return "15:04"
	case span < 72*time.Hour:
		return "2 Jan 15:04"
	}
	return "2 Jan"
}
