package stats

import (
	"cmp"
	"math"
	"slices"
)

// Resamples is the number of resamples behind a bootstrap interval.
const Resamples = 2000

// Kappa returns Cohen's kappa of two raters' scores, paired by index. It is
// undefined when both give one and the same score throughout, and is low
// whenever one score dominates, however good the raters.
func Kappa(human, judge []float64) (float64, bool) {
	n := float64(len(human))
	counts := make(map[float64]float64)
	for _, y := range human {
		counts[y]++
	}
	agreed, byChance := 0.0, 0.0
	for i, f := range judge {
		byChance += counts[f]
		if f == human[i] {
			agreed++
		}
	}
	if byChance == n*n {
		return 0, false
	}
	return 1 - n*(n-agreed)/(n*n-byChance), true
}

// QuadraticKappa returns kappa with disagreements weighted by their squared
// distance on the scale, so a score that neither rater used still counts as a step.
func QuadraticKappa(human, judge []float64) (float64, bool) {
	if len(human) == 0 || isConstant(human) && isConstant(judge) && human[0] == judge[0] {
		return 0, false
	}
	meanY, meanF := Average(human), Average(judge)
	observed, expected := 0.0, 0.0
	for i, y := range human {
		f := judge[i]
		observed += (y - f) * (y - f)
		expected += (y-meanY)*(y-meanY) + (f-meanF)*(f-meanF) + (meanY-meanF)*(meanY-meanF)
	}
	return 1 - observed/expected, true
}

// Bootstrap returns the percentile interval of a statistic of paired scores, such as Kappa, over resampled cases.
// It leaves out resamples where the statistic is undefined. On 50 cases it covers a little under 95%.
func Bootstrap(human, judge []float64, statistic func(human, judge []float64) (float64, bool), seed uint64) (Interval, bool) {
	if len(human) < 2 {
		return Interval{}, false
	}
	random := newRand(seed)
	y, f := make([]float64, len(human)), make([]float64, len(human))
	values := make([]float64, 0, Resamples)
	for range Resamples {
		for i := range y {
			j := random.IntN(len(y))
			y[i], f[i] = human[j], judge[j]
		}
		if v, defined := statistic(y, f); defined {
			values = append(values, v)
		}
	}
	return percentileInterval(values)
}

// percentileInterval sorts values and returns their middle 95%.
func percentileInterval(values []float64) (Interval, bool) {
	slices.Sort(values)
	low, ok := Quantile(values, 0.025)
	high, _ := Quantile(values, 0.975)
	return Interval{low, high}, ok
}

// Spearman returns the correlation of mid-ranks. It is undefined for constant input.
func Spearman(x, y []float64) (float64, bool) {
	if isConstant(x) || isConstant(y) {
		return 0, false
	}
	return Unit().Differences().clip(correlation(midRanks(x), midRanks(y))), true
}

func midRanks(values []float64) []float64 {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	ranks := make([]float64, len(values))
	for start, end := 0, 0; start < len(order); start = end {
		for end < len(order) && values[order[end]] == values[order[start]] {
			end++
		}
		for _, i := range order[start:end] {
			ranks[i] = float64(start+end+1) / 2
		}
	}
	return ranks
}

// Kendall returns tau-b, which allows for ties. It is undefined for constant input.
func Kendall(x, y []float64) (float64, bool) {
	if isConstant(x) || isConstant(y) {
		return 0, false
	}
	// Scores repeat, so comparing distinct pairs of scores is far quicker than comparing cases.
	counts := map[[2]float64]int{}
	var cells [][2]float64
	for i := range x {
		cell := [2]float64{x[i], y[i]}
		if counts[cell]++; counts[cell] == 1 {
			cells = append(cells, cell)
		}
	}
	sizes := make([]float64, len(cells))
	var net, apartX, apartY float64
	for i, a := range cells {
		sizes[i] = float64(counts[a])
		for j, b := range cells[:i] {
			dx, dy := float64(cmp.Compare(a[0], b[0])), float64(cmp.Compare(a[1], b[1]))
			pairs := sizes[i] * sizes[j]
			net += pairs * dx * dy
			apartX += pairs * dx * dx
			apartY += pairs * dy * dy
		}
	}
	return net / math.Sqrt(apartX*apartY), true
}

func isConstant(values []float64) bool {
	return len(values) == 0 || slices.Min(values) == slices.Max(values)
}
