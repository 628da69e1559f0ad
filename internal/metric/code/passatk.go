package code

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/stats"
)

// passAtK is the part of the metric that combines the repeats of a case.
type passAtK struct {
	main     string // the final name of pass_rate
	ks       []int  // ascending
	explicit bool   // the suite named them, so each must be reported
}

func newPassAtK(main string, ks []int) passAtK {
	if ks == nil {
		return passAtK{main: main, ks: []int{1, 2, 3, 4, 5, 10, 20, 50, 100}}
	}
	return passAtK{main: main, ks: slices.Compact(slices.Sorted(slices.Values(ks))), explicit: true}
}

func passAtName(k int) string { return "pass_at_" + strconv.Itoa(k) }

// RepeatsNeeded returns the K of one of this metric's pass_at_K values, and 0 for any other name.
func (p passAtK) RepeatsNeeded(value string) int {
	for _, k := range p.ks {
		if passAtName(k) == value {
			return k
		}
	}
	return 0
}

func (p passAtK) checkRepeats(repeats int) error {
	if !p.explicit || len(p.ks) == 0 || slices.Max(p.ks) <= max(repeats, 1) {
		return nil
	}
	k := slices.Max(p.ks)
	return problem.AtKey("k", fmt.Sprintf("%s needs %d repeats of each case, and this run makes %d", passAtName(k), k, max(repeats, 1)),
		fmt.Sprintf("run with --repeats %d, or lower k", k))
}

// NewAggregate starts the means of pass_at_K over cases.
func (p passAtK) NewAggregate() metric.Aggregate {
	return &passAtKAggregate{passAtK: p, totals: make([]passAtKTotal, len(p.ks))}
}

type passAtKAggregate struct {
	passAtK
	totals  []passAtKTotal // one for each of ks
	repeats int
}

type passAtKTotal struct {
	mean   stats.Mean
	counts eval.Statistic
}

// Add leaves a case out of the mean for K if errors left it with fewer than K samples, and counts those samples as errored.
// An error never counts as a failed test.
func (a *passAtKAggregate) Add(_ *eval.Case, results []eval.Result) {
	a.repeats = max(a.repeats, len(results))
	count := map[eval.Status]int{}
	passes := 0
	for i := range results {
		score := results[i].Score(a.main)
		count[score.Status]++
		if score.Status.HasValue() && score.Value == 1 {
			passes++
		}
	}
	n := count[eval.Scored] + count[eval.FailedRequired]
	for i, k := range a.ks {
		t := &a.totals[i]
		t.counts.Skipped += count[eval.Skipped]
		t.counts.Errored += count[eval.Errored]
		value, ok := stats.PassAtK(n, passes, k)
		if !ok {
			t.counts.Errored += n
			continue
		}
		// The value is a mean of pass-or-fail outcomes, one for each subset of K samples.
		t.mean.AddAverage(value, true)
		t.counts.Scored += count[eval.Scored]
		t.counts.FailedRequired += count[eval.FailedRequired]
	}
}

// Finish reports each K that the repeats allow.
func (a *passAtKAggregate) Finish(summary *eval.Summary) {
	for i, k := range a.ks {
		if k > a.repeats {
			break
		}
		t := a.totals[i]
		if value, ok := t.mean.Value(); ok {
			summary.Metrics[passAtName(k)] = value
		}
		if interval, ok := t.mean.Interval(stats.Unit()); ok {
			t.counts.Low, t.counts.High = &interval.Low, &interval.High
		}
		summary.Statistics[passAtName(k)] = t.counts
	}
}
