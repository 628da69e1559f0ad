package gate

import (
	"context"
	"math"
	"slices"

	"github.com/assay/assay/internal/stats"
)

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
