// Package rouge scores an output by the n-grams of words or characters that it
// shares with an expected text: ROUGE, BLEU and chrF. Each equals its reference
// implementation (rouge-score, sacrebleu). None of them sees meaning: a negated
// sentence still scores high.
package rouge

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type {
	return []metric.Type{
		metric.WithValueTemplate(metric.Graded(metric.Define("rouge",
			"Measures the words shared with the expected answer, as ROUGE-L, -1, -2 and -Lsum from 0 to 1.",
			options{}, newRouge))),
		metric.WithValueTemplate(metric.Graded(metric.Define("bleu",
			"Measures the output's sentence-level BLEU against the expected answers, from 0 to 1.",
			bleuOptions{}, newBLEU))),
		metric.WithValueTemplate(metric.Graded(metric.Define("chrf",
			"Measures the character n-grams that the output shares with the expected answer (chrF), from 0 to 1.",
			chrfOptions{}, newChrF))),
	}
}
