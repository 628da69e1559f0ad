package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

// random returns a matrix of normal values whose padding is NaN, so that a
// routine which lets the padding into a result fails its test.
func random(seed uint64, rows, columns int, spread float64) Matrix {
	source := rand.New(rand.NewPCG(seed, 1))
	m := NewMatrix(rows, columns)
	for i := range m.data {
		m.data[i] = float32(math.NaN())
	}
	for i := range rows {
		for j := range columns {
			m.Row(i)[j] = float32(spread * source.NormFloat64())
		}
	}
	return m
}

func eachSet(t *testing.T, test func(t *testing.T, s *Set)) {
	t.Parallel()
	for _, s := range Supported() {
		t.Run(s.Name, func(t *testing.T) { test(t, s) })
	}
}

// near fails unless got is within tolerance of want, relatively so above 1.
func near(t *testing.T, got, want Matrix, tolerance float64) {
	t.Helper()
	for i := range want.Rows {
		for j, w := range want.Row(i) {
			g := got.Row(i)[j]
			if !(math.Abs(float64(g-w)) <= tolerance*max(1, math.Abs(float64(w)))) {
				t.Fatalf("%d×%d: [%d,%d] = %g, want %g", want.Rows, want.Columns, i, j, g, w)
			}
		}
	}
}

func TestArm64UsesNEON(t *testing.T) {
	if got := Best().Name; (got == "neon") != (runtime.GOARCH == "arm64") {
		t.Fatalf("the best set on %s is %s", runtime.GOARCH, got)
	}
}

func TestMultiplyEqualsTheDefinition(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		var w Weights
		var got Matrix
		for _, shape := range [][3]int{
			{1, 1, 1}, {7, 3, 5}, {8, 64, 32}, {13, 67, 33}, {9, 2*blockDepth + 5, 40}, {2*blockRows + 1, 10, 70}, {2, 2, 2},
		} {
			rows, depth, columns := shape[0], shape[1], shape[2]
			a := random(1, rows+2, depth+3, 1).View(2, 3, rows, depth)
			b, bias := random(2, columns, depth, 1/math.Sqrt(float64(depth))), random(3, 1, columns, 1).Row(0)
			plain, biased, transposed := NewMatrix(rows, columns), NewMatrix(rows, columns), NewMatrix(depth, columns)
			for i := range rows {
				for j := range columns {
					sum := 0.0
					for k, v := range b.Row(j) {
						sum += float64(a.Row(i)[k]) * float64(v)
						transposed.Row(k)[j] = v
					}
					plain.Row(i)[j], biased.Row(i)[j] = float32(sum), float32(sum)+bias[j]
				}
			}
			s.PackTransposed(&w, b, bias)
			Multiply(&got, a, &w)
			near(t, got, biased, 1e-5)
			s.Pack(&w, transposed)
			Multiply(&got, a, &w)
			near(t, got, plain, 1e-5)
		}
	})
}

func TestARowDoesNotDependOnItsNeighbours(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		var w Weights
		var all, one Matrix
		a := random(1, 19, 100, 1)
		s.PackTransposed(&w, random(2, 50, 100, 1), nil)
		Multiply(&all, a, &w)
		for i := range a.Rows {
			if Multiply(&one, a.View(i, 0, 1, a.Columns), &w); !slices.Equal(one.Row(0), all.Row(i)) {
				t.Fatalf("row %d differs when it is alone", i)
			}
		}
	})
}

func TestKnownValues(t *testing.T) {
	row := func(values ...float32) Matrix {
		m := NewMatrix(1, len(values))
		copy(m.Row(0), values)
		return m
	}
	eachSet(t, func(t *testing.T, s *Set) {
		m := row(0, 1, -1, 3, 1e30, -1e30)
		s.GELU(m)
		near(t, m, row(0, 0.8413447, -0.1586553, 2.9959503, 1e30, 0), 3e-7)
		m = row(2, 4, 6, -1e30)
		s.Softmax(m, 0.5)
		near(t, m, row(0.09003057, 0.24472847, 0.66524096, 0), 3e-7)
		m = row(0, 1, 2, 3)
		s.AddNorm(m, row(1, 1, 1, 1), Norm{Gain: []float32{1, 1, 1, 2}, Bias: []float32{0, 0, 1, 0}, Epsilon: 1})
		near(t, m, row(-1, -1.0/3, 4.0/3, 2), 3e-7)
	})
}

func TestElementWiseRoutinesEqualThePortableOnes(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		for _, columns := range []int{1, 5, 16, 17, 48, 511, 768} {
			for _, spread := range []float64{0.01, 3, 200} {
				residual := random(2, 3, columns, spread)
				norm := Norm{Gain: random(3, 1, columns, 1).Row(0), Bias: random(4, 1, columns, 1).Row(0), Epsilon: 1e-5}
				for _, routine := range []struct {
					tolerance float64
					run       func(*Set, Matrix)
				}{
					{3e-7, (*Set).GELU},
					{1e-6, func(s *Set, m Matrix) { s.Softmax(m, 0.125) }},
					{3e-6, func(s *Set, m Matrix) { s.AddNorm(m, residual, norm) }},
				} {
					got, want := random(1, 3, columns, spread), random(1, 3, columns, spread)
					routine.run(s, got)
					routine.run(portable(), want)
					near(t, got, want, routine.tolerance)
				}
			}
		}
	})
}

func BenchmarkMultiply(b *testing.B) {
	const rows, depth, columns = 256, 768, 3072
	for _, s := range Supported() {
		b.Run(fmt.Sprintf("%s/%dx%dx%d", s.Name, rows, depth, columns), func(b *testing.B) {
			var w Weights
			var c Matrix
			a := random(1, rows, depth, 1)
			s.PackTransposed(&w, random(2, columns, depth, 1), nil)
			for b.Loop() {
				Multiply(&c, a, &w)
			}
			b.ReportMetric(2*rows*depth*columns*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
		})
	}
}
