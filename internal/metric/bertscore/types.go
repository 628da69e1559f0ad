// Package bertscore compares an output with its references by their embeddings:
// token by token (BERTScore, Zhang et al., 2020), or as whole sentences.
//
// Models run in this process. Nothing is downloaded or loaded before the
// preflight or the first sample.
package bertscore

import "github.com/assay/assay/internal/metric"

// The default models both cover Korean, Japanese and Chinese.
const (
	defaultTokenModel    = "google-bert/bert-base-multilingual-cased"
	defaultSentenceModel = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)

// Types lists the metrics of this family.
func Types() []metric.Type {
	return []metric.Type{
		metric.Graded(metric.Define("bertscore", "Measures how close the output's tokens are in meaning to the "+
			"expected answer's, from 0 to 1.",
			bertScoreOptions{Model: defaultTokenModel, PrefixSpace: true}, newBERTScore)),
		metric.Graded(metric.Define("similarity", "Measures the cosine of the embeddings of the output and the "+
			"expected answer, from -1 to 1.",
			similarityOptions{Model: defaultSentenceModel}, newSimilarity)),
	}
}
