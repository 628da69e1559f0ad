package gate

import (
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate/belief"
)

// caseModel is a model of one value, with each case's index in it.
type caseModel struct {
	*belief.Model
	index map[*pair]int
}

// modelFor returns the model that a check uses. The rules on a value share one, since a small tag says
// little about what its cases are like. Under a prefilter, each rule has other cases judged, and so its own model.
func (d *decision) modelFor(c *check) *caseModel {
	pairs := d.shared
	if before, _ := definition(d.Baseline, c.Metric); c.def.Audit > 0 || before.Audit > 0 {
		pairs = pairsOf(c.rows)
	} else if i := slices.IndexFunc(d.checks, func(other *check) bool {
		return other.model != nil && other.Metric == c.Metric && other.sign == c.sign
	}); i >= 0 {
		return d.checks[i].model
	}
	b := &caseModel{index: make(map[*pair]int, len(pairs))}
	cases := make([]belief.Case, 0, len(pairs))
	for _, p := range pairs {
		if recordings := d.recordings(p, c.Metric, c.sign); len(recordings[len(recordings)-1]) > 0 {
			b.index[p] = len(cases)
			cases = append(cases, belief.Case{Recordings: recordings, Now: rounded(d.scores(nil, p.current, c.Metric, c.sign))})
		}
	}
	var accepted []bool
	for _, recording := range d.Baseline.Recordings {
		accepted = append(accepted, recording.Accepted != "")
	}
	b.Model = belief.Fit(cases, append(accepted, d.Baseline.Accepted != ""))
	return b
}

// estimate weighs a check's scores so far, including the retries made for any rule.
func (d *decision) estimate(c *check) *belief.Estimate {
	if c.model == nil {
		c.model = d.modelFor(c)
	}
	members := make([]belief.Member, len(c.rows))
	for i, r := range c.rows {
		members[i] = belief.Member{Case: c.model.index[r.pair], Weight: r.weight, Now: rounded(d.newScores(c, r))}
	}
	return c.model.Estimate(members, c.correctedLimit(), 1/c.rivals)
}

// correctedLimit is the limit with a continuity correction. Cases that break for good lower a pass rate in whole steps, and
// a drop that equals the limit passes. So the limit moves towards the next step, by at most a quarter of itself.
func (c *check) correctedLimit() float64 {
	if c.span() != 1 || !c.allIntegerScores() {
		return c.limit
	}
	halfway := (math.Floor((c.limit+tolerance)*c.totalWeight) + 0.5) / c.totalWeight
	return min(max(halfway, c.limit), 1.25*c.limit)
}

// newScores returns a row's scores in the current run, and then in its retries.
func (d *decision) newScores(c *check, r *row) []float64 {
	return d.scores(slices.Clip(r.after), r.retries, c.Metric, c.sign)
}

// concludeScores sets a verdict that an estimate gave, and says why.
func (d *decision) concludeScores(c *check, e *belief.Estimate, verdict Verdict) {
	round := func(v float64) *float64 { return new(math.Round(v*1e4)/1e4 + 0) }
	c.EstimatedDelta, c.ChanceBeyondLimit = round(-c.sign*e.Drop), round(e.Beyond)
	drop, retries := c.meanDrop(), 0
	for _, r := range c.rows {
		retries += len(r.retries)
	}
	evidence := "how these cases varied in " + eval.Count(len(d.Baseline.Recordings)+1, "recording")
	if !slices.Contains(d.remembered, c.Metric) || len(d.Baseline.Recordings) == 0 {
		evidence = "how these cases vary in the baseline"
	}
	if retries > 0 {
		evidence += ", and " + eval.Count(retries, "retry")
	}
	change, worse := c.describeChange(drop), "a real drop"
	if c.sign < 0 {
		worse = "a real rise"
	}
	chance := fmt.Sprintf("Given %s, the chance of %s beyond the limit is %s.", evidence, worse, formatChance(e.Beyond))
	switch {
	case verdict == Fail && c.exceedsLimit(drop) && e.Beyond > strict.fail:
		c.setVerdict(verdict, "%s. That is too much to be chance. %s", change, chance)
	case verdict == Fail && c.exceedsLimit(drop):
		c.setVerdict(verdict, "%s. %s", change, chance)
	case verdict == Fail:
		c.setVerdict(verdict, "%s, but luck hid %s of about %s. %s", change, worse, c.withUnit(roughly(e.Drop)), chance)
	case c.exceedsLimit(drop):
		c.setVerdict(verdict, "%s, but that could be chance. %s", change, chance)
		if verdict == Pass && e.Beyond > 0.1 {
			d.warn("%s: %s", c.name(), c.Reason)
		}
	case verdict == Pass:
		c.setVerdict(verdict, "%s.", change)
	default:
		c.setVerdict(verdict, "%s, but luck may have hidden %s of about %s. %s", change, worse, c.withUnit(roughly(e.Drop)), chance)
	}
}

// roughly keeps two digits of an estimate.
func roughly(v float64) float64 {
	if v == 0 {
		return 0
	}
	scale := math.Pow(10, 1-math.Floor(math.Log10(math.Abs(v))))
	return math.Round(v*scale) / scale
}

func formatChance(chance float64) string {
	switch {
	case chance > 0.99:
		return "over 99%"
	case chance < 0.01:
		return "under 1%"
	}
	return fmt.Sprintf("%.0f%%", 100*chance)
}
