package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// winRateResults is a pairwise judge's verdicts on a rule's cases.
type winRateResults struct {
	scores  []float64
	lost    []string
	errored []string
	flips   int
}

func firstWithOutput(samples []sample) *sample {
	if i := slices.IndexFunc(samples, func(s sample) bool { return !s.failed }); i >= 0 {
		return &samples[i]
	}
	return nil
}

// judgePairs has the judge compare each case's first output in the two runs. Equal outputs tie with no call.
func (d *decision) judgePairs(ctx context.Context, pairs []*pair) (found winRateResults, err error) {
	var changed []*pair
	for _, p := range pairs {
		switch old, now := firstWithOutput(p.baseline), firstWithOutput(p.current); {
		case old == nil || now == nil:
			found.errored = append(found.errored, p.id)
		case sameOutput(*old, *now):
			found.scores = append(found.scores, 0.5)
		default:
			changed = append(changed, p)
		}
	}
	for chunk := range slices.Chunk(changed, rescoreChunk) {
		if found, err = d.judgeChanged(ctx, chunk, found); err != nil {
			break
		}
	}
	return found, err
}

// firstOutputs returns the first result that has an output, for each of the cases in one run.
func (d *decision) firstOutputs(ctx context.Context, run *side, pairs []*pair) ([]eval.Result, error) {
	cases, results, index := d.storedCases(run, pairs), make([]eval.Result, len(pairs)), map[*sample]int{}
	for i, c := range cases {
		index[firstWithOutput(c.samples)] = i
	}
	err := run.fetch(ctx, cases, func(_ *storedCase, s *sample, r *eval.Result) {
		if i, first := index[s]; first {
			results[i] = *r
		}
	})
	return results, err
}

// judgeChanged adds to found the verdicts on some cases whose outputs differ.
func (d *decision) judgeChanged(ctx context.Context, pairs []*pair, found winRateResults) (winRateResults, error) {
	before, errBefore := d.firstOutputs(ctx, d.was, pairs)
	after, err := d.firstOutputs(ctx, d.now, pairs)
	if err = cmp.Or(errBefore, err); err != nil {
		return found, err
	}
	d.progress("%s: comparing %s with the baseline's", eval.WinRate, eval.Count(len(after), "output"))
	verdicts, err := d.JudgePairs(ctx, before, after)
	if err == nil && len(verdicts) != len(after) {
		err = fmt.Errorf("asked for %s and got %d", eval.Count(len(after), "pairwise verdict"), len(verdicts))
	}
	if err != nil {
		return found, err
	}
	for i, v := range verdicts {
		if v.Errored {
			found.errored = append(found.errored, after[i].CaseID)
			continue
		}
		found.scores = append(found.scores, v.Score)
		if v.Score < 0.5 {
			found.lost = append(found.lost, after[i].CaseID)
		}
		if v.Flip {
			found.flips++
		}
	}
	return found, nil
}

// checkWinRate fails a change whose win rate is significantly below the rule's min.
func (d *decision) checkWinRate(ctx context.Context, c *check) error {
	pairs := withTag(d.shared, c.Tag)
	switch {
	case d.Current.Setup.NoJudge:
		d.skip(c, "it needs a judge, and this run has --no-judge")
	case len(pairs) == 0:
		d.skip(c, "there are no baseline outputs to compare with")
	case d.JudgePairs == nil:
		d.skip(c, "it needs calls to a judge, which only `assay run --baseline` makes")
	}
	if c.Verdict == Skipped {
		c.method = notCompared
		return nil
	}
	found, err := d.judgePairs(ctx, pairs)
	if err != nil {
		return err
	}
	if len(found.errored) > 0 {
		d.warn("%s leaves out %s that errored: %s.", c.name(), eval.Count(len(found.errored), "case"), listNames(found.errored))
	}
	if found.flips > 0 {
		d.warn("%s: in %s the judge changed its verdict when the outputs were swapped. These count as ties.",
			c.name(), eval.Count(found.flips, "case"))
	}
	if len(found.scores) > 0 {
		d.decideWinRate(c, found)
	}
	if c.Verdict != Fail && 10*len(found.errored) > len(pairs) {
		c.setVerdict(Inconclusive, "%d of %s could not be judged.", len(found.errored), eval.Count(len(pairs), "case"))
	}
	return nil
}

func (d *decision) decideWinRate(c *check, found winRateResults) {
	rate, minimum := stats.Average(found.scores), *c.Rule.Min
	in, _ := stats.Wilson(rate, len(found.scores))
	// The baseline ties with itself, which makes its rate a half.
	c.BaselineValue, c.CurrentValue, c.CurrentInterval = new(0.5), &rate, intervalEnds(in, true)
	c.Low, c.High = new(in.Low-0.5), new(in.High-0.5)
	c.Compared, c.improved = len(found.scores), in.Low > 0.5
	significant := in.High < minimum
	if minimum == 0.5 {
		// At a half there is an exact test. Unlike the interval, it loses no power to ties.
		c.P = new(stats.WinRateTest(found.scores))
		significant = *c.P < noRetryAlpha
	}
	below := fmt.Sprintf("The win rate of %s is below the minimum of %s", formatNumber(rate), formatNumber(minimum))
	switch {
	case rate >= minimum-tolerance:
		c.setVerdict(Pass, "The win rate of %s is at least the minimum of %s.", formatNumber(rate), formatNumber(minimum))
	case significant:
		c.setVerdict(Fail, "%s, by too much to be chance.", below)
	case !d.confirmEnabled():
		c.setVerdict(Fail, "%s; %s.", below, confirmOff)
	default:
		c.setVerdict(Pass, "%s, but that could be chance.", below)
		d.warn("%s: %s", c.name(), c.Reason)
	}
	if c.Verdict == Fail {
		c.Cases = append(c.Cases, found.lost...)
	}
}
