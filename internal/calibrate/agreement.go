// Package calibrate measures a metric against people's labels, and says whether
// it can be trusted. It also corrects a run's mean from a few labels, and chooses
// a cascade's range. It makes no calls: the caller scores the samples.
package calibrate

import (
	"math"
	"strconv"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// Kind is the form of a set of labels.
type Kind string

// The kinds of label.
const (
	Graded   Kind = "graded"    // a number on a scale
	PassFail Kind = "pass_fail" // 1 for a pass, 0 for a fail
	Pairwise Kind = "pairwise"  // 1 if the first output is better, 0 if the second is, 0.5 for a tie
)

// Scale is what labels mean, and how a metric's scores are read against them.
type Scale struct {
	Kind Kind `json:"kind"`
	// Min and Max are the ends of the labels' scale.
	Min float64 `json:"min"`
	Max float64 `json:"max"`
	// Pass is, for pass/fail labels, the lowest score that counts as a pass.
	Pass float64 `json:"pass,omitzero"`
}

// Levels returns the steps that kappa and the confusion matrix round to: whole
// numbers on a judge's usual scale, quarters on a short one, tenths of a long one.
func (s Scale) Levels() []float64 {
	span := s.Max - s.Min
	steps := 10
	switch {
	case s.Kind == PassFail:
		steps = 1
	case s.Kind == Pairwise:
		steps = 2
	case span < 2:
		steps = 4
	case span <= 10:
		steps = int(math.Round(span))
	}
	levels := make([]float64, steps+1)
	for i := range levels {
		levels[i] = s.Min + span*float64(i)/float64(steps)
	}
	return levels
}

// nearestLevel returns the index of the level nearest to a value; a half goes up.
func nearestLevel(levels []float64, value float64) int {
	steps := len(levels) - 1
	index := math.Floor((value-levels[0])/(levels[steps]-levels[0])*float64(steps) + 0.5 + 1e-9)
	return min(max(int(index), 0), steps)
}

// asLabel returns a score as the label that it amounts to.
func (s Scale) asLabel(score float64) float64 {
	switch {
	case s.Kind != PassFail:
		return score
	case score >= s.Pass-1e-9:
		return 1
	}
	return 0
}

// Name returns a label or level as people write it.
func (s Scale) Name(value float64) string {
	switch s.Kind {
	case PassFail:
		return []string{"fail", "pass"}[nearestLevel(s.Levels(), value)]
	case Pairwise:
		return []string{"second", "tie", "first"}[nearestLevel(s.Levels(), value)]
	}
	if s.Max-s.Min > 10 {
		value = math.Round(value)
	}
	return strconv.FormatFloat(math.Round(value*100)/100, 'f', -1, 64)
}

// Agreement is how well scores match labels. A figure that is undefined is nil.
type Agreement struct {
	N int `json:"n"`
	// Agreement is the share of pairs on the same level.
	Agreement *float64 `json:"agreement"`
	// Kappa is Cohen's, and WeightedKappa has quadratic weights. Their intervals
	// come from a bootstrap, and cover a little under 95% on few labels.
	Kappa                 *float64        `json:"kappa"`
	KappaInterval         *stats.Interval `json:"kappa_interval"`
	WeightedKappa         *float64        `json:"weighted_kappa"`
	WeightedKappaInterval *stats.Interval `json:"weighted_kappa_interval"`
	// Spearman and Kendall (tau-b) are of the values as given, not rounded to levels.
	Spearman *float64 `json:"spearman"`
	Kendall  *float64 `json:"kendall"`
	// Bias is the mean of score minus label.
	Bias *float64 `json:"bias"`
	// Sensitivity and Specificity are set for pass/fail labels: the share of
	// people's passes that the metric passed, and of their fails that it failed.
	Sensitivity *stats.Estimate `json:"sensitivity,omitempty"`
	Specificity *stats.Estimate `json:"specificity,omitempty"`
	// Confusion counts people's levels in rows and the metric's in columns.
	Confusion eval.Confusion `json:"confusion"`
}

// seed fixes the bootstrap, so that equal labels give equal intervals.
const seed = 1

// MeasureAgreement compares a metric's scores with people's labels, paired by index. Both may be empty.
// With graded labels the scores must be on the labels' scale, and with pass/fail labels on the metric's own.
func MeasureAgreement(labels, scores []float64, scale Scale) Agreement {
	levels := scale.Levels()
	a := Agreement{N: len(labels)}
	for _, value := range levels {
		a.Confusion.Labels = append(a.Confusion.Labels, scale.Name(value))
		a.Confusion.Counts = append(a.Confusion.Counts, make([]int, len(levels)))
	}
	var human, judge []float64
	var bias stats.Mean
	same := 0
	for i, label := range labels {
		row, column := nearestLevel(levels, label), nearestLevel(levels, scale.asLabel(scores[i]))
		a.Confusion.Counts[row][column]++
		human, judge = append(human, float64(row)), append(judge, float64(column))
		bias.Add(scale.asLabel(scores[i]) - label)
		if row == column {
			same++
		}
	}
	a.Agreement, a.Bias = stats.OrNil(float64(same)/float64(a.N), a.N > 0), stats.OrNil(bias.Value())
	a.Kappa, a.KappaInterval = bootstrap(human, judge, stats.Kappa)
	a.WeightedKappa, a.WeightedKappaInterval = bootstrap(human, judge, stats.QuadraticKappa)
	a.Spearman, a.Kendall = stats.OrNil(stats.Spearman(labels, scores)), stats.OrNil(stats.Kendall(labels, scores))
	if scale.Kind == PassFail {
		fails, passes := a.Confusion.Counts[0], a.Confusion.Counts[1]
		a.Sensitivity = stats.OrNil(stats.Share(passes[1], passes[0]+passes[1]))
		a.Specificity = stats.OrNil(stats.Share(fails[0], fails[0]+fails[1]))
	}
	return a
}

func bootstrap(human, judge []float64, statistic func(human, judge []float64) (float64, bool)) (*float64, *stats.Interval) {
	value, ok := statistic(human, judge)
	if !ok {
		return nil, nil
	}
	interval, ok := stats.Bootstrap(human, judge, statistic, seed)
	// Every resample gives 1 if no pair disagrees, and 0 if one side is constant. That shows no certainty, so there is no interval.
	return &value, stats.OrNil(interval, ok && interval.High-interval.Low > 1e-9)
}
