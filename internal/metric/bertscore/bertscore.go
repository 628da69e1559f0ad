package bertscore

import (
	"cmp"

	"github.com/assay/assay/internal/encoder/kernel"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/text"
)

type bertScoreOptions struct {
	text.Reference
	Model       string `json:"model,omitempty" doc:"The model's name on the Hugging Face hub, or its folder. Default: google-bert/bert-base-multilingual-cased."`                                       //nolint:lll
	Layer       *int   `json:"layer,omitempty" min:"0" doc:"The number of the layer whose vectors are compared. Default: the bert-score package's choice for the model, or else the last layer."`       //nolint:lll
	IDF         bool   `json:"idf,omitzero" doc:"If true, each token is weighted by how rare it is among the dataset's expected answers. Default: false."`                                              //nolint:lll
	PrefixSpace bool   `json:"prefix_space" doc:"If true, a RoBERTa model reads the first word as if a space came before it. Set it to false to match bert-score under transformers 5. Default: true."` //nolint:lll
}

func newBERTScore(o bertScoreOptions, env metric.Env) (metric.Metric, error) {
	source, err := findSource(o.Model, env)
	if err != nil {
		return nil, err
	}
	settings := embedSettings{Layer: *cmp.Or(o.Layer, new(cmp.Or(source.defaultLayer, -1))), PrefixSpace: o.PrefixSpace}
	m := &localScorer{
		name: env.Name("bertscore"), reference: o.Reference, embedder: sharedEmbedder(source, settings),
		values: metric.UnitValues([]any{source.identity, settings, o.IDF, o.Value}, "bertscore", "bertscore_precision", "bertscore_recall"),
	}
	if o.IDF {
		return newIDFScorer(m), nil
	}
	m.compare = func(output, reference *embedding) []float64 {
		tokenizer := m.embedder.model.Tokenizer
		return greedyMatch(m.embedder.model.Kernels, output, reference, func(id int32) float64 {
			if id == tokenizer.First || id == tokenizer.Last {
				return 0
			}
			return 1
		})
	}
	return m, nil
}

// greedyMatch pairs each token with the nearest token of the other text, and returns F, precision and recall. The special tokens,
// [CLS] and [SEP], have no weight, but can be another token's nearest.
func greedyMatch(kernels *kernel.Set, output, reference *embedding, weight func(id int32) float64) []float64 {
	var columns kernel.Weights
	var cosines kernel.Matrix
	kernels.PackTransposed(&columns, reference.vectors, nil)
	kernel.Multiply(&cosines, output.vectors, &columns)
	// The best cosine is never below 0, as in the bert-score package, whose padding has the cosine 0.
	forOutput, forReference := make([]float32, cosines.Rows), make([]float32, cosines.Columns)
	for i := range forOutput {
		for j, cosine := range cosines.Row(i) {
			forOutput[i], forReference[j] = max(forOutput[i], cosine), max(forReference[j], cosine)
		}
	}
	mean := func(ids []int32, nearest []float32) float64 {
		var sum, total float64
		for i, id := range ids {
			w := weight(id)
			sum, total = sum+w*float64(nearest[i]), total+w
		}
		return sum / total
	}
	precision, recall := mean(output.ids, forOutput), mean(reference.ids, forReference)
	if precision+recall == 0 {
		return []float64{0, 0, 0}
	}
	return []float64{2 * precision * recall / (precision + recall), precision, recall}
}
