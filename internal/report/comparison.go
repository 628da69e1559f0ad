package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/pairwise"
)

// examplesShown keeps a comparison or a calibration to about one screen; its file has the rest.
const examplesShown = 3

// Comparison lays out who won, what each candidate scores and costs, and how reliable the judge is.
func Comparison(c *pairwise.Comparison) *Page {
	p := &Page{}
	p.Title(ComparisonHeadline(c))
	if len(c.Pairs) > 0 {
		p.Line(Faint, "%s, each judged in both orders by %s (%s).", eval.Count(c.Cases, "case"), c.Judge, c.Trust)
	}
	if len(c.Pairs) > 1 {
		p.addRanking(c)
	}
	p.addPairs(c)
	p.addCandidates(c)
	if bias := c.Bias.String(); bias != "" {
		p.Line(Plain, "Judge's bias: %s.", bias)
	}
	for _, warning := range c.Warnings {
		p.Line(Warning, "warning: %s", warning)
	}
	if len(c.Pairs) == 1 {
		p.addLosses(&c.Pairs[0])
	}
	if len(c.Unreadable) > 0 {
		p.Heading("Replies that could not be read: %d", len(c.Unreadable))
	}
	for _, u := range c.Unreadable[:min(len(c.Unreadable), 2*examplesShown)] {
		p.Line(Plain, "%s, with %s first: %s", u.CaseID, u.First, quoteEnd(u.Raw))
	}
	return p
}

// quoteEnd quotes the end of a reply, where its verdict should have been.
func quoteEnd(raw string) string {
	const shown = 70
	if runes := []rune(raw); len(runes) > shown {
		raw = "…" + string(runes[len(runes)-shown:])
	}
	return "“" + raw + "”"
}

func percent(share *float64) string {
	if share == nil {
		return noValue
	}
	return fmt.Sprintf("%.1f%%", 100**share)
}

func percentInterval(r pairwise.Rate) string {
	if r.Low == nil {
		return noValue
	}
	return percent(r.Low) + " to " + percent(r.High)
}

// rateOfB converts A's win rate to B's.
func rateOfB(r pairwise.Rate) pairwise.Rate {
	if r.WinRate == nil {
		return r
	}
	return pairwise.Rate{WinRate: new(1 - *r.WinRate), Low: new(1 - *r.High), High: new(1 - *r.Low)}
}

// ComparisonHeadline names a winner only if the interval of the win rate excludes 50%.
func ComparisonHeadline(c *pairwise.Comparison) (Tone, string) {
	switch {
	case len(c.Pairs) == 0:
		return Plain, fmt.Sprintf("%s: %d candidates, with no judge", c.Suite, len(c.Candidates))
	case c.Status != eval.Complete:
		return Bad, fmt.Sprintf("INCOMPLETE %s: %s of the comparisons of one pair have no verdict", c.Suite, percent(new(c.ErrorRate())))
	case len(c.Pairs) > 1:
		return rankingHeadline(c)
	}
	pair := c.Pairs[0]
	r := rateOfB(pair.Rate)
	tone, verdict := Warning, "%s: no clear winner; %s against %s"
	switch {
	case r.WinRate == nil:
	case *r.Low > 0.5:
		tone, verdict = Good, "%s: %s beats %s"
	case *r.High < 0.5:
		tone, verdict = Bad, "%s: %s loses to %s"
	}
	return tone, fmt.Sprintf(verdict+", with a win rate of %s (%s)", c.Suite, pair.B, pair.A, percent(r.WinRate), percentInterval(r))
}

func rankingHeadline(c *pairwise.Comparison) (Tone, string) {
	top := ranked(c)[0]
	if top.Rank == 0 {
		return Warning, c.Suite + ": no ranking"
	}
	var rivals []string
	for _, pair := range c.Pairs {
		switch {
		case pair.A == top.Name && (pair.Low == nil || *pair.Low <= 0.5):
			rivals = append(rivals, pair.B)
		case pair.B == top.Name && (pair.High == nil || *pair.High >= 0.5):
			rivals = append(rivals, pair.A)
		}
	}
	if len(rivals) > 0 {
		return Warning, fmt.Sprintf("%s: %s ranks first, but is not clearly ahead of %s", c.Suite, top.Name, listNames(rivals, 3))
	}
	return Good, fmt.Sprintf("%s: %s beats each of the others", c.Suite, top.Name)
}

func ranked(c *pairwise.Comparison) []pairwise.Candidate {
	return slices.SortedStableFunc(slices.Values(c.Candidates), func(a, b pairwise.Candidate) int { return cmp.Compare(a.Rank, b.Rank) })
}

