package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func TestFormulasAgreeWithGonum(t *testing.T) {
	t.Parallel()
	agree := func(name string, got, want, within float64) {
		t.Helper()
		if !(math.Abs(got-want) <= within*math.Abs(want)+1e-15) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	normals := func(n int, mean float64) (values []float64) {
		for range n {
			values = append(values, mean+random.NormFloat64())
		}
		return values
	}
	for range 300 {
		z, p, n := 4*random.NormFloat64(), random.Float64(), 2+random.IntN(2000)
		agree("normal CDF", normalCDF(z), distuv.UnitNormal.CDF(z), 0)
		for _, p := range []float64{p, 0.5, 0.975} {
			agree("t quantile", tQuantile(p, n-1), distuv.StudentsT{Sigma: 1, Nu: float64(n - 1)}.Quantile(p), 0)
		}
		for _, k := range []int{0, int(p * float64(n)), n} {
			agree("binomial", binomialExactly(k, n, p), distuv.Binomial{N: float64(n), P: p}.Prob(float64(k)), 1e-10)
		}
		x, y := normals(n, 1e4), normals(n, -3)
		agree("variance", covariance(x, x), stat.Variance(x, nil), 1e-12)
		agree("covariance", covariance(x, y), stat.Covariance(x, y, nil), 1e-12)
		agree("correlation", correlation(x, y), stat.Correlation(x, y, nil), 1e-12)

		size := 1 + random.IntN(12)
		var a mat.Dense
		root, b := mat.NewDense(size, 2*size, normals(2*size*size, 0)), normals(size, 0)
		a.Mul(root, root.T())
		var want mat.VecDense
		if err := want.SolveVec(&a, mat.NewVecDense(size, b)); err != nil {
			t.Fatal(err)
		}
		for i, got := range solve(slices.Clone(a.RawMatrix().Data), b) {
			agree("solution", got, want.AtVec(i), 1e-10)
		}
	}
}
