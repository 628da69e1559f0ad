package failures

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/metric/detect"
	"github.com/assay/assay/internal/stats"
)

// Comparison says how each kind's share changed since a baseline.
type Comparison struct {
	RunID string `json:"run_id,omitempty"`
	// SharedCases counts the cases that the changes are measured on. It is 0 if the runs share less than half of their cases,
	// as two samples of traffic do. They are then compared whole.
	SharedCases int `json:"shared_cases"`
	// Changes has the largest rise first.
	Changes []Change `json:"changes"`
}

// Change is a kind's share of the samples before and now, and the 95% interval of the difference. Each case has the same weight,
// so that runs with different numbers of repeats can be compared.
type Change struct {
	Name   string  `json:"name"`
	Before float64 `json:"before"`
	Now    float64 `json:"now"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	// Verdict is "grew" or "shrank" if the interval leaves out zero, and otherwise "same" or "could be chance".
	Verdict string `json:"verdict"`
}

// The verdicts on a change.
const (
	Grew          = "grew"
	Shrank        = "shrank"
	Same          = "same"
	CouldBeChance = "could be chance"
)

// Compare compares two surveys. If a judge grouped their failures, it must have grouped them together.
func Compare(baseline, current *Survey) *Comparison {
	before, now := baseline.answered(), current.answered()
	earlier := map[[2]string]*surveyedCase{}
	for _, c := range before {
		earlier[[2]string{c.id, c.hash}] = c
	}
	var sharedBefore, sharedNow []*surveyedCase
	for _, c := range now {
		if old := earlier[[2]string{c.id, c.hash}]; old != nil {
			sharedBefore, sharedNow = append(sharedBefore, old), append(sharedNow, c)
		}
	}
	comparison := &Comparison{RunID: baseline.Run.ID, Changes: []Change{}}
	paired := 2*len(sharedNow) >= min(len(before), len(now))
	if paired {
		before, now, comparison.SharedCases = sharedBefore, sharedNow, len(sharedNow)
	}
	kinds := maps.Clone(baseline.examples)
	maps.Copy(kinds, current.examples)
	for kind := range kinds {
		if kind != errored && kind != notJudged && len(before) > 0 && len(now) > 0 {
			change := newChange(kind, baseline.shares(before, kind), current.shares(now, kind), paired)
			comparison.Changes = append(comparison.Changes, change)
		}
	}
	slices.SortFunc(comparison.Changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(b.Now-b.Before, a.Now-a.Before), cmp.Compare(a.Name, b.Name))
	})
	return comparison
}

func (s *Survey) answered() []*surveyedCase {
	return slices.DeleteFunc(slices.Clone(s.cases), func(c *surveyedCase) bool { return c.answered == 0 })
}

// shares returns, for each case, the share of its samples that have a kind.
func (s *Survey) shares(cases []*surveyedCase, kind string) (shares []float64) {
	asBaseline := s.forBaseline && slices.Contains(detect.Kinds(), kind)
	for _, c := range cases {
		samples := c.samples[kind]
		if asBaseline {
			samples = len(slices.DeleteFunc(slices.Clone(c.asBaseline), func(other string) bool { return other != kind }))
		}
		shares = append(shares, float64(samples)/float64(c.answered))
	}
	return shares
}

func newChange(kind string, was, is []float64, paired bool) Change {
	c := Change{Name: strings.TrimSpace(kind), Before: stats.Average(was), Now: stats.Average(is), Low: -1, High: 1}
	interval, known := stats.Newcombe(c.Before, len(was), c.Now, len(is))
	if paired {
		pairs := make([]stats.CaseScores, len(is))
		for i := range pairs {
			pairs[i] = stats.CaseScores{Baseline: was[i : i+1], Current: is[i : i+1]}
		}
		interval, known = stats.DifferenceInterval(pairs, stats.Unit())
	}
	if known {
		c.Low, c.High = interval.Low, interval.High
	}
	switch {
	case c.Low > 0:
		c.Verdict = Grew
	case c.High < 0:
		c.Verdict = Shrank
	case c.Before == c.Now:
		c.Verdict = Same
	default:
		c.Verdict = CouldBeChance
	}
	return c
}
