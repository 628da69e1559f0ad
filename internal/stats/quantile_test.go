package stats

import "testing"

func TestAQuantileLiesInsideItsInterval(t *testing.T) {
	for n := 1; n <= 30; n++ {
		for _, q := range []float64{0.01, 0.5, 0.95, 0.99} {
			values := series(n, 1, 0)
			estimate, _ := Quantile(values, q)
			if in, _ := QuantileInterval(values, q); estimate < in.Low || estimate > in.High {
				t.Errorf("quantile %g of %d values is %g, outside %v", q, n, estimate, in)
			}
		}
	}
}
