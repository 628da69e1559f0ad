package stats

import "math"

// The expansion is more accurate than sampling only if the variance is spread over at least minEdgeworthCases cases.
const minEdgeworthCases = 400

// edgeworth returns the chance of a sum of at most limit from the sum's exact
// mean, variance and skewness. It returns false if a few cases have most of the variance.
func edgeworth(pooled []pooledCase, limit float64) (float64, bool) {
	var mean, variance, squares, third float64
	for _, u := range pooled {
		n, take, centre := float64(len(u.values)), float64(u.current), Average(u.values)
		var m2, m3 float64
		for _, v := range u.values {
			m2 += (v - centre) * (v - centre) / n
			m3 += (v - centre) * (v - centre) * (v - centre) / n
		}
		// The moments of a sum drawn without replacement.
		factor := take * (n - take) / (n - 1)
		mean, variance, squares = mean+take*centre, variance+factor*m2, squares+factor*m2*factor*m2
		if n > 2 {
			third += factor * (n - 2*take) / (n - 2) * m3
		}
	}
	if variance*variance < minEdgeworthCases*squares {
		return 0, false
	}
	// Scores that are nearly on a grid make the sum lumpy. One typical case's
	// deviation is the continuity correction, and errs towards a larger p.
	sd := math.Sqrt(variance)
	z := Scale{-8, 8}.clip((limit + math.Sqrt(squares/variance) - mean) / sd)
	return normalCDF(z - third/(6*sd*variance)*(z*z-1)), true
}
