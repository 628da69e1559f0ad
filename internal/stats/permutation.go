package stats

import (
	"math"
	"slices"
)

const (
	mostEnumerated = 1 << 20
	samples        = 9999
	// enoughHits ends sampling once p is certain to exceed 0.05 (Besag and Clifford).
	enoughHits = 500
)

// Draws holds one case's scores on both sides of a comparison. A case with no
// score on one side takes no part.
type Draws struct {
	Baseline, Current []float64
	// Weight is the case's weight in the mean; zero means 1.
	Weight float64
}

func (d Draws) paired() bool { return len(d.Baseline) > 0 && len(d.Current) > 0 }

func (d Draws) weight() float64 {
	if d.Weight == 0 {
		return 1
	}
	return d.Weight
}

// WithinCaseTest returns the one-sided p that current scores are lower than the
// baseline's. The statistic is the weighted sum of each case's difference of
// means, and the null reassigns each case's draws between the two sides, which
// may differ in size.
//
// The p is exact for scores on a grid (by convolution) and for up to 2²⁰
// assignments (by enumeration). Otherwise it comes from an Edgeworth expansion
// where hundreds of cases vary, and else from 9,999 seeded samples, or from
// Hoeffding's upper bound where that is smaller than sampling can show.
// It misleads if the same draws chose the cases or their weights.
func WithinCaseTest(cases []Draws) float64 {
	urns, observed := toUrns(cases)
	if len(urns) == 0 {
		return 1
	}
	if step, ok := gridStep(urns); ok {
		return convolve(urns, step, int(math.Round(observed/step)))
	}
	limit := observed + tolerance
	assignments := 1.0
	for _, u := range urns {
		assignments *= Choose(len(u.values), u.take)
	}
	if assignments <= mostEnumerated {
		return enumerate(urns, limit) / assignments
	}
	if p, ok := edgeworth(urns, limit); ok {
		return p
	}
	if bound := hoeffding(urns, limit); bound < 1.0/(samples+1) {
		return bound
	}
	return sample(urns, limit)
}

// urn is a case as the null sees it: take of the values are the current ones.
// They are shifted to start at 0 and scaled so that the sum of those taken is
// the case's part of the statistic, up to a constant.
type urn struct {
	values []float64
	take   int
}

// toUrns leaves out cases whose draws all agree, which no assignment changes.
func toUrns(cases []Draws) (urns []urn, observed float64) {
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
		urns = append(urns, urn{all[start:], len(c.Current)})
	}
	return urns, observed
}

// enumerate counts the assignments whose sum is at most limit.
func enumerate(urns []urn, limit float64) float64 {
	var count func(rest []urn, values []float64, take int, room float64) float64
	count = func(rest []urn, values []float64, take int, room float64) float64 {
		switch {
		case room < 0:
			return 0
		case take == 0 && len(rest) == 0:
			return 1
		case take == 0:
			return count(rest[1:], rest[0].values, rest[0].take, room)
		}
		total := 0.0
		for i := 0; i+take <= len(values); i++ {
			total += count(rest, values[i+1:], take-1, room-values[i])
		}
		return total
	}
	return count(urns, nil, 0, limit)
}

// hoeffding bounds the chance of a sum of at most limit from above.
func hoeffding(urns []urn, limit float64) float64 {
	mean, spread := 0.0, 0.0
	for _, u := range urns {
		sorted := slices.Sorted(slices.Values(u.values))
		reach := 0.0
		for i := range u.take {
			reach += sorted[len(sorted)-1-i] - sorted[i]
		}
		mean += float64(u.take) * average(sorted)
		spread += reach * reach
	}
	gap := max(mean-limit, 0)
	return math.Exp(-2 * gap * gap / spread)
}

func sample(urns []urn, limit float64) float64 {
	random, hits := seeded(1), 0
	for drawn := 1; drawn <= samples; drawn++ {
		sum := 0.0
		for _, u := range urns {
			for i := range u.take {
				j := i + random.IntN(len(u.values)-i)
				u.values[i], u.values[j] = u.values[j], u.values[i]
				sum += u.values[i]
			}
		}
		if sum <= limit {
			hits++
		}
		if hits == enoughHits {
			return float64(hits) / float64(drawn)
		}
	}
	return float64(1+hits) / (samples + 1)
}
