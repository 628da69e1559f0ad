package bertscore

import (
	"cmp"
	"context"
	"io"

	"github.com/assay/assay/internal/metric"
)

// EmbedSentences returns a vector of unit length for each text, from a local model as similarity names it. The default is that of
// similarity too. Lines about a download go to progress, and done is told how many texts are finished.
func EmbedSentences(ctx context.Context, model string, texts []string, progress io.Writer, done func(int)) ([][]float32, error) {
	source, err := findSource(cmp.Or(model, defaultSentenceModel), metric.Env{Progress: progress})
	if err != nil {
		return nil, err
	}
	e := sharedEmbedder(source, embedSettings{Sentences: true})
	if err := e.load(ctx); err != nil {
		return nil, err
	}
	const batchSize = 128
	vectors := make([][]float32, 0, len(texts))
	for start := 0; start < len(texts); start += batchSize {
		var batch []*embedding
		for _, text := range texts[start:min(start+batchSize, len(texts))] {
			batch = append(batch, e.tokenize(normalize(text)))
		}
		if err := e.encode(ctx, batch); err != nil {
			return nil, err
		}
		for _, embedded := range batch {
			vectors = append(vectors, embedded.vectors.Row(0))
		}
		done(len(vectors))
	}
	return vectors, nil
}
