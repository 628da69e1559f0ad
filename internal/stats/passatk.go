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
