package web

import (
	"context"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/detect"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/store"
)

const samplesPerPage = 20

// sampleList is one page of production samples. Its state is in the query parameters metric, show, q and page.
type sampleList struct {
	Heading, Search string
	// Metric is the value whose scores it shows. Choices lead to the other metrics, and to the samples that errored.
	Metric         string
	Choices        []link
	Rows           []sampleRow
	Previous, Next string
	// Kept are the query parameters that a search keeps.
	Kept map[string][]string
}

type sampleRow struct {
	production.Sample
	Href, InputSnippet, OutputSnippet string
	MetricScore                       scoreView
	Badges                            []badge
	InDataset                         bool
}

// sampleBadges names a sample's kinds of failure, and says if it was forced.
func sampleBadges(sample *production.Sample, definitions []eval.Definition) (all []badge) {
	found, _ := sample.Failures(definitions)
	for _, f := range found {
		all = append(all, badge{f.Kind, toneUnsure})
	}
	if sample.Force {
		all = append(all, badge{"forced", tonePlain})
	}
	return all
}

// rankingMetrics returns the values that have a score in the window, in a mean or not. The first judge's comes first.
func (s *site) rankingMetrics(ctx context.Context, p *productionPage) (scored []eval.Definition, _ error) {
	for _, d := range p.Definitions {
		counts, err := s.Store.CountEvents(ctx, store.EventFilter{Suite: p.Suite, Since: p.since, Metrics: []string{d.Name}})
		if err != nil {
			return nil, err
		}
		if counts.All > counts.Errored {
			scored = append(scored, d)
		}
	}
	slices.SortStableFunc(scored, func(a, b eval.Definition) int { return min(1, len(b.Judge)) - min(1, len(a.Judge)) })
	return scored, nil
}

// addSamples lists the samples that the URL asks for. By default those are the worst, or if none has a score, those that errored.
func (s *site) addSamples(ctx context.Context, p *productionPage, at pageURL) error {
	scored, err := s.rankingMetrics(ctx, p)
	if err != nil {
		return err
	}
	var by eval.Definition
	if all := slices.Concat(scored, p.Definitions); len(all) > 0 {
		by = all[max(0, slices.Index(metricNames(all), at.query.Get("metric")))]
	}
	show, number, first := at.query.Get("show"), max(1, at.intParam("page")), at.with("page", "", "q", "", "show", "")
	l := &sampleList{Metric: by.Name, Search: strings.TrimSpace(at.query.Get("q")), Kept: first.with("suite", p.Suite).query}
	filter := store.ScoreFilter{Suite: p.Suite, Metric: by.Name, Since: p.since, Skip: (number - 1) * samplesPerPage}
	var events []store.Event
	switch {
	case l.Search != "":
		l.Heading, show = "Requests whose id has "+eval.Quote(l.Search), "search"
		events, err = s.Store.SearchEvents(ctx, p.Suite, l.Search, filter.Skip, samplesPerPage+1)
	case slices.Contains(detect.Kinds(), show):
		l.Heading, filter.Metric = "Samples: "+show, production.FailureMetric(show)
		events, err = s.Store.WorstEvents(ctx, filter, false, samplesPerPage+1)
	case show == stateErrored || scored == nil && p.Counts.Errored > 0:
		l.Heading, show = "Samples that errored", stateErrored
		events, err = s.Store.ErroredEvents(ctx, p.eventFilter(), filter.Skip, samplesPerPage+1)
	default:
		l.Heading, show = "Worst samples", ""
		events, err = s.Store.WorstEvents(ctx, filter, by.LowerIsBetter, samplesPerPage+1)
	}
	for _, d := range scored {
		href := first.with("metric", d.Name).String() + "#worst"
		l.Choices = append(l.Choices, link{Text: "worst by " + d.Name, Href: href, Current: show == "" && d.Name == by.Name})
	}
	if p.ErroredHref = first.with("show", stateErrored).String() + "#worst"; p.Counts.Errored > 0 {
		l.Choices = append(l.Choices, link{Text: stateErrored, Href: p.ErroredHref, Current: show == stateErrored})
	}
	l.Previous, l.Next = pageLinks(at, number, len(events) > samplesPerPage, "#worst")
	samples, err := production.DecodeSamples(head(events, samplesPerPage), err)
	for _, sample := range samples {
		l.Rows = append(l.Rows, s.newSampleRow(p, sample, by, show == stateErrored))
	}
	p.Samples = l
	return err
}

func (s *site) newSampleRow(p *productionPage, sample production.Sample, by eval.Definition, showError bool) sampleRow {
	failed := slices.IndexFunc(p.Definitions, func(d eval.Definition) bool { return sample.Score(d.Name).Status == eval.Errored })
	if showError && failed >= 0 {
		by = p.Definitions[failed]
	}
	row := sampleRow{
		Sample: sample, InputSnippet: snippet(eval.LastTurn(sample.Input)), OutputSnippet: snippet(sample.Output),
		MetricScore: scoreView{Score: sample.Score(by.Name), Max: by.Max}, Badges: sampleBadges(&sample, p.Definitions),
		Href: pageURL{path: "/production/sample"}.with("suite", p.Suite, "id", sample.RequestID).String(),
	}
	if ownSuite := s.suiteNamed(p.Suite); ownSuite != nil {
		row.InDataset = s.golden.of(ownSuite).HasSample(sample)
	}
	return row
}
