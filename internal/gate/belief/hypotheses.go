package belief

import "math"

// The ways in which one case may change. Each index is a fall, and the index after it is the same change upwards.
const (
	noChange    = 0
	largeChange = 1 // by any distance, often to the end of the scale
	smallChange = 3 // by up to a third of the scale
	shift       = 5 // the first of the shifts, which are in proportion to the case's noise and so leave a steady case alone
	changes     = shift + 2*shiftSizes

	shiftSizes = 4
)

// hypothesis says what happened to the suite: each case fell by one kind of change with the probability down, or rose with up.
type hypothesis struct {
	change   int
	down, up float64
	// prior is its prior probability, up to a common factor.
	prior float64
}

// The hypotheses of each family. Graded scores often shift all together, where passes and failures change case by case.
var binomialHypotheses, normalHypotheses = newHypotheses(0.06), newHypotheses(1)

// newHypotheses starts with "nothing changed". A change is as likely to help as to harm, and often does both.
func newHypotheses(shiftPrior float64) []hypothesis {
	all := []hypothesis{{change: largeChange, prior: 0.5}}
	add := func(prior float64, change int, fractions, downs []float64) {
		for _, share := range fractions {
			for _, down := range downs {
				all = append(all, hypothesis{change, share * down, share * (1 - down), prior / float64(len(fractions)*len(downs))})
			}
		}
	}
	oneWay, bothWays := []float64{1, 0}, []float64{0.5}
	add(0.1, largeChange, []float64{0.02, 0.06, 0.15, 0.4, 0.9}, oneWay)
	add(0.15, largeChange, []float64{0.03, 0.08, 0.2, 0.5}, bothWays)
	add(0.08, smallChange, []float64{0.04, 0.12, 0.35, 0.95}, oneWay)
	add(0.05, smallChange, []float64{0.08, 0.3, 0.95}, bothWays)
	for i := range shiftSizes {
		add(shiftPrior/shiftSizes, shift+2*i, []float64{1}, oneWay)
	}
	return all
}

// moments describes a case given its new scores and one kind of change. It uses float32, since a suite may be large.
type moments struct {
	likelihood float32
	// The rest are expected values: of the case's drop, of its next score, of their squares, and of their product.
	drop, dropSquared, score, scoreSquared, product float32
}

// sums adds up moments, each with a weight.
type sums struct{ weight, drop, dropSquared, score, scoreSquared, product float64 }

// moments returns the mean of what was added. top is the largest weight among the case's changes.
func (s sums) moments(top float64) moments {
	const least = 1e-12 // No single case can rule a hypothesis out.
	if s.weight <= 0 {
		return moments{likelihood: least}
	}
	w := s.weight
	return moments{float32(max(w/top, least)), float32(s.drop / w), float32(s.dropSquared / w),
		float32(s.score / w), float32(s.scoreSquared / w), float32(s.product / w)}
}

func setMoments(out *[changes]moments, all *[changes]sums) {
	top := 0.0
	for _, s := range all {
		top = max(top, s.weight)
	}
	for i, s := range all {
		out[i] = s.moments(top)
	}
}

// group is the cases that have the same posterior, the same new scores and the same weight.
type group struct {
	groupKey
	cases       float64
	likelihoods [changes]float32
	// moments is nil in a group of an earlier recording, which needs only the likelihoods.
	moments *[changes]moments
	next    *posterior
	// information is how much another score of one of its cases would tell.
	information float64
}

type groupKey struct {
	posterior *posterior
	summary   summary
	weight    float64
}

type groups struct {
	list        []*group
	byKey       map[groupKey]*group
	keepMoments bool
	scratch     [changes]moments
}

func (all *groups) add(f family, s *posterior, t summary, weight float64) *group {
	key := groupKey{s, t, weight}
	g := all.byKey[key]
	if g == nil {
		if all.byKey == nil {
			all.byKey = map[groupKey]*group{}
		}
		g = &group{groupKey: key}
		f.moments(s, t, &all.scratch)
		for i, m := range all.scratch {
			g.likelihoods[i] = m.likelihood
		}
		if all.keepMoments {
			g.moments = new(all.scratch)
		}
		all.list, all.byKey[key] = append(all.list, g), g
	}
	g.cases++
	return g
}

// joint returns the joint probability, under a hypothesis, of the group's scores and of no change, a fall and a rise.
func (g *group) joint(s *hypothesis) (unchanged, down, up float64) {
	return (1 - s.down - s.up) * float64(g.likelihoods[noChange]),
		s.down * float64(g.likelihoods[s.change]), s.up * float64(g.likelihoods[s.change+1])
}

// under returns the expected values of one of the group's cases, if a hypothesis is true.
func (g *group) under(s *hypothesis) sums {
	unchanged, down, up := g.joint(s)
	total := unchanged + down + up
	a, b, c := &g.moments[noChange], &g.moments[s.change], &g.moments[s.change+1]
	mix := func(a, b, c float32) float64 { return (unchanged*float64(a) + down*float64(b) + up*float64(c)) / total }
	return sums{1, mix(a.drop, b.drop, c.drop), mix(a.dropSquared, b.dropSquared, c.dropSquared),
		mix(a.score, b.score, c.score), mix(a.scoreSquared, b.scoreSquared, c.scoreSquared), mix(a.product, b.product, c.product)}
}

// weightedHypothesis is a hypothesis, with its posterior probability.
type weightedHypothesis struct {
	*hypothesis
	probability float64
	// drop is the mean drop that it implies.
	drop float64
}

// likelyHypotheses applies Bayes' rule to the groups' scores. priorOdds multiplies the prior odds that anything changed.
func (all *groups) likelyHypotheses(hypotheses []hypothesis, priorOdds float64) (likely []weightedHypothesis) {
	const negligible = 1e-5
	logs := make([]float64, len(hypotheses))
	for i := range hypotheses {
		s := &hypotheses[i]
		if logs[i] = math.Log(s.prior); i > 0 {
			logs[i] += math.Log(priorOdds)
		}
		for _, g := range all.list {
			unchanged, down, up := g.joint(s)
			logs[i] += g.cases * math.Log(unchanged+down+up)
		}
	}
	for i, p := range normalize(fromLogs(logs)) {
		if p > negligible {
			likely = append(likely, weightedHypothesis{hypothesis: &hypotheses[i], probability: p})
		}
	}
	return likely
}

// changeChances returns the chance that one of the group's cases made each change.
func (g *group) changeChances(likely []weightedHypothesis) *[changes]float64 {
	var chances [changes]float64
	for _, s := range likely {
		unchanged, down, up := g.joint(s.hypothesis)
		scale := s.probability / (unchanged + down + up)
		chances[noChange] += scale * unchanged
		chances[s.change] += scale * down
		chances[s.change+1] += scale * up
	}
	return &chances
}
