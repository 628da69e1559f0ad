// Package rouge scores an output by the runs of words or characters that it
// shares with an expected text: ROUGE, BLEU and chrF. Each equals its reference
// implementation (rouge-score, sacrebleu). None of them sees meaning: a negated
// sentence still scores high.
package rouge

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type {
	return []metric.Type{
		metric.Define("rouge", "ROUGE-L, -1, -2 and -Lsum against the expected text.", options{}, newRouge),
		metric.Define("bleu", "Sentence BLEU against the expected texts, from 0 to 1.", bleuOptions{}, newBLEU),
		metric.Define("chrf", "Character n-gram F-score against the expected text, from 0 to 1.", chrfOptions{}, newChrF),
	}
}
