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

// verdicts collects the results of a sample's checks.
type verdicts struct {
	// Each list holds reasons.
	failed, errored, skipped []string
	judge, raw               string
	sum, weights             float64
}

// gather runs either the checks that need a judge or those that do not. It continues after a pending reply, so that all the
// requests join one batch.
func (v *verdicts) gather(ctx context.Context, all []check, judged bool, in *metric.Input) (pending error) {
	for _, one := range all {
		if one.needs.Judge != judged {
			continue
		}
		scores, err := one.Score(ctx, one.input(in))
		switch {
		case errors.Is(err, llm.ErrPending):
			pending = err
		case err != nil:
			return err
		default:
			v.add(one, scores[0])
		}
	}
	return pending
}

func (v *verdicts) add(one check, score eval.Score) {
	v.judge, v.raw = cmp.Or(v.judge, score.Judge), cmp.Or(v.raw, score.Raw)
	reason := score.Reason
	if main := one.Definitions[0]; score.Status.HasValue() {
		v.sum, v.weights = v.sum+one.weight*main.Goodness(score.Value), v.weights+one.weight
		if graded := main.Max != 1 || score.Value != 0 || reason == ""; graded && !one.Common.Not {
			reason = strings.TrimSuffix(fmt.Sprintf("%.3g is below %g: %s", score.Value, one.Threshold(), reason), ": ")
		}
	}
	reason = one.Name() + ": " + reason
	switch {
	case score.Status == eval.Errored:
		v.errored = append(v.errored, reason)
	case score.Status == eval.Skipped:
		v.skipped = append(v.skipped, reason)
	case !one.Passes(score) && one.weight > 0:
		v.failed = append(v.failed, reason)
	}
}

// score combines the results. A failed check decides the score even if another had an error, since the outcome is then
// certain. An error never counts as a pass or a fail, even with not: true.
func (v *verdicts) score(atLeast *float64) eval.Score {
	score := metric.Pass()
	switch mean := v.sum / cmp.Or(v.weights, 1); {
	case atLeast == nil && len(v.failed) > 0:
		score = metric.Fail(join(slices.Concat(v.failed, v.errored)))
	case len(v.errored) > 0:
		score.Note = eval.Note{Status: eval.Errored, Reason: join(v.errored), Raw: v.raw}
	case len(v.skipped) > 0 && v.weights == 0:
		score.Note = eval.Note{Status: eval.Skipped, Reason: join(v.skipped)}
	case atLeast != nil && mean < *atLeast-1e-9:
		score = metric.Fail(join(append([]string{fmt.Sprintf("the checks average %.3g, below %g", mean, *atLeast)}, v.failed...)))
	}
	score.Judge = v.judge
	return score
}

func join(reasons []string) string { return text.JoinFirst(reasons, 5) }
