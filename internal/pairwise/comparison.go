package pairwise

import (
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// DocumentKind is the kind under which the store keeps a Comparison.
const DocumentKind = "comparison"

// Comparison is what assay compare writes. A number that is undefined is nil.
type Comparison struct {
	Format    int       `json:"format"`
	ID        string    `json:"comparison_id"`
	Suite     string    `json:"suite"`
	CreatedAt time.Time `json:"created_at"`
	// Status is incomplete when more than max_error_rate of a pair's matches have no outcome.
	Status eval.RunStatus `json:"status"`
	Judge  string         `json:"judge"`
	Trust  eval.Trust     `json:"trust"`
	// Fingerprint is the judge's, and Rubric what it was told to grade, as a template. Earlier versions wrote neither.
	Fingerprint string `json:"judge_fingerprint,omitempty"`
	Rubric      string `json:"rubric,omitempty"`
	// Cases counts the cases that every candidate answered.
	Cases int `json:"cases"`
	// Candidates are in the order given.
	Candidates []Candidate `json:"candidates"`
	// Pairs has every two candidates, A being the earlier.
	Pairs []Pair `json:"pairs"`
	Bias  Bias   `json:"bias"`
	// Outputs is only in the store's copy.
	Outputs []CaseOutputs `json:"outputs,omitempty"`
	// Unreadable lists the judge's replies that held no verdict.
	Unreadable []Unreadable `json:"unreadable"`
	Warnings   []string     `json:"warnings"`
	// Definitions describe the candidates' metrics.
	Definitions []eval.Definition `json:"definitions"`

	// Usage, Savings and EstimatedCostUSD are of the pairwise judging, without the runs.
	Usage            []eval.Usage  `json:"usage"`
	Savings          []eval.Saving `json:"savings,omitempty"`
	EstimatedCostUSD *float64      `json:"estimated_cost_usd"`
}

// Standing is a candidate's Bradley–Terry rating, in log odds, with its 95% interval.
type Standing struct {
	// Rank counts from 1, and equal ratings share one. It is 0 with no rating.
	Rank   int      `json:"rank"`
	Rating *float64 `json:"rating"`
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
}

// Rate is the share of matches won, a tie being half, with its 95% interval over cases.
type Rate struct {
	WinRate *float64 `json:"win_rate"`
	Low     *float64 `json:"low"`
	High    *float64 `json:"high"`
}

// Candidate is one run in a comparison.
type Candidate struct {
	Name  string `json:"name"`
	RunID string `json:"run_id"`
	Model string `json:"model"`
	Standing
	// LengthControlled is the standing among outputs of equal length.
	LengthControlled Standing `json:"length_controlled"`
	// Overall is the win rate against all the others.
	Overall Rate `json:"overall"`
	// WonOrLostAll marks a candidate that won every match or lost every one. Its
	// rating is then set by the fit's penalty, and Overall says more.
	WonOrLostAll bool `json:"lopsided,omitzero"`
	// Metrics and Statistics are those of its whole run, latency included.
	Metrics    map[string]float64        `json:"metrics"`
	Statistics map[string]eval.Statistic `json:"statistics"`
	// CostPerThousandUSD is the list price of 1,000 of its outputs, without any judge.
	CostPerThousandUSD *float64 `json:"cost_per_1000_usd"`
	// MeanLength is the mean length of its outputs, in characters.
	MeanLength float64 `json:"mean_length"`
}

// Pair is the matches of two candidates, counted from A's side.
type Pair struct {
	A      string `json:"a"`
	B      string `json:"b"`
	Wins   int    `json:"wins"`
	Losses int    `json:"losses"`
	// Ties includes Flips and Identical.
	Ties      int `json:"ties"`
	Flips     int `json:"flips"`
	Identical int `json:"identical"`
	// Errored counts the matches with no outcome, which are in no other figure.
	Errored int `json:"errored"`
	Rate
	// Cases has every match but the identical ones, in dataset order.
	Cases []CaseVerdict `json:"cases"`
}

// CaseVerdict is one match, with its texts.
type CaseVerdict struct {
	CaseID string `json:"case_id"`
	Repeat int    `json:"draw"`
	Verdict
	Input   string `json:"input"`
	OutputA string `json:"output_a"`
	OutputB string `json:"output_b"`
}

// Bias measures how much position and length influence the judge.
type Bias struct {
	// Judged counts the matches with a verdict in both orders.
	Judged int `json:"judged"`
	// FlipRate is the share of those whose verdict changed with the order.
	FlipRate *float64 `json:"flip_rate"`
	// AlwaysFirst and AlwaysSecond count the flips that chose one position both times.
	AlwaysFirst  int `json:"always_first"`
	AlwaysSecond int `json:"always_second"`
	// FirstShare is the share of choices that went to the output shown first; 0.5 is even.
	FirstShare *float64 `json:"first_position_share"`
	// LongerShare is the share of decided matches, of unequal lengths, that the longer output won.
	LongerShare *float64 `json:"longer_win_share"`
	// LengthCorrelation is the rank correlation of the outcome with the gap in length.
	LengthCorrelation *float64 `json:"length_correlation"`
}

// Unreadable is a judge's reply that held no verdict, even after a retry.
type Unreadable struct {
	CaseID string `json:"case_id"`
	Repeat int    `json:"draw"`
	// First and Second name the candidates in the order shown.
	First  string `json:"first"`
	Second string `json:"second"`
	Error  string `json:"error"`
	Raw    string `json:"raw"`
}

// ErrorRate returns the largest share of any pair's matches that has no outcome.
func (c *Comparison) ErrorRate() float64 {
	worst := 0.0
	for _, p := range c.Pairs {
		if p.Errored > 0 {
			worst = max(worst, float64(p.Errored)/float64(p.Errored+p.Wins+p.Losses+p.Ties))
		}
	}
	return worst
}

// FirstError says why the first match with no outcome has none.
func (c *Comparison) FirstError() string {
	for _, p := range c.Pairs {
		for _, v := range p.Cases {
			if v.Errored() {
				return v.Reason
			}
		}
	}
	return ""
}

func share(part, whole int) *float64 { return stats.OrNil(float64(part)/float64(whole), whole > 0) }
