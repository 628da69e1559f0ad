package stats

import (
	"math"
	"slices"
)

const (
	// maxGridSteps is the most steps that one score may span; beyond it sampling is cheaper.
	maxGridSteps = 256
	// negligible chances are trimmed from a distribution's ends, which keeps its
	// width near the square root of the number of cases.
	negligible = 1e-20
)

// gridStep returns the largest step of which every value is a multiple.
func gridStep(pooled []pooledCase) (float64, bool) {
	step, largest := 0.0, 0.0
	for _, u := range pooled {
		for _, v := range u.values {
			if v <= tolerance || v == step {
				continue
			}
			largest = max(largest, v)
			for v > tolerance {
				step, v = v, math.Abs(step-v*math.Round(step/v))
			}
			if largest > maxGridSteps*step {
				return 0, false
			}
		}
	}
	return step, step > 0
}

// convolve returns the exact chance that the cases' sum is at most limit steps.
func convolve(pooled []pooledCase, step float64, limit int) float64 {
	var scratch subsetSums
	total := []float64{1} // total[i] is the chance of a sum of offset+i steps
	var buffers [2][]float64
	offset, below := 0, 0.0
	for turn, u := range pooled {
		part := scratch.distribution(u, step)
		next := zeroed(buffers[turn%2], len(total)+len(part)-1)
		buffers[turn%2] = next
		for shift, chance := range part {
			if chance == 0 {
				continue
			}
			into := next[shift:][:len(total)]
			for i, p := range total {
				into[i] += p * chance
			}
		}
		// Sums only grow, so those already past the limit can never count.
		total = next[:min(len(next), limit-offset+1)]
		for len(total) > 0 && total[0] < negligible {
			below += total[0]
			total, offset = total[1:], offset+1
		}
		for len(total) > 0 && total[len(total)-1] < negligible {
			below += total[len(total)-1]
			total = total[:len(total)-1]
		}
		if len(total) == 0 {
			break
		}
	}
	for _, p := range total {
		below += p
	}
	return min(below, 1)
}

// subsetSums holds the table that distribution reuses from one case to the next.
type subsetSums struct{ table []float64 }

// distribution returns the distribution, in steps, of the sum of u.current values taken at random from u.
func (s *subsetSums) distribution(u pooledCase, step float64) []float64 {
	width := u.current*int(math.Round(slices.Max(u.values)/step)) + 1
	s.table = zeroed(s.table, (u.current+1)*width)
	row := func(taken int) []float64 { return s.table[taken*width:][:width] }
	s.table[0] = 1
	for seen, v := range u.values {
		steps, left := int(v/step+0.5), float64(len(u.values)-seen)
		// Each value is taken with the chance that sampling without replacement gives it.
		for taken := min(seen, u.current-1); taken >= 0; taken-- {
			chance := min(float64(u.current-taken)/left, 1)
			from, to := row(taken), row(taken+1)
			for sum, p := range from[:width-steps] {
				to[sum+steps] += p * chance
				from[sum] = p * (1 - chance)
			}
		}
	}
	return row(u.current)
}

func zeroed(buffer []float64, n int) []float64 {
	buffer = slices.Grow(buffer[:0], n)[:n]
	clear(buffer)
	return buffer
}
