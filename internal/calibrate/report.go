package calibrate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/stats"
)

const (
	// DefaultMinKappa is the kappa that a metric needs to be trusted, unless the user sets another.
	DefaultMinKappa = 0.6
	// MinLabels is the number of labels that a metric needs to be trusted.
	MinLabels = 30
	// maxExamples caps the disagreements and the errors that a report keeps.
	maxExamples = 20
)

// Item is one labelled output, and the metric's score of it on the metric's own scale.
type Item struct {
	CaseID, Input, Output string
	Label                 float64
	Score                 eval.Score
}

// Report is the calibration file. A judge reads back Metric, Fingerprint and Trusted.
type Report struct {
	Format      int       `json:"format"`
	Metric      string    `json:"metric"`
	Judge       string    `json:"judge,omitempty"`
	Fingerprint string    `json:"fingerprint"`
	CreatedAt   time.Time `json:"created_at,omitzero"`
	Trusted     bool      `json:"trusted"`
	// Reason says in one clause why the metric is trusted or not.
	Reason   string  `json:"reason"`
	MinKappa float64 `json:"min_kappa"`
	Scale    Scale   `json:"scale"`
	Agreement
	// Blank, Errored and Skipped count the rows that are not in N: those with no
	// label, those that the metric failed on, and those that it did not grade.
	Blank   int `json:"blank"`
	Errored int `json:"errored"`
	Skipped int `json:"skipped"`
	// Length is set for single outputs, and Position for pairs.
	Length   *LengthCorrelation `json:"length_correlation,omitempty"`
	Position *pairwise.Bias     `json:"pairwise_bias,omitempty"`
	// Corrected is set when the labels are of a run.
	Corrected *Corrected `json:"corrected_mean,omitempty"`
	// Disagreements holds the largest disagreements, and Errors the first errors.
	Disagreements []Example `json:"disagreements"`
	Errors        []Example `json:"errors,omitempty"`
}

// LengthCorrelation is the rank correlation of the outputs' lengths with the metric's
// scores and with people's labels. If the judge's is much higher, it favours long outputs.
type LengthCorrelation struct {
	Metric *float64 `json:"metric"`
	People *float64 `json:"people"`
}

// Example is one item in a report. Score is nil after an error.
type Example struct {
	CaseID string   `json:"case_id"`
	Label  float64  `json:"label"`
	Score  *float64 `json:"score"`
	Reason string   `json:"reason,omitempty"`
	Raw    string   `json:"raw,omitempty"`
	Input  string   `json:"input"`
	Output string   `json:"output"`
}

// Assess compares the scores of the value d with labels on scale. The value is trusted if its kappa is at least minKappa.
func Assess(items []Item, d eval.Definition, scale Scale, minKappa float64) *Report {
	r := &Report{
		Format: eval.Format, Metric: d.Name, Judge: d.Judge, Fingerprint: d.Fingerprint,
		MinKappa: minKappa, Scale: scale, Disagreements: []Example{},
	}
	var lengths, labels, scores []float64
	levels := scale.Levels()
	for _, item := range items {
		example := Example{
			CaseID: item.CaseID, Label: item.Label, Reason: item.Score.Reason, Raw: item.Score.Raw, Input: item.Input, Output: item.Output,
		}
		switch item.Score.Status {
		case eval.Scored:
			score := scale.rescale(d, item.Score.Value)
			labels, scores = append(labels, item.Label), append(scores, score)
			lengths = append(lengths, float64(utf8.RuneCountInString(item.Output)))
			if example.Score = &score; nearestLevel(levels, item.Label) != nearestLevel(levels, scale.asLabel(score)) {
				r.Disagreements = append(r.Disagreements, example)
			}
		case eval.Errored:
			r.Errored, r.Errors = r.Errored+1, append(r.Errors, example)
		default:
			// A sample that failed a required metric was not scored by the judge, so it says nothing about the judge.
			r.Skipped++
		}
	}
	r.Agreement = MeasureAgreement(labels, scores, scale)
	if scale.Kind != Pairwise {
		r.Length = &LengthCorrelation{stats.OrNil(stats.Spearman(lengths, scores)), stats.OrNil(stats.Spearman(lengths, labels))}
	}
	slices.SortStableFunc(r.Disagreements, func(a, b Example) int { return cmp.Compare(scale.distance(d, b), scale.distance(d, a)) })
	r.Disagreements, r.Errors = r.Disagreements[:min(maxExamples, len(r.Disagreements))], r.Errors[:min(maxExamples, len(r.Errors))]
	r.Trusted, r.Reason = r.Agreement.Trusted(scale.Kind, minKappa)
	return r
}

// AssessPairs measures the pairwise judge d, given its verdict on the match of each labelled row.
func AssessPairs(labels Labels, matches []pairwise.Match, verdicts []pairwise.Verdict, d eval.Definition, minKappa float64) *Report {
	items := make([]Item, len(matches))
	for i, m := range matches {
		v := verdicts[i]
		score := eval.Score{Value: v.Score(), Note: eval.Note{Status: eval.Scored, Reason: v.Reason}}
		if v.Errored() {
			score.Status, score.Raw = eval.Errored, cmp.Or(v.Orders[0].Raw, v.Orders[1].Raw)
		}
		outputs := "1: " + m.A.Text + "\n2: " + m.B.Text
		items[i] = Item{CaseID: m.Case.ID, Input: m.Case.Input(), Output: outputs, Label: labels.Rows[i].Label, Score: score}
	}
	r := Assess(items, d, labels.Scale, minKappa)
	r.Position = new(pairwise.MeasureBias(matches, verdicts))
	return r
}

// rescale moves a score from its metric's scale to that of graded labels.
func (s Scale) rescale(d eval.Definition, score float64) float64 {
	if s.Kind != Graded || s.Min == d.Min && s.Max == d.Max {
		return score
	}
	return s.Min + (s.Max-s.Min)*(score-d.Min)/(d.Max-d.Min)
}

// distance is how far a score is from its label.
func (s Scale) distance(d eval.Definition, e Example) float64 {
	if s.Kind == PassFail {
		return math.Abs((*e.Score-d.Min)/(d.Max-d.Min) - e.Label)
	}
	return math.Abs(*e.Score - e.Label)
}

// Trusted decides whether this agreement is enough, and says why in a clause.
// Graded labels use the weighted kappa, under which a near miss costs less.
func (a Agreement) Trusted(kind Kind, minKappa float64) (trusted bool, reason string) {
	name, kappa := "kappa", a.Kappa
	if kind == Graded {
		name, kappa = "weighted kappa", a.WeightedKappa
	}
	switch {
	case a.N < MinLabels:
		return false, fmt.Sprintf("at least %d scored labels are needed, and %s", MinLabels, thereAre(a.N))
	case kappa == nil:
		return false, "kappa is undefined, since every label and score is the same; label both good and bad outputs"
	case *kappa < minKappa-1e-9:
		return false, fmt.Sprintf("%s %.3f is below %g", name, *kappa, minKappa)
	}
	return true, fmt.Sprintf("%s %.3f is at least %g", name, *kappa, minKappa)
}

// ErrorRate returns the share of labelled rows that the metric failed on.
func (r *Report) ErrorRate() float64 {
	return float64(r.Errored) / float64(max(1, r.N+r.Errored+r.Skipped))
}

func thereAre(n int) string {
	if n == 1 {
		return "there is 1"
	}
	return fmt.Sprint("there are ", n)
}
