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
	Ranking []rankedCandidate
	// QualityLinks lead to each metric that Plot can show against cost. Quality is the one that it shows.
	QualityLinks []link
	Quality      string
	Plot         *chart.Plot
	Unpriced     []string
	Estimates    [][]metricEstimate // a row for each metric, with the candidates in order of rank
	CostLine     string
	// List is of the outputs or of the matches, and Views links to both.
	List    *listing
	Views   []link
	Actions []link
}

// rankedCandidate is a candidate's row in the ranking.
type rankedCandidate struct {
	pairwise.Candidate
	RatingEstimate metricEstimate
	// Href is the URL of the candidate's run, or "" if that run is not in the store.
	Href string
}

func (s *site) handleComparison(r *http.Request) (*page, error) {
	c, err := s.openComparison(r)
	if err != nil {
		return nil, err
	}
	p := &comparisonPage{storedComparison: c, List: c.listing(r), CostLine: report.CostSummary(c.Usage, c.Savings)}
	for _, candidate := range c.Candidates {
		row := rankedCandidate{Candidate: candidate}
		row.RatingEstimate.Estimate = chart.Estimate{Value: candidate.Rating, Low: candidate.Low, High: candidate.High}
		if _, err := s.Store.Run(r.Context(), candidate.RunID); err == nil {
			row.Href = runURL(candidate.RunID).String()
		}
		p.Ranking = append(p.Ranking, row)
	}
	if len(p.Ranking) == 2 && p.Ranking[0].Href != "" && p.Ranking[1].Href != "" {
		p.Actions = append(p.Actions, link{Text: "Compare the two runs", Href: diffURL(p.Ranking[0].RunID, p.Ranking[1].RunID).String()})
	}
	if c.matches.Groups[labelGroup(eval.WinRate)] > 0 {
		p.Actions = append(p.Actions, link{Text: "Label pairs", Href: comparisonURL(c.ID).child("label").String()})
	}
	p.fillRanking()
	p.plotAgainstCost(requestURL(r))
	err = s.addComparisonList(r, p)
	return &page{template: "comparison", data: p, Title: c.Suite + " · comparison " + c.ID, Section: "comparisons"}, err
}

// addComparisonList shows the outputs side by side, unless the URL asks for the matches or the comparison stored no outputs.
func (s *site) addComparisonList(r *http.Request, p *comparisonPage) (err error) {
	query := r.URL.Query()
	matches := query.Get("view") == "matches" || query.Has("show") || query.Has("tag") || len(p.Outputs) == 0
	if len(p.Outputs) > 0 && len(p.Pairs) > 0 {
		p.Views = []link{
			{Text: "Outputs", Href: p.Href() + "#views", Current: !matches},
			{Text: "Matches", Href: p.Href() + "?view=matches#views", Current: matches},
		}
	}
	if matches {
		return p.List.load(r.Context(), p.matches)
	}
	p.List, err = s.outputsListing(r, p.storedComparison)
	return err
}

func (p *comparisonPage) fillRanking() {
	slices.SortStableFunc(p.Ranking, func(a, b rankedCandidate) int { return cmp.Compare(a.Rank, b.Rank) })
	var bars []*metricEstimate
	for i := range p.Ranking {
		bars = append(bars, &p.Ranking[i].RatingEstimate)
	}
	shareAxis(bars)
	for _, name := range append(metricNames(p.Definitions), eval.P50Latency, eval.P95Latency, eval.P50FirstToken, eval.P95FirstToken) {
		var estimates []metricEstimate
		for _, c := range p.Ranking {
			estimates = append(estimates, c.estimate(name))
		}
		if slices.ContainsFunc(estimates, func(f metricEstimate) bool { return f.Value != nil }) {
			p.Estimates = append(p.Estimates, estimates)
		}
	}
}

func (c rankedCandidate) estimate(name string) metricEstimate {
	if name == eval.WinRate {
		return metricEstimate{Name: name, Estimate: chart.Estimate{Value: c.Overall.WinRate, Low: c.Overall.Low, High: c.Overall.High}}
	}
	return summaryEstimate(eval.Summary{Metrics: c.Metrics, Statistics: c.Statistics}, name)
}

func (p *comparisonPage) plotAgainstCost(at pageURL) {
	names := metricNames(mainMetrics(p.Definitions, len(p.Definitions)))
	names = slices.DeleteFunc(slices.Insert(names, 0, eval.WinRate), func(name string) bool {
		return !slices.ContainsFunc(p.Ranking, func(c rankedCandidate) bool { return c.estimate(name).Value != nil })
	})
	if len(names) == 0 {
		return
	}
	p.Quality = names[max(0, slices.Index(names, at.query.Get("quality")))]
	p.QualityLinks = choiceLinks(at, "quality", p.Quality, names)
	var points []chart.Point
	for _, c := range p.Ranking {
		if c.CostPerThousandUSD == nil {
			p.Unpriced = append(p.Unpriced, c.Name)
			continue
		}
		f := c.estimate(p.Quality)
		points = append(points, chart.Point{
			X: *c.CostPerThousandUSD, Estimate: f.Estimate, Name: eval.Clip(c.Name, 28), Link: c.Href,
			Title: c.Name + ": " + f.String() + " at " + report.USD(c.CostPerThousandUSD),
		})
	}
	if len(points) > 0 {
		p.Plot = chart.Scatter(points, "$")
		p.Plot.Label = p.Quality + " against the cost of 1,000 outputs"
	}
}
