package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/web/chart"
)

// comparisonPage is the data of a comparison's page.
type comparisonPage struct {
	storedComparison
	Ranking []standing
	// Qualities are the measures that Plot can set against cost, and Quality the one that it does.
	Qualities []link
	Quality   string
	Plot      *chart.Plot
	Unpriced  []string
	Figures   [][]figure // for each value, each candidate's in order of rank
	Bill      string
	List      *listing
	Actions   []link
}

// standing is a candidate's row in the ranking.
type standing struct {
	pairwise.Candidate
	Bar figure
	// Href is its run's page, if the store has that.
	Href string
}

func (s *site) comparison(r *http.Request) (*page, error) {
	c, err := s.openComparison(r)
	if err != nil {
		return nil, err
	}
	p := &comparisonPage{storedComparison: c, List: c.listing(r), Bill: report.Bill(c.Usage, c.Savings)}
	for _, candidate := range c.Candidates {
		row := standing{Candidate: candidate, Bar: figure{Estimate: chart.Estimate{Value: candidate.Rating, Low: candidate.Low, High: candidate.High}}}
		if _, err := s.Store.Run(r.Context(), candidate.RunID); err == nil {
			row.Href = runPlace(candidate.RunID).String()
		}
		p.Ranking = append(p.Ranking, row)
	}
	if len(p.Ranking) == 2 && p.Ranking[0].Href != "" && p.Ranking[1].Href != "" {
		p.Actions = append(p.Actions, link{Text: "Compare the two runs", Href: diffPlace(p.Ranking[0].RunID, p.Ranking[1].RunID).String()})
	}
	if c.matches.Groups[labelGroup(eval.WinRate)] > 0 {
		p.Actions = append(p.Actions, link{Text: "Label pairs", Href: comparisonPlace(c.ID).below("label").String()})
	}
	p.rank()
	p.plotAgainstCost(placeOf(r))
	return &page{template: "comparison", data: p, Title: c.Suite + " · comparison " + c.ID, Section: "comparisons"}, p.List.read(r.Context(), c.matches)
}

func (p *comparisonPage) rank() {
	slices.SortStableFunc(p.Ranking, func(a, b standing) int { return cmp.Compare(a.Rank, b.Rank) })
	var bars []*figure
	for i := range p.Ranking {
		bars = append(bars, &p.Ranking[i].Bar)
	}
	align(bars)
	var names []string
	for _, d := range p.Definitions {
		names = append(names, d.Name)
	}
	for _, name := range append(names, eval.P50Latency, eval.P95Latency, eval.P50FirstToken, eval.P95FirstToken) {
		var across []figure
		for _, c := range p.Ranking {
			across = append(across, c.figure(name))
		}
		if slices.ContainsFunc(across, func(f figure) bool { return f.Value != nil }) {
			p.Figures = append(p.Figures, across)
		}
	}
}

func (c standing) figure(name string) figure {
	if name == eval.WinRate {
		return figure{Name: name, Estimate: chart.Estimate{Value: c.Overall.WinRate, Low: c.Overall.Low, High: c.Overall.High}}
	}
	return figureOf(eval.Summary{Metrics: c.Metrics, Statistics: c.Statistics}, name)
}

func (p *comparisonPage) plotAgainstCost(at place) {
	var names []string
	if len(p.Pairs) > 0 {
		names = append(names, eval.WinRate)
	}
	for _, d := range mainValues(p.Definitions, len(p.Definitions)) {
		names = append(names, d.Name)
	}
	if len(names) == 0 {
		return
	}
	p.Quality = names[max(0, slices.Index(names, at.query.Get("quality")))]
	p.Qualities = choices(at, "quality", p.Quality, names)
	var points []chart.Point
	for _, c := range p.Ranking {
		if c.CostPerThousandUSD == nil {
			p.Unpriced = append(p.Unpriced, c.Name)
			continue
		}
		f := c.figure(p.Quality)
		points = append(points, chart.Point{
			X: *c.CostPerThousandUSD, Estimate: f.Estimate, Name: report.Clip(c.Name, 28), Link: c.Href,
			Title: c.Name + ": " + f.String() + " at " + report.USD(c.CostPerThousandUSD),
		})
	}
	if len(points) > 0 {
		p.Plot = chart.Scatter(points, chart.Unit{Prefix: "$"}, chart.Unit{})
		p.Plot.Label = p.Quality + " against the cost of 1,000 outputs"
	}
}
