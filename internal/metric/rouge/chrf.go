package rouge

import (
	"fmt"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/text"
)

// Popović's settings: n-grams of up to six characters, with recall weighted twice.
const (
	chrfOrder = 6
	chrfBeta  = 2
)

type chrfOptions struct {
	text.Reference
	IgnoreCase bool `json:"ignore_case,omitzero" doc:"If true, letter case is ignored. Default: false."`
}

func newChrF(o chrfOptions, _ metric.Env) (metric.Metric, error) {
	return &metric.Stateless{Name: "chrf", Settings: o, Fields: o.Fields(), Grade: func(in *metric.Input) (eval.Score, error) {
		var best eval.Score
		got := characters(normalize(in.Text, o.IgnoreCase))
		for i, answer := range o.Answers(in.Case) {
			if score := chrF(characters(normalize(answer, o.IgnoreCase)), got); i == 0 || score.Value > best.Value {
				best = score
			}
		}
		return best, nil
	}}, nil
}

func chrF(want, got sequence) eval.Score {
	var precision, recall float64
	orders := min(chrfOrder, want.len(), got.len())
	for n := 1; n <= orders; n++ {
		shared := float64(got.countShared(n, want.ngrams(n)))
		precision += shared / float64(got.len()-n+1)
		recall += shared / float64(want.len()-n+1)
	}
	if precision == 0 {
		return metric.Fail("shares no character with the expected text")
	}
	precision, recall = precision/float64(orders), recall/float64(orders)
	value := (1 + chrfBeta*chrfBeta) * precision * recall / (chrfBeta*chrfBeta*precision + recall)
	if value >= reasonThreshold {
		return eval.Score{Value: value}
	}
	return metric.Partial(value, fmt.Sprintf("character precision %.2f, recall %.2f", precision, recall))
}
