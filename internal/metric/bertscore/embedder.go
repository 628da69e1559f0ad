package bertscore

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"weak"

	"github.com/assay/assay/internal/encoder"
	"github.com/assay/assay/internal/encoder/kernel"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/text"
	"github.com/assay/assay/internal/problem"
)

// embedSettings is what decides a text's vectors, apart from the model. Its field names are part of the fingerprint.
type embedSettings struct {
	// Sentences gives one vector for each text, in place of one for each token.
	Sentences bool
	// Layer is the last layer to run; -1 is the model's last.
	Layer int
	// PrefixSpace puts a space before the text, so that a byte-level tokenizer reads the first word like any other.
	PrefixSpace bool
}

// embedding is a text's tokens and their vectors. It does not change once it has its vectors.
type embedding struct {
	ids []int32
	// fullLength counts the tokens before truncation.
	fullLength int
	// vectors have unit length.
	vectors kernel.Matrix
}

// isBlank reports whether the text has only the two special tokens.
func (e *embedding) isBlank() bool { return len(e.ids) == 2 }

// embedder loads a model when it is first needed, and keeps recent texts' vectors.
type embedder struct {
	source modelSource
	embedSettings
	cache embeddingCache

	loadMu  sync.Mutex
	model   *encoder.Model
	pooling encoder.Pooling
}

// embedders lets the metrics of a suite, and of each case's own checks, share a model and its cache. An embedder that no
// metric uses is garbage-collected.
var embedders = struct {
	sync.Mutex
	byKey map[string]weak.Pointer[embedder]
}{byKey: map[string]weak.Pointer[embedder]{}}

func sharedEmbedder(source modelSource, settings embedSettings) *embedder {
	embedders.Lock()
	defer embedders.Unlock()
	key := eval.Fingerprint(source.identity, source.folder, settings)
	e := embedders.byKey[key].Value()
	if e == nil {
		e = &embedder{source: source, embedSettings: settings, cache: embeddingCache{budget: cacheBytes}}
		embedders.byKey[key] = weak.Make(e)
	}
	return e
}

// load makes the model ready. After a failure, the next call tries again.
func (e *embedder) load(ctx context.Context) error {
	e.loadMu.Lock()
	defer e.loadMu.Unlock()
	if e.model != nil {
		return nil
	}
	config, err := e.readConfig(ctx)
	if err == nil {
		e.model, err = encoder.Load(ctx, e.source.files, config, kernel.Best())
	}
	if err != nil {
		return cmp.Or(ctx.Err(), e.source.loadError(err))
	}
	return nil
}

func (e *embedder) readConfig(ctx context.Context) (encoder.Config, error) {
	config, err := encoder.ReadConfig(ctx, e.source.files)
	switch {
	case err != nil:
	case e.Sentences:
		e.pooling, err = encoder.ReadPooling(ctx, e.source.files, &config)
	case e.Layer > config.Layers:
		err = problem.AtKey("layer",
			fmt.Sprintf("the model %s has %d layers, so there is no layer %d", e.source.name, config.Layers, e.Layer),
			fmt.Sprintf("set layer to a number from 0 to %d", config.Layers))
	case e.Layer >= 0:
		config.Layers = e.Layer
	}
	return config, err
}

// normalize returns a text as it is embedded: in NFC, with no space around it.
func normalize(s string) string { return strings.TrimFunc(text.NFC(s), text.IsSpace) }

// tokenize returns the embedding of a normalized text, still without its vectors.
func (e *embedder) tokenize(s string) *embedding {
	if e.pooling.Lowercase {
		s = strings.ToLower(s)
	}
	if e.PrefixSpace && e.model.Tokenizer.ByteLevel && s != "" {
		s = " " + s
	}
	ids, length := e.model.Tokenizer.Encode(s, e.model.MaxTokens)
	return &embedding{ids: ids, fullLength: length}
}

// encode computes the vectors of texts.
func (e *embedder) encode(ctx context.Context, texts []*embedding) error {
	ids := make([][]int32, len(texts))
	for i, t := range texts {
		ids[i] = t.ids
	}
	return e.model.Encode(ctx, ids, func(i int, states kernel.Matrix) {
		vectors := &texts[i].vectors
		if e.Sentences {
			*vectors = e.pooling.Pool(states)
		} else {
			vectors.Reshape(states.Rows, states.Columns)
			vectors.CopyFrom(states)
		}
		for row := range vectors.Rows {
			vector := vectors.Row(row)
			scale := float32(1 / math.Sqrt(dot(vector, vector)))
			for j := range vector {
				vector[j] *= scale
			}
		}
	})
}

func dot(a, b []float32) (sum float64) {
	for i, x := range a {
		sum += float64(x) * float64(b[i])
	}
	return sum
}
