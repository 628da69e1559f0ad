package stats

// MeanOfSums returns the accumulator of n cases known only by the sum of their
// values and of their squares, as a database gives them. It loses precision
// when the spread is tiny beside the mean, and then takes the cases as equal.
func MeanOfSums(n int, sum, sumOfSquares float64, passFail bool) Mean {
	if n == 0 {
		return Mean{}
	}
	m := Mean{n: n, sum: sum, runningMean: sum / float64(n), graded: !passFail}
	if squares := sumOfSquares - sum*m.runningMean; squares > 1e-10*sumOfSquares {
		m.squaredDeviations = squares
	}
	return m
}
