package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// leastAudit is the fewest audited cases that give their stratum a variance.
const leastAudit = 2

// prefiltered reads a prefilter's marks on the draws of the named value.
type prefiltered string

func (v prefiltered) low(r *eval.Result) bool {
	note := r.Notes[string(v)]
	return note.Stratum == eval.StratumLow || note.Status == eval.Gated
}

func (v prefiltered) audited(r *eval.Result) bool { return r.Notes[string(v)].Audited }

func (v prefiltered) unjudged(r *eval.Result) bool {
	note := r.Notes[string(v)]
	return note.Stratum != "" && note.Status == eval.Skipped && !note.NoJudge
}

func (v prefiltered) judgedThroughout(p *pair) bool {
	return !anyDraw(p.old, v.unjudged) && !anyDraw(p.now, v.unjudged)
}

// weigh returns each case's weight in a rule's mean: 1, unless a prefilter left
// cases unjudged. Then a case that is low in either run counts once, and the
// audited ones stand for the rest. That choice treats the two runs alike, so
// the permutation test stays exact.
func (d *decision) weigh(ctx context.Context, c *check, pairs []*pair) ([]float64, error) {
	weights := slices.Repeat([]float64{1}, len(pairs))
	v := prefiltered(c.Metric)
	before, _ := definition(d.Baseline, c.Metric)
	if slices.Contains(d.rescored, c.Metric) {
		before = c.def
	}
	if c.def.Audit == 0 && before.Audit == 0 || d.Current.Setup.NoJudge {
		return weights, nil
	}
	var rest, audit []int
	for i, p := range pairs {
		if d.surelyCompared(p, v, c.def.Audit > 0 && before.Audit > 0) {
			continue
		}
		rest, weights[i] = append(rest, i), 0
		picked := anyDraw(p.now, v.audited) || c.def.Audit == 0 && anyDraw(p.old, v.audited)
		switch {
		case picked && (d.Rescore != nil || v.judgedThroughout(p)):
			audit = append(audit, i)
		case anyDraw(p.now, v.low) && !anyDraw(p.old, v.low) && anyDraw(p.old, v.unjudged):
			c.unseen = append(c.unseen, p)
		}
	}
	if d.Rescore != nil && len(audit) < leastAudit {
		audit = topUp(audit, rest, pairs)
	}
	for _, i := range audit {
		weights[i] = float64(len(rest)) / float64(len(audit))
	}
	if len(audit) == 0 && len(rest) > 0 {
		d.warn("%s leaves out %s that the prefilter left unjudged, none of them audited.", c.name(), count(len(rest), "case"))
	}
	if d.Rescore == nil {
		return weights, nil
	}
	var sides []*[]eval.Result
	for i, p := range pairs {
		if weights[i] > 0 {
			sides = append(sides, &p.old, &p.now)
		}
	}
	return weights, d.rescore(ctx, sides, []string{c.Metric}, true, v.unjudged)
}

// surelyCompared reports whether a case is compared whether or not the audit picks it.
func (d *decision) surelyCompared(p *pair, v prefiltered, inBothRuns bool) bool {
	if d.Rescore != nil {
		// Where only one run has strata, choosing by them would favour the other run.
		return !inBothRuns || anyDraw(p.old, v.low) || anyDraw(p.now, v.low)
	}
	high := func(r *eval.Result) bool { return r.Notes[string(v)].Stratum == eval.StratumHigh }
	return !anyDraw(p.old, high) && !anyDraw(p.now, high)
}

// topUp enlarges too small an audit, choosing by a hash of the ids, which no score can sway.
func topUp(audit, rest []int, pairs []*pair) []int {
	hashes := make(map[int]string, len(rest))
	for _, i := range rest {
		hashes[i] = eval.Fingerprint(pairs[i].id)
	}
	for _, i := range slices.SortedFunc(slices.Values(rest), func(a, b int) int { return cmp.Compare(hashes[a], hashes[b]) }) {
		if len(audit) < leastAudit && !slices.Contains(audit, i) {
			audit = append(audit, i)
		}
	}
	return audit
}

// doubtUnseen withholds a pass when cases fell below the prefilter and there was
// no judge at hand to read their stored outputs, which may have been perfect.
func (d *decision) doubtUnseen(c *check) {
	if len(c.unseen) == 0 || len(c.rows) == 0 {
		return
	}
	best, worstCase := max(c.sign*c.scale.Min, c.sign*c.scale.Max), 0.0
	for _, p := range c.unseen {
		if now := d.scores(nil, p.now, c.Metric, c.sign); len(now) > 0 {
			worstCase += (best - mean(now)) / c.total
		}
	}
	fell := count(len(c.unseen), "case") + " fell below the prefilter with no verdict in the baseline"
	d.warn("%s: %s (%s); `assay run --baseline` would judge the stored outputs.", c.name(), fell, names(ids(c.unseen)))
	if c.Verdict == Pass && c.exceeds(worstCase) {
		c.Cases = ids(c.unseen)
		c.settle(Inconclusive, "%s, which could be a loss of up to %s against a limit of %s.", fell, number(worstCase), number(c.limit))
	}
}
