package web

import (
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/web/chart"
)

func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"value": report.Value, "signed": report.Signed, "usd": report.USD,
		"count": eval.Count, "thousands": eval.Thousands, "clip": eval.Clip, "text": eval.Text,
		"ruleName": report.RuleName, "limits": report.Limits, "caseHistory": report.CaseHistory,
		"firstNamed": func(ids []string) string { return eval.ListFirst(ids, maxNamed, nil) },
		"score":      report.Score, "scores": formatScores, "percent": formatPercent, "time": formatTime, "sentence": withFullStop,
		"attachmentDetails": attachmentDetails, "size": report.Size, "tone": toneOf, "second": formatSecond, "cost": costOf,
		"deref":   func(text *string) string { return *text },
		"blank":   func(text string) bool { return strings.TrimSpace(text) == "" },
		"runLink": runURL, "cardsPerRow": cardsPerRow, "split": strings.Split, "odd": func(n int) bool { return n%2 == 1 },
	}
}

// The tones are CSS classes. Each has an icon as well as a colour.
const (
	toneGood   = "good"
	toneBad    = "bad"
	toneUnsure = "unsure"
	tonePlain  = "plain"
)

func toneOf(t report.Tone) string {
	return map[report.Tone]string{report.Good: toneGood, report.Bad: toneBad, report.Warning: toneUnsure, report.Plain: tonePlain}[t]
}

// badge is a word or two with a tone.
type badge struct{ Text, Tone string }

// link is a link or a button, often one of several alternatives.
type link struct {
	Text, Href string
	// Value is the query parameter's value for this alternative. Count, if shown, is how many items it selects.
	Value, Count string
	Current      bool
}

// choiceLinks returns a link for each value of a query parameter, or nil if there are fewer than two.
func choiceLinks(at pageURL, parameter, current string, values []string) (links []link) {
	if len(values) < 2 {
		return nil
	}
	for _, v := range values {
		links = append(links, link{Text: v, Href: at.with(parameter, v).String(), Current: v == current})
	}
	return links
}

func formatScores(values []float64) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = report.Score(v)
	}
	return strings.Join(texts, ", ")
}

func formatPercent(share *float64) string {
	if share == nil {
		return report.Value("", nil)
	}
	return fmt.Sprintf("%.1f%%", 100**share)
}

func formatTime(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }

// formatSecond is formatTime for runs, of which one minute may have several.
func formatSecond(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") }

// costOf formats what a run cost, or what one with no summary had spent.
func costOf(run *eval.Run) string {
	if run.Status == eval.Running && run.Progress != nil {
		return report.USD(run.Progress.CostUSD)
	}
	return report.USD(run.EstimatedCostUSD)
}

// cardsPerRow spreads n cards evenly over the fewest rows that hold no more than most each.
func cardsPerRow(n, most int) int {
	rows := max(1, (n+most-1)/most)
	return (n + rows - 1) / rows
}

// withFullStop ends a clause with a full stop.
func withFullStop(clause string) string { return strings.TrimSuffix(clause, ".") + "." }

func valueOrNil(values map[string]float64, name string) *float64 {
	if v, ok := values[name]; ok {
		return &v
	}
	return nil
}

// metricEstimate is a metric's value with its interval.
type metricEstimate struct {
	Name string
	chart.Estimate
	Range *chart.Range
}

func summaryEstimate(s eval.Summary, name string) metricEstimate {
	stat := s.Statistics[name]
	return metricEstimate{Name: name, Estimate: chart.Estimate{Value: valueOrNil(s.Metrics, name), Low: stat.Low, High: stat.High}}
}

// formatName returns the metric name that decides how the value is formatted.
func (f metricEstimate) formatName() string {
	if f.Name == latencyKey {
		return eval.P50Latency
	}
	return f.Name
}

// Text formats the value.
func (f metricEstimate) Text() string { return report.Value(f.formatName(), f.Value) }

// Interval formats the interval, or returns "" if there is none.
func (f metricEstimate) Interval() string {
	if f.Low == nil && f.High == nil {
		return ""
	}
	return report.Interval(f.formatName(), f.Low, f.High)
}

func (f metricEstimate) String() string {
	return strings.TrimSuffix(f.Text()+" ("+f.Interval()+")", " ()")
}

// shareAxis sets each estimate's Range on one common axis, so that the reader can compare them.
func shareAxis(estimates []*metricEstimate) {
	var ends []float64
	for _, f := range estimates {
		ends = append(ends, f.Defined()...)
	}
	axis := chart.FitAxis(ends...)
	for _, f := range estimates {
		f.Range = axis.Range(f.Estimate)
	}
}

func metricNames(definitions []eval.Definition) (names []string) {
	for _, d := range definitions {
		names = append(names, d.Name)
	}
	return names
}

// mainMetrics returns at most n of the main metrics that give each sample a score.
func mainMetrics(definitions []eval.Definition, n int) (values []eval.Definition) {
	for _, d := range definitions {
		if d.Main && !d.AggregateOnly && len(values) < n {
			values = append(values, d)
		}
	}
	return values
}
