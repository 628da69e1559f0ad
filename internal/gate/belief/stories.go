package belief

import "math"

// A move is what a change may do to one case. Each kind of move goes down, and the move after it is the same way up.
const (
	stay  = 0
	jump  = 1 // by any distance, often to the end of the scale
	slip  = 3 // by up to a third of the scale
	slide = 5 // the first of slides moves that are in proportion to the case's own noise, and so leave a steady case alone
	moves = slide + 2*slides

	slides = 4
)

// story is a kind of change. Each case makes one move with the chance down, makes its opposite with the chance up, or else stays.
type story struct {
	move     int
	down, up float64
	// chance is how likely the story is before any score is seen, up to a common factor.
	chance float64
}

// The stories of each family. Graded scores often slide all together, where passes and failures change case by case.
var coinStories, bellStories = newStories(0.06), newStories(0.4)

// newStories starts with "nothing changed". A change is as likely to help as to harm, and often does both.
func newStories(slideChance float64) []story {
	all := []story{{move: jump, chance: 0.5}}
	add := func(chance float64, move int, shares, downs []float64) {
		for _, share := range shares {
			for _, down := range downs {
				all = append(all, story{move, share * down, share * (1 - down), chance / float64(len(shares)*len(downs))})
			}
		}
	}
	oneWay, bothWays := []float64{1, 0}, []float64{0.5}
	add(0.1, jump, []float64{0.02, 0.06, 0.15, 0.4, 0.9}, oneWay)
	add(0.15, jump, []float64{0.03, 0.08, 0.2, 0.5}, bothWays)
	add(0.08, slip, []float64{0.04, 0.12, 0.35, 0.95}, oneWay)
	add(0.05, slip, []float64{0.08, 0.3, 0.95}, bothWays)
	for i := range slides {
		add(slideChance/slides, slide+2*i, []float64{1}, oneWay)
	}
	return all
}

// effect is what a case's new scores mean, if the case made a certain move. Its numbers are small, since a suite may be large.
type effect struct {
	likelihood float32
	// The rest are expected values: of the case's drop, of its next score, of their squares, and of their product.
	drop, dropSquared, score, scoreSquared, product float32
}

// sums adds up effects, each with a weight.
type sums struct{ weight, drop, dropSquared, score, scoreSquared, product float64 }

// effect returns the mean of what was added. top is the largest weight among the case's moves.
func (s sums) effect(top float64) effect {
	const least = 1e-12 // No single case can rule a story out.
	if s.weight <= 0 {
		return effect{likelihood: least}
	}
	w := s.weight
	return effect{float32(max(w/top, least)), float32(s.drop / w), float32(s.dropSquared / w),
		float32(s.score / w), float32(s.scoreSquared / w), float32(s.product / w)}
}

func setEffects(out *[moves]effect, all *[moves]sums) {
	top := 0.0
	for _, s := range all {
		top = max(top, s.weight)
	}
	for i, s := range all {
		out[i] = s.effect(top)
	}
}

// group is the cases that have the same belief, the same new scores and the same weight.
type group struct {
	groupKey
	cases   float64
	effects [moves]effect
	next    *state
	// worth is how much another score of one of its cases would tell.
	worth float64
}

type groupKey struct {
	state  *state
	tally  tally
	weight float64
}

type groups struct {
	list  []*group
	byKey map[groupKey]*group
}

func (all *groups) add(f family, s *state, t tally, weight float64) *group {
	key := groupKey{s, t, weight}
	g := all.byKey[key]
	if g == nil {
		if all.byKey == nil {
			all.byKey = map[groupKey]*group{}
		}
		g = &group{groupKey: key}
		f.effects(s, t, &g.effects)
		all.list, all.byKey[key] = append(all.list, g), g
	}
	g.cases++
	return g
}

// parts returns how likely the group's scores are together with each of a story's moves: stay, down and up.
func (g *group) parts(s *story) (stayed, down, up float64) {
	return (1 - s.down - s.up) * float64(g.effects[stay].likelihood),
		s.down * float64(g.effects[s.move].likelihood), s.up * float64(g.effects[s.move+1].likelihood)
}

// under returns the expected values of one of the group's cases, if a story is true.
func (g *group) under(s *story) sums {
	stayed, down, up := g.parts(s)
	total := stayed + down + up
	a, b, c := &g.effects[stay], &g.effects[s.move], &g.effects[s.move+1]
	mix := func(a, b, c float32) float64 { return (stayed*float64(a) + down*float64(b) + up*float64(c)) / total }
	return sums{1, mix(a.drop, b.drop, c.drop), mix(a.dropSquared, b.dropSquared, c.dropSquared),
		mix(a.score, b.score, c.score), mix(a.scoreSquared, b.scoreSquared, c.scoreSquared), mix(a.product, b.product, c.product)}
}

// likelyStory is a story, with its chance after the scores were seen.
type likelyStory struct {
	*story
	chance float64
	// drop is the mean drop that it implies.
	drop float64
}

// weigh returns the stories that the groups' scores leave likely. odds multiplies the chance that anything changed.
func (all *groups) weigh(stories []story, odds float64) (likely []likelyStory) {
	const negligible = 1e-5
	logs := make([]float64, len(stories))
	for i := range stories {
		s := &stories[i]
		if logs[i] = math.Log(s.chance); i > 0 {
			logs[i] += math.Log(odds)
		}
		for _, g := range all.list {
			stayed, down, up := g.parts(s)
			logs[i] += g.cases * math.Log(stayed+down+up)
		}
	}
	for i, chance := range normalize(fromLogs(logs)) {
		if chance > negligible {
			likely = append(likely, likelyStory{story: &stories[i], chance: chance})
		}
	}
	return likely
}

// moveChances returns the chance that one of the group's cases made each move.
func (g *group) moveChances(likely []likelyStory) *[moves]float64 {
	var chances [moves]float64
	for _, s := range likely {
		stayed, down, up := g.parts(s.story)
		scale := s.chance / (stayed + down + up)
		chances[stay] += scale * stayed
		chances[s.move] += scale * down
		chances[s.move+1] += scale * up
	}
	return &chances
}
