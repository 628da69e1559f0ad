package web

import (
	"context"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/detect"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/web/chart"
)

// failureTable counts the kinds of failure that need no model. Unit is what it counts, and Total how many of those were checked.
type failureTable struct {
	Unit  string
	Total int
	Rows  []failureRow
}

type failureRow struct {
	Kind, Href, Share, Interval string
	Count                       int
	Range                       *chart.Range
}

// newFailureTable returns nil if there is no failure. href gives the list of one kind.
func newFailureTable(counts []eval.FailureCount, total int, unit string, href func(kind string) string) *failureTable {
	if len(counts) == 0 {
		return nil
	}
	t := &failureTable{Unit: unit, Total: total}
	largest, _ := stats.Share(counts[0].Cases, total)
	for _, c := range counts {
		share, _ := stats.Share(c.Cases, total)
		t.Rows = append(t.Rows, failureRow{
			Kind: c.Kind, Href: href(c.Kind), Count: c.Cases, Share: report.Percent(share.Value),
			Interval: report.PercentInterval(share.Low, share.High),
			Range:    chart.Axis{Max: largest.High}.Range(chart.Estimate{Value: &share.Value, Low: &share.Low, High: &share.High}),
		})
	}
	return t
}

// failureStates lists the kinds that a run's cases may have. A judge's categories are among them.
func failureStates(run *eval.Run) []string {
	kinds := detect.Kinds()
	for _, f := range run.Failures {
		if !slices.Contains(kinds, f.Kind) && !slices.Contains(caseStates, f.Kind) {
			kinds = append(kinds, f.Kind)
		}
	}
	return kinds
}

// addProductionFailures counts the kinds of failure among the samples of the page's window.
func (s *site) addProductionFailures(ctx context.Context, p *productionPage, at pageURL) error {
	counts, checked := detect.Counts{}, 0
	for _, kind := range append(detect.Kinds(), production.AnyFailure) {
		total, err := s.Store.ScoreTotal(ctx, store.ScoreFilter{Suite: p.Suite, Metric: production.FailureMetric(kind), Since: p.since})
		if err != nil {
			return err
		}
		if kind == production.AnyFailure {
			checked = total.Mean.N()
		} else if total.Mean.N() > 0 {
			counts[kind] = total.Mean.N()
		}
	}
	p.Failures = newFailureTable(counts.Sorted(), checked, "sample", func(kind string) string {
		return at.with("show", kind, "page", "", "q", "").String() + "#worst"
	})
	return nil
}
