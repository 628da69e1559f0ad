package gate_test

import (
	"fmt"
	"testing"
)

// BenchmarkDecide shows how the gate's own work grows with the suite. A limit of 0
// and a slight real drop make it retry as much as it may, on whole and on fractional scores.
func BenchmarkDecide(b *testing.B) {
	for _, cases := range []int{1000, 10_000} {
		random := seeded(1)
		fractional := func(drop float64) fakeTarget {
			return scoring("score", func(int) float64 { return float64(random.IntN(9000))/10007 + 0.01 - drop })
		}
		for name, w := range map[string]fakeSuite{
			"whole":      {before: flakyTarget(random, usualChance), after: flakyTarget(random, usualExcept(cases/100, 0.5))},
			"fractional": {before: fractional(0), after: fractional(0.005)},
		} {
			w.cases, w.gate = cases, rules(maxDrop("score", 0))
			in := w.input()
			b.Run(fmt.Sprintf("%s/%d", name, cases), func(b *testing.B) {
				for b.Loop() {
					decide(b, in)
				}
			})
		}
	}
}
