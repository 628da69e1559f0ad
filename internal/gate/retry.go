package gate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
)

const (
	// The default budget, in runs of the whole dataset, covers all that one rule may use and leaves some for
	// others. A doubtful case needs as many retries in a small suite, so the budget has a minimum, in calls.
	defaultExtraRuns = 5
	minDefaultBudget = 200
	// After maxRetryErrors errors in a row, a case is not retried again.
	maxRetryErrors = 2
)

// cannotRetryError says why retries cannot decide a rule.
type cannotRetryError string

func (e cannotRetryError) Error() string { return string(e) }

const errRetriesFailed cannotRetryError = "the retries failed or could not be scored"

// whyNoRetries says why no retry is possible at all. It is "" if retries are possible.
func (d *decision) whyNoRetries() cannotRetryError {
	switch {
	case d.Current.Setup.Kind == eval.RecordedTarget:
		return "recorded outputs cannot be retried"
	case d.Retry == nil:
		return "only `assay run --baseline` can retry cases"
	case d.retryBudget == 0:
		return "gate.max_extra_runs allows no retries"
	}
	return ""
}

// nthRetry returns the value of the case's nth retry, counting from 0 and skipping retries that have no value.
// If there is no such retry yet, it returns NaN and says whether another call is worth making.
func (p *pair) nthRetry(n int, read valueFunc) (value float64, shouldRetry bool) {
	failures := 0
	for i := range p.retries {
		v, ok := read(&p.retries[i])
		switch {
		case !ok:
			failures++
		case n == 0:
			return v, false
		default:
			n, failures = n-1, 0
		}
	}
	return math.NaN(), failures < maxRetryErrors
}

// keepsErroring reports whether the case's last retries had no value, so that another is not worth making.
func (p *pair) keepsErroring(read valueFunc) bool {
	_, shouldRetry := p.nthRetry(len(p.retries), read)
	return !shouldRetry
}

// retryValues returns the value of each case's nth retry. It calls the target only for the cases
// that no rule has retried that often. A case whose retries keep erroring gives NaN.
//
// A case's nth retry is the same random variable whichever step first needs it,
// so sharing retries between steps and rules biases none of them.
func (d *decision) retryValues(ctx context.Context, pairs []*pair, n int, read valueFunc, why string) ([]float64, error) {
	values := make([]float64, len(pairs))
	for {
		var missing []*pair
		for i, p := range pairs {
			var shouldRetry bool
			if values[i], shouldRetry = p.nthRetry(n, read); shouldRetry {
				missing = append(missing, p)
			}
		}
		if len(missing) == 0 {
			return values, nil
		}
		if err := d.retry(ctx, missing, why); err != nil {
			return nil, err
		}
	}
}

func (d *decision) retry(ctx context.Context, pairs []*pair, why string) error {
	if d.report.ExtraCalls+len(pairs) > d.retryBudget {
		return cannotRetryError("more retries would exceed the budget of " + eval.Count(d.retryBudget, "call") + " (gate.max_extra_runs)")
	}
	if d.report.ExtraCalls == 0 { // The report counts the retries of all the rounds.
		d.progress("%s: retrying cases, to rule out chance", why)
	}
	values := d.undecidedValues(pairs)
	results, err := d.Retry(ctx, caseIDs(pairs), values)
	if err != nil {
		return err
	}
	if len(results) != len(pairs) {
		return fmt.Errorf("asked for %s and got %d", eval.Count(len(pairs), "retry"), len(results))
	}
	d.report.ExtraCalls += len(pairs)
	for i, p := range pairs {
		s := d.sampler.sample(&results[i])
		if s.failed || slices.ContainsFunc(values, s.errored) {
			d.report.ExtraErrors++
		}
		// Of retries with the same scores, a report would show only the first.
		sameScores := func(other *sample) bool { return slices.EqualFunc(other.marks, s.marks, mark.sameValue) }
		if !anySample(p.retries, sameScores) {
			d.keepWhole(&s, results[i])
		}
		p.retries = append(p.retries, s)
	}
	return nil
}

// keepWhole keeps a result for the report to show, unless so many are kept that they would strain memory.
func (d *decision) keepWhole(s *sample, r eval.Result) {
	const most = 20_000
	if d.keptWhole++; d.keptWhole <= most {
		s.whole = &r
	}
}

// undecidedValues names the values that undecided rules may read from the retries of these cases.
func (d *decision) undecidedValues(pairs []*pair) []string {
	values := []string{}
	for _, c := range d.checks {
		switch {
		case !c.undecided():
		case c.Metric == MustPass:
			for _, def := range d.mustPassValues() {
				values = append(values, def.Name)
			}
		case c.method == byCase && slices.ContainsFunc(pairs, func(p *pair) bool { return p.hasTag(c.Tag) }):
			values = append(values, c.Metric)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func caseIDs(pairs []*pair) []string {
	all := make([]string, len(pairs))
	for i, p := range pairs {
		all[i] = p.id
	}
	return all
}

// mostlyScored reports whether at least 90% of the retries have a value.
func mostlyScored(values []float64) bool {
	missing := 0
	for _, v := range values {
		if math.IsNaN(v) {
			missing++
		}
	}
	return 10*missing <= len(values)
}
