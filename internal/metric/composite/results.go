package composite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/text"
)

// checkResults collects the results of a sample's checks.
type checkResults struct {
	// Each list holds reasons.
	failed, errored, skipped []string
	judge, raw               string
	sum, weights             float64
	ofTurns                  []eval.TurnCheck
}

// runChecks runs either the checks that need a judge or those that do not. It continues after a pending reply, so that all the
// requests join one batch.
func (r *checkResults) runChecks(ctx context.Context, all []check, judged bool, in *metric.Input) (pending error) {
	for _, c := range all {
		if c.needs.Judge != judged {
			continue
		}
		own, played := c.input(in)
		if !played {
			r.add(c, unplayedTurn(in.Sample))
			continue
		}
		scores, err := c.Score(ctx, own)
		switch {
		case errors.Is(err, llm.ErrPending):
			pending = err
		case err != nil:
			return err
		default:
			r.add(c, c.withTraceStep(scores[0], in.Trace))
		}
	}
	return pending
}

func (r *checkResults) add(c check, score eval.Score) {
	r.judge, r.raw = cmp.Or(r.judge, score.Judge), cmp.Or(r.raw, score.Raw)
	reason := score.Reason
	if main := c.Definitions[0]; score.Status.HasValue() {
		r.sum, r.weights = r.sum+c.weight*main.Normalize(score.Value), r.weights+c.weight
		if graded := main.Max != 1 || score.Value != 0 || reason == ""; graded && !c.Common.Not {
			reason = strings.TrimSuffix(fmt.Sprintf("%.3g is below %g: %s", score.Value, c.Threshold(), reason), ": ")
		}
	}
	if c.turn > 0 {
		checked := eval.TurnCheck{Turn: c.turn, Name: c.Name(), Status: score.Status, Passed: score.Status.HasValue() && c.Passes(score)}
		if !checked.Passed {
			checked.Reason = reason
		}
		r.ofTurns = append(r.ofTurns, checked)
	}
	if reason = c.Name() + ": " + reason; c.turn > 0 {
		reason = fmt.Sprintf("turn %d: %s", c.turn, reason)
	}
	switch {
	case score.Status == eval.Errored:
		r.errored = append(r.errored, reason)
	case score.Status == eval.Skipped:
		r.skipped = append(r.skipped, reason)
	case !c.Passes(score) && c.weight > 0:
		r.failed = append(r.failed, reason)
	}
}

// score combines the results. A failed check decides the score even if another had an error, since the outcome is then
// certain. An error never counts as a pass or a fail, even with not: true.
func (r *checkResults) score(atLeast *float64) eval.Score {
	score := metric.Pass()
	switch mean := r.sum / cmp.Or(r.weights, 1); {
	case atLeast == nil && len(r.failed) > 0:
		score = metric.Fail(joinReasons(slices.Concat(r.failed, r.errored)))
	case len(r.errored) > 0:
		score.Note = eval.Note{Status: eval.Errored, Reason: joinReasons(r.errored), Raw: r.raw}
	case len(r.skipped) > 0 && r.weights == 0:
		score.Note = eval.Note{Status: eval.Skipped, Reason: joinReasons(r.skipped)}
	case atLeast != nil && mean < *atLeast-1e-9:
		score = metric.Fail(joinReasons(append([]string{fmt.Sprintf("the checks average %.3g, below %g", mean, *atLeast)}, r.failed...)))
	}
	if score.Judge = r.judge; r.ofTurns != nil {
		score.Details = &eval.Details{TurnChecks: r.ofTurns}
	}
	return score
}

func joinReasons(reasons []string) string { return text.JoinFirst(reasons, 5) }
