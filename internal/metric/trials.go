package metric

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/stats"
)

// TrialValue is the chance that a case passes any of K trials (pass@k), or all of them (pass^k).
type TrialValue struct {
	Name string
	K    int
	All  bool
}

// addTrials defines the values that the key trials asks for.
func (b *Built) addTrials() error {
	main := b.Definitions[0]
	switch {
	case len(b.Common.Trials) == 0:
		return nil
	case main.LowerIsBetter || main.AggregateOnly || main.Audit > 0:
		return problem.AtKey("trials", main.Name+" does not give each sample a pass or a fail, so it has no trials",
			"put trials on another metric")
	case b.Type.Graded && b.Common.Min == nil:
		return problem.AtKey("trials", main.Name+" gives a grade, and trials needs a pass or a fail",
			"add the lowest value that passes, as in min: 0.8")
	}
	ks := slices.Compact(slices.Sorted(slices.Values(b.Common.Trials)))
	for _, kind := range []string{"all", "any"} {
		for _, k := range ks {
			value := TrialValue{Name: fmt.Sprintf("%s_%s_of_%d", main.Name, kind, k), K: k, All: kind == "all"}
			b.trials = append(b.trials, value)
			b.Definitions = append(b.Definitions, eval.Definition{
				Name: value.Name, Max: 1, AggregateOnly: true, Judge: main.Judge, Trust: main.Trust,
				Fingerprint: eval.Fingerprint(main.Fingerprint, kind, k, b.Threshold()),
			})
		}
	}
	return nil
}

// RepeatsNeeded returns the fewest repeats of each case that the named value needs, or 0 if any number will do.
func (b *Built) RepeatsNeeded(value string) int {
	if i := slices.IndexFunc(b.trials, func(v TrialValue) bool { return v.Name == value }); i >= 0 {
		return b.trials[i].K
	}
	if repeater, ok := b.Metric.(Repeater); ok {
		return repeater.RepeatsNeeded(value)
	}
	return 0
}

// MostTrials returns the largest number that the key trials lists, or 0.
func (b *Built) MostTrials() int {
	if len(b.trials) == 0 {
		return 0
	}
	return b.trials[len(b.trials)-1].K
}

// CheckTrials refuses a run that has fewer repeats of each case than the key trials asks for.
func (b *Built) CheckTrials(repeats int) error {
	k := b.MostTrials()
	if k <= max(repeats, 1) {
		return nil
	}
	return problem.At(b.Position,
		fmt.Sprintf("trials of %s needs %d repeats of each case, and this run has %d", b.Name(), k, max(repeats, 1)),
		fmt.Sprintf(`pass --repeats %d, or lower trials; for recorded outputs, give each id %d rows, each with its own "draw"`, k, k))
}

// NewTrialAggregate starts the means of these values over cases, so more trials never count as more cases. main names the score
// that each sample is judged by, and passes is asked only about scores that have a value.
func NewTrialAggregate(main string, values []TrialValue, passes func(eval.Score) bool) Aggregate {
	return &trialAggregate{main: main, values: values, passes: passes, totals: make([]trialTotal, len(values))}
}

type trialAggregate struct {
	main    string
	values  []TrialValue
	passes  func(eval.Score) bool
	totals  []trialTotal // one for each of values
	repeats int
}

type trialTotal struct {
	mean   stats.Mean
	counts eval.Statistic
}

// Add leaves a case out of a mean if it has fewer than K samples with a score. Those samples count as errored if errors caused that,
// and otherwise as skipped. An error never counts as a failed trial.
func (a *trialAggregate) Add(_ *eval.Case, results []eval.Result) {
	a.repeats = max(a.repeats, len(results))
	count, passed := map[eval.Status]int{}, 0
	for i := range results {
		score := results[i].Score(a.main)
		if count[score.Status]++; score.Status.HasValue() && a.passes(score) {
			passed++
		}
	}
	n := count[eval.Scored] + count[eval.FailedRequired]
	errored := len(results) - n - count[eval.Skipped] // A sample whose target failed has no status.
	for i, v := range a.values {
		t := &a.totals[i]
		t.counts.Skipped += count[eval.Skipped]
		t.counts.Errored += errored
		switch chance, ok := v.chance(n, passed); {
		case ok:
			t.mean.AddAverage(chance, true) // It is a mean of pass-or-fail outcomes, one for each subset of K samples.
			t.counts.Scored += count[eval.Scored]
			t.counts.FailedRequired += count[eval.FailedRequired]
		case n+errored >= v.K:
			t.counts.Errored += n
		default:
			t.counts.Skipped += n
		}
	}
}

func (v TrialValue) chance(n, passed int) (float64, bool) {
	if !v.All {
		return stats.PassAtK(n, passed, v.K)
	}
	anyFails, ok := stats.PassAtK(n, n-passed, v.K)
	return 1 - anyFails, ok
}

// Finish reports each value that the repeats allow.
func (a *trialAggregate) Finish(summary *eval.Summary) {
	for i, v := range a.values {
		if v.K > a.repeats {
			continue
		}
		t := a.totals[i]
		if value, ok := t.mean.Value(); ok {
			summary.Metrics[v.Name] = value
		}
		if interval, ok := t.mean.Interval(stats.Unit()); ok {
			t.counts.Low, t.counts.High = &interval.Low, &interval.High
		}
		summary.Statistics[v.Name] = t.counts
	}
}
