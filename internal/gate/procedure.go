package gate

import (
	"context"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// The level of each step, before it is divided among the rules.
const (
	clearLevel    = 0.005
	suspectLevel  = 0.01
	slippedLevel  = 0.02
	oneLookLevel  = 0.05
	steadyRounds  = 3
	suspectRounds = 6
	mostRounds    = 30
	mostPasses    = 3
)

// noChance reports whether a value would be the same however often it was drawn.
func (d *decision) noChance(def eval.Definition) bool {
	return d.Current.Setup.Kind == eval.RecordedTarget && (def.Judge == "" || d.Current.Setup.NoJudge)
}

// lookAtScores takes the steps that cost nothing, and leaves the check open if they do not settle it.
func (d *decision) lookAtScores(c *check) {
	loss := c.meanLoss()
	switch {
	case !d.confirming():
		c.settleDirectly(loss, "confirm is off")
	case d.noChance(c.def):
		c.settleDirectly(loss, "recorded outputs leave nothing to chance")
	case d.cannotDraw() != "":
		d.oneLook(c, d.cannotDraw())
	case !c.exceeds(c.lossOf(c.where(func(r *row) bool { return r.loss() > 0 }))), c.steady() && !c.exceeds(loss):
		c.settle(Pass, "%s.", c.movement(loss))
	case c.exceeds(loss):
		if p := c.test(); p < clearLevel/d.tests {
			c.P = &p
			c.settle(Fail, "%s, and by too much for chance (%s).", c.movement(loss), pValue(p))
		}
	}
	d.doubtUnseen(c)
	if !c.deep && d.confirming() && d.cannotDraw() == "" {
		d.warn("The baseline has fewer than three draws of each case, so the gate cannot tell a few broken cases " +
			"from flaky ones, and misses more of them; `assay baseline` records three.")
	}
}

// oneLook settles a check on the draws at hand.
func (d *decision) oneLook(c *check, why noMoreDraws) {
	loss := c.meanLoss()
	if !c.exceeds(loss) {
		c.settle(Pass, "%s.", c.movement(loss))
		return
	}
	c.settleOnP(loss, c.test(), oneLookLevel/d.tests, why)
}

func (c *check) settleOnP(loss, p, level float64, why noMoreDraws) {
	if c.P = &p; p < level {
		c.settle(Fail, "%s, and by too much for chance (%s).", c.movement(loss), pValue(p))
	} else {
		c.settle(Inconclusive, "%s, but that could be chance (%s), and %s.", c.movement(loss), pValue(p), why)
	}
}

// confirmScores takes the steps that need extra draws, the cheapest first.
func (d *decision) confirmScores(ctx context.Context, c *check) error {
	var steps []func(context.Context, *check) error
	if c.steady() {
		steps = append(steps, d.repeatMoved)
	}
	if c.deep {
		steps = append(steps, d.trySuspects)
	}
	for _, step := range append(steps, d.drawEveryCase) {
		if err := step(ctx, c); err != nil || !c.open() {
			return err
		}
	}
	return nil
}

// again returns the nth extra draw of each row, signed as the rows are.
func (d *decision) again(ctx context.Context, c *check, rows []*row, n int) ([]float64, error) {
	return d.extra(ctx, pairsOf(rows), n, func(r *eval.Result) (float64, bool) {
		v, ok := d.score(r, c.Metric)
		return c.sign * v, ok
	}, c.name())
}

// repeatMoved fails a steady system whose changed scores all repeat.
func (d *decision) repeatMoved(ctx context.Context, c *check) error {
	if len(c.where(func(r *row) bool { return spread(r.after) > tolerance })) > 0 {
		return nil
	}
	moved := c.where(func(r *row) bool { return math.Abs(r.loss()) > tolerance })
	for round := range steadyRounds {
		scores, err := d.again(ctx, c, moved, round)
		if err != nil {
			return err
		}
		for i, r := range moved {
			if math.IsNaN(scores[i]) || math.Abs(scores[i]-r.after[0]) > tolerance {
				return nil
			}
		}
	}
	c.settle(Fail, "%s; the scores are steady, and the %s that moved repeated in %d more draws.",
		c.movement(c.meanLoss()), count(len(moved), "case"), steadyRounds)
	return nil
}

// suspects returns the cases that moved by half the scale or more, to beyond all
// their stored draws: downwards for a direction of 1, and upwards for -1.
func (c *comparison) suspects(direction float64) []*row {
	return c.where(func(r *row) bool {
		return len(r.before) >= storedDraws && direction*r.loss() >= c.span()/2-tolerance && r.allBeyond(r.after)
	})
}

// byChance returns how many cases an unchanged system would leave standing as
// suspects after some rounds. A flaky case does so in one order of its draws:
// the one that puts all the stored ones on top.
func (c *comparison) byChance(rounds int) float64 {
	own, all := 0.0, 0.0
	for _, r := range c.rows {
		chance := 1 / stats.Choose(len(r.before)+r.own+rounds, len(r.before))
		if spread(r.before) > tolerance {
			own += chance
		}
		if len(r.before) >= storedDraws {
			all += chance
		}
	}
	// A small tag often shows no flaky case by luck, so the suite's share is the least assumed.
	return max(own, all*c.flakyShare)
}

// round draws the rows once more, and sorts out those that stayed beyond their
// stored draws and those that could not be drawn.
func (d *decision) round(ctx context.Context, c *check, rows []*row, n int) (stayed, unknown []*row, err error) {
	scores, err := d.again(ctx, c, rows, n)
	for i, score := range scores {
		if math.IsNaN(score) {
			unknown = append(unknown, rows[i])
		} else if rows[i].beyond(score) {
			stayed = append(stayed, rows[i])
		}
	}
	return stayed, unknown, err
}

// trySuspects fails a change that broke a few cases, which a test of the mean would miss.
func (d *decision) trySuspects(ctx context.Context, c *check) error {
	fallen := c.suspects(1)
	var unknown []*row
	for rounds := 0; c.exceeds(c.lossOf(fallen)); rounds++ {
		if p := stats.PoissonAtLeast(len(fallen), c.byChance(rounds)); rounds >= suspectRounds && p < suspectLevel/d.tests {
			return d.weighAgainstRisen(ctx, c, fallen, rounds, p)
		}
		if rounds == mostRounds {
			d.warn("%s: %s stayed down in %d more draws, which so flaky a suite could still show by chance: %s.",
				c.name(), count(len(fallen), "case"), rounds, names(ids(pairsOf(fallen))))
			return nil
		}
		stayed, lost, err := d.round(ctx, c, fallen, rounds)
		if err != nil {
			return err
		}
		fallen, unknown = stayed, append(unknown, lost...)
	}
	if c.exceeds(c.lossOf(fallen) + c.lossOf(unknown)) {
		return drawsFailed
	}
	return nil
}

// weighAgainstRisen fails the check unless cases that were really fixed make up for the broken ones.
func (d *decision) weighAgainstRisen(ctx context.Context, c *check, broken []*row, rounds int, p float64) error {
	risen := c.suspects(-1)
	// Each round can only thin out the risen, so a net loss beyond the limit is final.
	for n := 0; n < suspectRounds && !c.exceeds(c.lossOf(broken)+c.lossOf(risen)); n++ {
		stayed, unknown, err := d.round(ctx, c, risen, n)
		if err != nil {
			return err
		}
		risen = slices.Concat(stayed, unknown)
	}
	net := c.lossOf(broken) + c.lossOf(risen)
	if !c.exceeds(net) {
		d.warn("%s: %s broke (%s), but the %s that got better made up for it.",
			c.name(), count(len(broken), "case"), names(worstFirst(broken)), count(len(risen), "case"))
		return nil
	}
	c.P, c.Cases = &p, worstFirst(broken)
	c.settle(Fail, "%s broke and stayed broken in %d more draws (%s), a net loss of at least %s against a limit of %s.",
		count(len(broken), "case"), rounds, pValue(p), number(net), number(c.limit))
	return nil
}

// drawEveryCase settles a drop that is spread over many cases.
func (d *decision) drawEveryCase(ctx context.Context, c *check) error {
	p := 1.0
	for c.passes < mostPasses && c.exceeds(c.meanLoss()) {
		scores, err := d.again(ctx, c, c.rows, c.passes)
		if err != nil {
			return err
		}
		if !mostlyDrawn(scores) {
			return drawsFailed
		}
		for i, r := range c.rows {
			if !math.IsNaN(scores[i]) {
				r.after = append(r.after, scores[i])
			}
		}
		c.passes++
		if c.exceeds(c.meanLoss()) {
			if p = c.test(); p < slippedLevel/d.tests {
				break
			}
		}
	}
	d.settleAfterPasses(c, p)
	return nil
}

func (d *decision) settleAfterPasses(c *check, p float64) {
	moved, after := c.movement(c.meanLoss()), "after "+count(c.passes, "more draw")+" of every case"
	switch {
	case c.passes == 0:
		c.settle(Pass, "%s.", moved)
		return
	case !c.exceeds(c.meanLoss()):
		c.settle(Pass, "%s, %s.", moved, after)
		return
	case p < slippedLevel/d.tests:
		c.settle(Fail, "%s, and by too much for chance %s (%s).", moved, after, pValue(p))
	case !c.deep:
		c.settle(Inconclusive, "%s, but %s that could still be chance (%s); the baseline has too few draws to tell.", moved, after, pValue(p))
	default:
		c.settle(Pass, "%s, but %s that could still be chance (%s).", moved, after, pValue(p))
		d.warn("%s: %s", c.name(), c.Reason)
	}
	c.P = &p
}
