package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// assay links only gonum's mathext package. The stat, distuv and mat packages bring
// BLAS and LAPACK, which are slow to compile, for the few formulas below. The
// tests compare each formula with theirs.

func normalCDF(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }

// tQuantile inverts Student's t distribution through the beta distribution of df/(df + t²).
func tQuantile(p float64, df int) float64 {
	nu, bothTails := float64(df), 2*min(p, 1-p)
	x := mathext.InvRegIncBeta(nu/2, 0.5, bothTails)
	return math.Copysign(math.Sqrt(nu*(1-x)/x), p-0.5)
}

// binomialExactly returns P(Bin(n, p) = k), for k from 0 to n and p between 0 and 1.
func binomialExactly(k, n int, p float64) float64 {
	hits, misses := float64(k), float64(n-k)
	logChoose := -math.Log(float64(n+1)) - mathext.Lbeta(hits+1, misses+1)
	return math.Exp(logChoose + hits*math.Log(p) + misses*math.Log1p(-p))
}

// covariance needs two pairs or more. That of a list with itself is its variance.
func covariance(x, y []float64) float64 {
	meanX, meanY, sum := Average(x), Average(y), 0.0
	for i := range x {
		sum += (x[i] - meanX) * (y[i] - meanY)
	}
	return sum / float64(len(x)-1)
}

func correlation(x, y []float64) float64 {
	return covariance(x, y) / math.Sqrt(covariance(x, x)*covariance(y, y))
}

// solve returns the x for which a·x = b, by Gaussian elimination, and overwrites both arguments.
// The matrix a is stored row by row. It must be symmetric and positive definite, which makes pivoting needless.
func solve(a, b []float64) []float64 {
	n := len(b)
	for pivot := range n {
		for row := pivot + 1; row < n; row++ {
			factor := a[row*n+pivot] / a[pivot*n+pivot]
			for column := pivot; column < n; column++ {
				a[row*n+column] -= factor * a[pivot*n+column]
			}
			b[row] -= factor * b[pivot]
		}
	}
	for row := n - 1; row >= 0; row-- {
		for column := row + 1; column < n; column++ {
			b[row] -= a[row*n+column] * b[column]
		}
		b[row] /= a[row*n+row]
	}
	return b
}
