package code

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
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
	values := make([]metric.TrialValue, len(p.ks))
	for i, k := range p.ks {
		values[i] = metric.TrialValue{Name: passAtName(k), K: k}
	}
	return metric.NewTrialAggregate(p.main, values, func(s eval.Score) bool { return s.Value == 1 })
}