// formatRating writes a rating with its sign, and never as -0.00.
func formatRating(rating float64) string {
	return strings.Replace(fmt.Sprintf("%+.2f", rating), "-0.00", "+0.00", 1)
}

func (p *Page) addRanking(c *pairwise.Comparison) {
	var rows [][]Cell
	for _, candidate := range ranked(c) {
		if candidate.Rank == 0 {
			return
		}
		rating := func(s pairwise.Standing) string {
			if candidate.WonOrLostAll || s.Low == nil {
				return formatRating(*s.Rating) + " (see win rate)"
			}
			return fmt.Sprintf("%s (%s to %s)", formatRating(*s.Rating), formatRating(*s.Low), formatRating(*s.High))
		}
		controlled, overall := candidate.LengthControlled, candidate.Overall
		rows = append(rows, Row(
			fmt.Sprint(candidate.Rank), candidate.Name, rating(candidate.Standing),
			fmt.Sprintf("%s #%d", rating(controlled), controlled.Rank),
			fmt.Sprintf("%s (%s)", percent(overall.WinRate), percentInterval(overall)),
		))
	}
	p.Table([]string{"rank", "candidate", "Bradley–Terry rating", "adjusted for length", "win rate"}, rows)
}

// addPairs shows each pair from the side of the later candidate, as the headline does, since that is usually the new one.
func (p *Page) addPairs(c *pairwise.Comparison) {
	var rows [][]Cell
	for _, pair := range c.Pairs {
		r := rateOfB(pair.Rate)
		rows = append(rows, Row(
			pair.B, pair.A, eval.Thousands(pair.Losses), eval.Thousands(pair.Wins), eval.Thousands(pair.Ties),
			eval.Thousands(pair.Flips), eval.Thousands(pair.Errored), percent(r.WinRate), percentInterval(r),
		))
	}
	p.Table([]string{"candidate", "against", "wins", "losses", "ties", "of which flipped", "errored", "win rate", "95% interval"}, rows)
}

func (p *Page) addCandidates(c *pairwise.Comparison) {
	header, rows := []string{""}, [][]Cell{}
	for _, candidate := range c.Candidates {
		header = append(header, candidate.Name)
	}
	add := func(label string, text func(pairwise.Candidate) string) {
		row := Row(label)
		for _, candidate := range c.Candidates {
			row = append(row, Cell{Text: text(candidate)})
		}
		if slices.ContainsFunc(row[1:], func(cell Cell) bool { return cell.Text != noValue }) {
			rows = append(rows, row)
		}
	}
	for _, d := range c.Definitions {
		add(d.Name, func(candidate pairwise.Candidate) string {
			text, s := Value(d.Name, lookup(candidate.Metrics, d.Name)), candidate.Statistics[d.Name]
			if s.Low != nil && len(c.Candidates) <= 3 {
				text += " (" + Interval(d.Name, s.Low, s.High) + ")"
			}
			return text
		})
	}
	for _, name := range []string{eval.P50Latency, eval.P95Latency, eval.P50FirstToken, eval.P95FirstToken} {
		add(name, func(candidate pairwise.Candidate) string { return Value(name, lookup(candidate.Metrics, name)) })
	}
	add("cost of 1,000 outputs", func(candidate pairwise.Candidate) string {
		if candidate.CostPerThousandUSD == nil {
			return noValue
		}
		return USD(candidate.CostPerThousandUSD)
	})
	add("characters per output", func(candidate pairwise.Candidate) string { return eval.Thousands(int(candidate.MeanLength + 0.5)) })
	p.Table(header, rows)
}

func (p *Page) addLosses(pair *pairwise.Pair) {
	lost := slices.DeleteFunc(slices.Clone(pair.Cases), func(c pairwise.CaseVerdict) bool { return c.Winner != pairwise.A })
	if len(lost) == 0 {
		return
	}
	p.Heading("Where %s loses: %d", pair.B, len(lost))
	var rest []string
	for i, c := range lost {
		if i >= examplesShown {
			rest = append(rest, c.CaseID)
			continue
		}
		a, b := eval.ClipPair(c.OutputA, c.OutputB, 140)
		p.blocks = append(p.blocks, caseBlock{
			caption: c.CaseID + ": " + eval.Clip(c.Input, 80), fields: []field{{"reason", eval.Clip(c.Reason, 180)}},
			columns: []field{{pair.A, a}, {pair.B, b}},
		})
	}
	if len(rest) > 0 {
		p.Line(Faint, "Also %s.", listNames(rest, 6))
	}
}
