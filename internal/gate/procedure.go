package gate

import (
	"context"
	"math"

	"github.com/assay/assay/internal/eval"
)

// The level of each step, before it is divided among the rules.
const (
	clearLevel   = 0.005
	suspectLevel = 0.01
	slippedLevel = 0.02
	oneLookLevel = 0.05
)

// How often each step draws its cases.
const (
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
		c.settle(Inconclusive, "%s, but that could be chance (%s), and %s.", c.movement(loss), shortOf(p, level), why)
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
	level := slippedLevel / d.tests
	switch {
	case c.passes == 0:
		c.settle(Pass, "%s.", moved)
		return
	case !c.exceeds(c.meanLoss()):
		c.settle(Pass, "%s, %s.", moved, after)
		return
	case p < level:
		c.settle(Fail, "%s, and by too much for chance %s (%s).", moved, after, pValue(p))
	case !c.deep:
		c.settle(Inconclusive, "%s, but %s that could still be chance (%s); the baseline has too few draws to tell.", moved, after, shortOf(p, level))
	default:
		c.settle(Pass, "%s, but %s that could still be chance (%s).", moved, after, shortOf(p, level))
		d.warn("%s: %s", c.name(), c.Reason)
	}
	c.P = &p
}
