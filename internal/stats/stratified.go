package stats

import "math"

// Stratum is a group of cases, of which a random part was judged.
type Stratum struct {
	Size   int  // all its cases, judged or not
	Judged Mean // the scores of those that were
}

// StratifiedValue returns the mean over all cases, each stratum standing for its
// size. It is undefined when a stratum that has cases has no score.
func StratifiedValue(strata []Stratum) (float64, bool) {
	sum, total := 0.0, 0
	for _, s := range strata {
		mean, ok := s.Judged.Value()
		if !ok && s.Size > 0 {
			return 0, false
		}
		sum += float64(s.Size) * mean
		total += s.Size
	}
	if total == 0 {
		return 0, false
	}
	return sum / float64(total), true
}

// StratifiedMean returns StratifiedValue with its interval (Horvitz–Thompson),
// treating the dataset as a sample. Empty strata are ignored; each other needs
// two scores, unless it is a single case. The strata must be fixed before judging.
func StratifiedMean(strata []Stratum, scale Scale) (Estimate, bool) {
	value, ok := StratifiedValue(strata)
	total, binary := 0.0, scale == Unit()
	for _, s := range strata {
		total += float64(s.Size)
		binary = binary && s.Judged.PassFail()
	}
	variance, fewest := 0.0, math.MaxInt
	for _, s := range strata {
		if s.Size == 0 {
			continue
		}
		share, n := float64(s.Size)/total, float64(s.Judged.N())
		mean, _ := s.Judged.Value()
		variance += share * (mean - value) * (mean - value) / total
		if s.Size == 1 {
			continue
		}
		spread, defined := s.Judged.Variance()
		if binary {
			// A small audit often finds no failure, which is no proof that there is none.
			p := (mean*n + 2) / (n + 4)
			spread = p * (1 - p)
		}
		ok = ok && defined
		variance += share * share * spread / n
		fewest = min(fewest, s.Judged.N())
	}
	if !ok || fewest == math.MaxInt {
		return Estimate{}, false
	}
	if variance < 1e-24 {
		return scale.estimate(value, scale.zeroVarianceHalfWidth(fewest)), scale.Bounded()
	}
	return scale.estimate(value, tQuantile(0.975, fewest-1)*math.Sqrt(variance)), true
}
