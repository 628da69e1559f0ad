package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/web/chart"
)

// runSummary holds a run's aggregates, ready for the templates.
type runSummary struct {
	Metrics      []metricCard
	Timings      []timingCard
	CostLine     string
	Breakdowns   []breakdown
	Matrices     []matrix
	WrongAnswers *wrongAnswersView
	Failures     *failureTable
}

// CardCount counts the metric cards and the timing cards.
func (f *runSummary) CardCount() int { return len(f.Metrics) + len(f.Timings) }

// timingCard is the percentiles of one timing.
type timingCard struct {
	Title       string
	Percentiles []metricEstimate
}

// metricCard shows one metric's mean and a histogram of its scores.
type metricCard struct {
	metricEstimate
	Definition eval.Definition
	Statistic  eval.Statistic
	Bars       []chart.Bar
	// Binned is set if each bar counts a range of scores instead of a single score.
	Binned bool
}

// breakdown is a table of the main metrics for each tag or difficulty.
type breakdown struct {
	By      string
	Metrics []eval.Definition
	Rows    []breakdownRow
}

type breakdownRow struct {
	Name, Href string
	Cases      int
	Estimates  []metricEstimate
}

// matrix is a confusion matrix, with a row for each true label.
type matrix struct {
	Name, Corner string
	Labels       []string
	Rows         []matrixRow
}

type matrixRow struct {
	Label string
	Cells []matrixCell
}

// matrixCell is one count. Heat, from 0 to 4, is its share of the row's total and sets its shade.
type matrixCell struct {
	Count, Heat int
	Agrees      bool
}

func newRunSummary(run *eval.Run, exactCounts scoreCounts, list *listing) *runSummary {
	f := &runSummary{CostLine: report.CostLine(run), WrongAnswers: newWrongAnswersView(run, list)}
	f.Failures = newFailureTable(run.Failures, run.Cases-run.Unanswered, "case", list.showHref)
	for _, d := range run.Definitions {
		f.Metrics = append(f.Metrics, newMetricCard(run, d, exactCounts[d.Name]))
		if counts, ok := run.Confusion[d.Name]; ok {
			f.Matrices = append(f.Matrices, newMatrix(d.Name, "expected ↓ answered →", counts))
		}
	}
	cards := [eval.NumTimings]timingCard{eval.Latency: {Title: "Latency"}, eval.FirstToken: {Title: "First token"}}
	for _, name := range report.ValueNames(run) {
		if p, ok := eval.FindPercentile(name); ok {
			cards[p.Timing].Percentiles = append(cards[p.Timing].Percentiles, summaryEstimate(run.Summary, name))
		}
	}
	f.Timings = slices.DeleteFunc(cards[:], func(c timingCard) bool { return c.Percentiles == nil })
	if tags := newBreakdown("tag", run, run.ByTag, slices.Sorted(maps.Keys(run.ByTag))); len(tags.Rows) > 0 {
		for i, g := range tags.Rows {
			tags.Rows[i].Href = list.href("q", "", "show", "", "tag", g.Name)
		}
		tags.sortWorstFirst()
		f.Breakdowns = append(f.Breakdowns, tags)
	}
	if b := newBreakdown("difficulty", run, run.ByDifficulty, []string{"easy", "medium", "hard"}); len(b.Rows) > 0 {
		f.Breakdowns = append(f.Breakdowns, b)
	}
	return f
}

func newMetricCard(run *eval.Run, d eval.Definition, exactCounts []int) metricCard {
	card := metricCard{metricEstimate: summaryEstimate(run.Summary, d.Name), Definition: d, Statistic: run.Statistics[d.Name]}
	counts := exactCounts
	if counts == nil {
		counts, card.Binned = card.Statistic.Histogram, true
	}
	if card.Value == nil {
		return card
	}
	card.Bars = chart.Bars(counts)
	if d.Max > d.Min {
		card.Range = chart.Axis{Min: d.Min, Max: d.Max}.Range(card.Estimate)
	}
	for i := range card.Bars {
		bar, samples := &card.Bars[i], eval.Count(counts[i], "sample")
		if width := (d.Max - d.Min) / float64(len(counts)); card.Binned {
			bar.Title = fmt.Sprintf("%s to %s: %s", report.Score(d.Min+float64(i)*width), report.Score(d.Min+float64(i+1)*width), samples)
		} else {
			bar.Name = report.Score(d.Min + float64(i))
			bar.Title = bar.Name + ": " + samples
		}
	}
	return card
}

// maxTableMetrics is how many metrics, with their intervals, fit across a table.
const maxTableMetrics = 3

func newBreakdown(by string, run *eval.Run, summaries map[string]eval.Summary, names []string) breakdown {
	b := breakdown{By: by, Metrics: mainMetrics(run.Definitions, maxTableMetrics)}
	for _, name := range names {
		if summary, ok := summaries[name]; ok {
			g := breakdownRow{Name: name, Cases: summary.Cases}
			for _, d := range b.Metrics {
				g.Estimates = append(g.Estimates, summaryEstimate(summary, d.Name))
			}
			b.Rows = append(b.Rows, g)
		}
	}
	for column := range b.Metrics {
		var estimates []*metricEstimate
		for _, g := range b.Rows {
			estimates = append(estimates, &g.Estimates[column])
		}
		shareAxis(estimates)
	}
	return b
}

func (b breakdown) sortWorstFirst() {
	goodness := func(g breakdownRow) float64 {
		if len(g.Estimates) == 0 || g.Estimates[0].Value == nil {
			return 2
		}
		return b.Metrics[0].Normalize(*g.Estimates[0].Value)
	}
	slices.SortStableFunc(b.Rows, func(x, y breakdownRow) int { return cmp.Compare(goodness(x), goodness(y)) })
}

// newMatrix leaves out the rows whose counts are all zero.
func newMatrix(name, corner string, c eval.Confusion) matrix {
	m := matrix{Name: name, Corner: corner, Labels: c.Labels}
	for i, counts := range c.Counts[:min(len(c.Counts), len(c.Labels))] {
		r, total := matrixRow{Label: c.Labels[i]}, 0
		for _, n := range counts {
			total += n
		}
		if total == 0 {
			continue
		}
		for j, n := range counts {
			r.Cells = append(r.Cells, matrixCell{Count: n, Heat: (4*n + total - 1) / total, Agrees: i == j})
		}
		m.Rows = append(m.Rows, r)
	}
	return m
}
