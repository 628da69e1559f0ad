package stats

import (
	"cmp"
	"math"
	"slices"
)

const (
	maxEnumerated     = 1 << 20
	monteCarloSamples = 9999
	// enoughHits ends sampling once p is certain to exceed 0.05 (Besag and Clifford).
	enoughHits = 500
)

// CaseScores holds one case's scores on both sides of a comparison. A case with no
// score on one side takes no part.
type CaseScores struct {
	Baseline, Current []float64
	// Weight is the case's weight in the mean; zero means 1.
	Weight float64
}

func (d CaseScores) paired() bool { return len(d.Baseline) > 0 && len(d.Current) > 0 }

func (d CaseScores) weight() float64 { return cmp.Or(d.Weight, 1) }

// WithinCaseTest returns the one-sided p that current scores are lower than the
// baseline's. The statistic is the weighted sum of each case's difference of
// means, and the null reassigns each case's scores between the two sides, which
// may differ in size.
//
// The p is exact for scores on a grid (by convolution) and for up to 2²⁰
// assignments (by enumeration). Otherwise it comes from an Edgeworth expansion
// where hundreds of cases vary, and else from 9,999 seeded samples, or from
// Hoeffding's upper bound where that is smaller than sampling can show.
// It misleads if these same scores were used to choose the cases or their weights.
func WithinCaseTest(cases []CaseScores) float64 {
	pooled, observed := poolCases(cases)
	if len(pooled) == 0 {
		return 1
	}
	if step, ok := gridStep(pooled); ok {
		return convolve(pooled, step, int(math.Round(observed/step)))
	}
	limit := observed + tolerance
	assignments := 1.0
	for _, u := range pooled {
		assignments *= Choose(len(u.values), u.current)
	}
	if assignments <= maxEnumerated {
		return enumerate(pooled, limit) / assignments
	}
	if p, ok := edgeworth(pooled, limit); ok {
		return p
	}
	if bound := hoeffding(pooled, limit); bound < 1.0/(monteCarloSamples+1) {
		return bound
	}
	return monteCarlo(pooled, limit)
}

// pooledCase holds both runs' scores of a case. Under the null hypothesis, any of them could be the current run's.
// The values are shifted to start at 0, and scaled so that the sum of the
// current ones is the case's part of the statistic, up to a constant.
type pooledCase struct {
	values  []float64
	current int // how many of the values are the current run's
}

// poolCases pools each case, and returns the observed statistic. It leaves out cases whose scores are all equal, which add nothing.
func poolCases(cases []CaseScores) (pooled []pooledCase, observed float64) {
	var all []float64
	for _, c := range cases {
		if !c.paired() {
			continue
		}
		low := min(slices.Min(c.Baseline), slices.Min(c.Current))
		if max(slices.Max(c.Baseline), slices.Max(c.Current))-low <= tolerance {
			continue
		}
		factor := c.weight() * (1/float64(len(c.Baseline)) + 1/float64(len(c.Current)))
		start := len(all)
		for _, v := range c.Current {
			all = append(all, (v-low)*factor)
			observed += (v - low) * factor
		}
		for _, v := range c.Baseline {
			all = append(all, (v-low)*factor)
		}
		pooled = append(pooled, pooledCase{all[start:], len(c.Current)})
	}
	return pooled, observed
}

// enumerate counts the assignments whose sum is at most limit.
func enumerate(pooled []pooledCase, limit float64) float64 {
	var count func(rest []pooledCase, values []float64, take int, remaining float64) float64
	count = func(rest []pooledCase, values []float64, take int, remaining float64) float64 {
		switch {
		case remaining < 0:
			return 0
		case take == 0 && len(rest) == 0:
			return 1
		case take == 0:
			return count(rest[1:], rest[0].values, rest[0].current, remaining)
		}
		total := 0.0
		for i := 0; i+take <= len(values); i++ {
			total += count(rest, values[i+1:], take-1, remaining-values[i])
		}
		return total
	}
	return count(pooled, nil, 0, limit)
}

// hoeffding bounds the chance of a sum of at most limit from above.
func hoeffding(pooled []pooledCase, limit float64) float64 {
	mean, spread := 0.0, 0.0
	for _, u := range pooled {
		sorted := slices.Sorted(slices.Values(u.values))
		reach := 0.0
		for i := range u.current {
			reach += sorted[len(sorted)-1-i] - sorted[i]
		}
		mean += float64(u.current) * Average(sorted)
		spread += reach * reach
	}
	gap := max(mean-limit, 0)
	return math.Exp(-2 * gap * gap / spread)
}

// monteCarlo estimates the chance of a sum of at most limit from random assignments.
func monteCarlo(pooled []pooledCase, limit float64) float64 {
	random, hits := newRand(1), 0
	for n := 1; n <= monteCarloSamples; n++ {
		sum := 0.0
		for _, u := range pooled {
			for i := range u.current {
				j := i + random.IntN(len(u.values)-i)
				u.values[i], u.values[j] = u.values[j], u.values[i]
				sum += u.values[i]
			}
		}
		if sum <= limit {
			hits++
		}
		if hits == enoughHits {
			return float64(hits) / float64(n)
		}
	}
	return float64(1+hits) / (monteCarloSamples + 1)
}
