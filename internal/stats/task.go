package stats

import (
	"maps"
	"slices"
)

// PassAtK returns the chance that at least one of k draws passes, for a case of
// which passed of n draws did (Chen et al.'s unbiased estimator). It is undefined
// with fewer than k draws.
func PassAtK(n, passed, k int) (float64, bool) {
	if k < 1 || n < k {
		return 0, false
	}
	if n-passed < k {
		return 1, true
	}
	if k == 1 {
		return float64(passed) / float64(n), true
	}
	allFail := 1.0
	for i := range k {
		allFail *= float64(n-passed-i) / float64(n-i)
	}
	return 1 - allFail, true
}

// F1 returns 2TP/(2TP+FP+FN), which is undefined when all three are 0.
func F1(truePositives, falsePositives, falseNegatives int) (float64, bool) {
	total := 2*truePositives + falsePositives + falseNegatives
	if total == 0 {
		return 0, false
	}
	return float64(2*truePositives) / float64(total), true
}

// Classes accumulates a classifier's answers for F1. The zero value is ready to use.
type Classes struct {
	counts map[string]classCounts
}

type classCounts struct{ hit, spurious, missed int }

// Add counts one answer.
func (c *Classes) Add(truth, predicted string) {
	if c.counts == nil {
		c.counts = map[string]classCounts{}
	}
	own := c.counts[truth]
	if truth == predicted {
		own.hit++
	} else {
		own.missed++
		other := c.counts[predicted]
		other.spurious++
		c.counts[predicted] = other
	}
	c.counts[truth] = own
}

// MacroF1 averages F1 over the classes seen in the truth or the predictions.
func (c *Classes) MacroF1() (float64, bool) {
	var mean Mean
	for _, name := range slices.Sorted(maps.Keys(c.counts)) {
		class := c.counts[name]
		f1, _ := F1(class.hit, class.spurious, class.missed)
		mean.Add(f1)
	}
	return mean.Value()
}

// MicroF1 returns F1 over the counts of all classes pooled.
func (c *Classes) MicroF1() (float64, bool) {
	var all classCounts
	for _, class := range c.counts {
		all = classCounts{all.hit + class.hit, all.spurious + class.spurious, all.missed + class.missed}
	}
	return F1(all.hit, all.spurious, all.missed)
}
