package stats

// PassAtK returns the chance that at least one of k samples passes, given that passed of
// a case's n samples did (Chen et al.'s unbiased estimator). It is undefined
// with fewer than k samples.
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
