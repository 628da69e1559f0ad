package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// minAuditedCases is the fewest audited cases that give their stratum a variance.
const minAuditedCases = 2

// prefilterValue is the name of a value. Its methods read what a prefilter recorded about that value in a sample.
type prefilterValue string

func (v prefilterValue) low(s *sample) bool {
	note := s.mark(string(v)).note
	return note.Stratum == eval.StratumLow || note.Status == eval.FailedRequired
}

func (v prefilterValue) audited(s *sample) bool { return s.mark(string(v)).note.Audited }

func (v prefilterValue) unjudged(s *sample) bool {
	note := s.mark(string(v)).note
	return note.Stratum != "" && note.Status == eval.Skipped && !note.NoJudge
}

func (v prefilterValue) fullyJudged(p *pair) bool {
	return !anySample(p.baseline, v.unjudged) && !anySample(p.current, v.unjudged)
}

// caseWeights returns each case's weight in a rule's mean. That is 1, unless a prefilter left cases unjudged.
// Then a case in the low stratum of either run has weight 1, and the audited cases represent the rest.
// This treats the two runs alike, so it favours neither. It also has the judge score
// any unjudged samples of the cases that get a weight.
func (d *decision) caseWeights(ctx context.Context, c *check, pairs []*pair) ([]float64, error) {
	weights := slices.Repeat([]float64{1}, len(pairs))
	v := prefilterValue(c.Metric)
	before, _ := definition(d.Baseline, c.Metric)
	if slices.Contains(d.rescored, c.Metric) {
		before = c.def
	}
	if c.def.Audit == 0 && before.Audit == 0 || d.Current.Setup.NoJudge {
		return weights, nil
	}
	var rest, audit []int
	for i, p := range pairs {
		if d.alwaysCompared(p, v, c.def.Audit > 0 && before.Audit > 0) {
			continue
		}
		rest, weights[i] = append(rest, i), 0
		picked := anySample(p.current, v.audited) || c.def.Audit == 0 && anySample(p.baseline, v.audited)
		switch {
		case picked && (d.Rescore != nil || v.fullyJudged(p)):
			audit = append(audit, i)
		case anySample(p.current, v.low) && !anySample(p.baseline, v.low) && anySample(p.baseline, v.unjudged):
			c.unjudged = append(c.unjudged, p)
		}
	}
	if d.Rescore != nil && len(audit) < minAuditedCases {
		audit = padAudit(audit, rest, pairs)
	}
	for _, i := range audit {
		weights[i] = float64(len(rest)) / float64(len(audit))
	}
	if len(audit) == 0 && len(rest) > 0 {
		d.warn("%s leaves out %s that the prefilter did not send to the judge, because none of them was audited.",
			c.name(), eval.Count(len(rest), "case"))
	}
	if d.Rescore == nil {
		return weights, nil
	}
	var weighed []*pair
	for i, p := range pairs {
		if weights[i] > 0 {
			weighed = append(weighed, p)
		}
	}
	if err := d.rescore(ctx, d.was, weighed, []string{c.Metric}, true, v.unjudged); err != nil {
		return nil, err
	}
	return weights, d.rescore(ctx, d.now, weighed, []string{c.Metric}, true, v.unjudged)
}

// alwaysCompared reports whether a case is compared whether or not the audit picks it.
func (d *decision) alwaysCompared(p *pair, v prefilterValue, inBothRuns bool) bool {
	if d.Rescore != nil {
		// Where only one run has strata, choosing by them would favour the other run.
		return !inBothRuns || anySample(p.baseline, v.low) || anySample(p.current, v.low)
	}
	high := func(s *sample) bool { return s.mark(string(v)).note.Stratum == eval.StratumHigh }
	return !anySample(p.baseline, high) && !anySample(p.current, high)
}

// padAudit adds cases to an audit that is too small. It chooses by a hash of their ids, so that scores cannot bias the choice.
func padAudit(audit, rest []int, pairs []*pair) []int {
	hashes := make(map[int]string, len(rest))
	for _, i := range rest {
		hashes[i] = eval.Fingerprint(pairs[i].id)
	}
	for _, i := range slices.SortedFunc(slices.Values(rest), func(a, b int) int { return cmp.Compare(hashes[a], hashes[b]) }) {
		if len(audit) < minAuditedCases && !slices.Contains(audit, i) {
			audit = append(audit, i)
		}
	}
	return audit
}

// checkUnjudgedCases makes a pass inconclusive if cases that fell below the prefilter's threshold could exceed
// the limit. No judge was available to score their baseline outputs, so those may have been perfect.
func (d *decision) checkUnjudgedCases(c *check) {
	if len(c.unjudged) == 0 || len(c.rows) == 0 {
		return
	}
	best, worstCase := max(c.sign*c.scale.Min, c.sign*c.scale.Max), 0.0
	for _, p := range c.unjudged {
		if now := d.scores(nil, p.current, c.Metric, c.sign); len(now) > 0 {
			worstCase += (best - stats.Average(now)) / c.totalWeight
		}
	}
	summary := eval.Count(len(c.unjudged), "case") +
		" fell below the prefilter's threshold, with no judge score in the baseline to compare with"
	d.warn("%s: %s (%s); `assay run --baseline` would judge the stored outputs.", c.name(), summary, listNames(caseIDs(c.unjudged)))
	if c.Verdict == Pass && c.exceedsLimit(worstCase) {
		c.Cases = caseIDs(c.unjudged)
		c.setVerdict(Inconclusive, "%s. The drop could be as large as %s, beyond the limit of %s.",
			summary, formatNumber(worstCase), formatNumber(c.limit))
	}
}
