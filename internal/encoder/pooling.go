package encoder

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/assay/assay/internal/encoder/kernel"
)

// Pooling is how a sentence model combines the vectors of a text's tokens into one.
type Pooling struct {
	// Lowercase says to lower a text's case before the tokenizer sees it.
	Lowercase bool
	mode      string // mean, cls or max
}

// ReadPooling reads the files that sentence-transformers adds to a model, and
// applies their limit on length to config. A model without them gets the mean
// of its tokens, as it does in that library.
func ReadPooling(ctx context.Context, files Files, config *Config) (Pooling, error) {
	var modules []struct {
		Path string `json:"path"`
		Type string `json:"type"`
	}
	var settings struct {
		Limit     float64 `json:"max_seq_length"`
		Lowercase bool    `json:"do_lower_case"`
	}
	err := cmp.Or(readOptional(ctx, files, "modules.json", &modules), readOptional(ctx, files, "sentence_bert_config.json", &settings))
	if err != nil {
		return Pooling{}, err
	}
	config.lowerMaxTokens(settings.Limit)
	pooling := Pooling{Lowercase: settings.Lowercase, mode: "mean"}
	for _, module := range modules {
		switch kind := path.Ext(module.Type); kind {
		case ".Transformer", ".Normalize": // A cosine does not depend on the vectors' length.
		case ".Pooling":
			var keys map[string]any
			file := path.Join(module.Path, ConfigFile)
			if err := readOptional(ctx, files, file, &keys); err != nil {
				return Pooling{}, err
			}
			if pooling.mode = poolingMode(keys); !slices.Contains([]string{"mean", "cls", "max"}, pooling.mode) {
				return Pooling{}, fmt.Errorf("%s: the pooling %q is not supported; mean, cls and max are", file, pooling.mode)
			}
		default:
			return Pooling{}, fmt.Errorf("modules.json: the module %s is not supported", module.Type)
		}
	}
	return pooling, nil
}

// poolingMode reads both "pooling_mode": "mean" and "pooling_mode_mean_tokens": true.
func poolingMode(keys map[string]any) string {
	if mode, ok := keys["pooling_mode"].(string); ok {
		return mode
	}
	var modes []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		mode, isMode := strings.CutPrefix(key, "pooling_mode_")
		if on, _ := keys[key].(bool); isMode && on {
			modes = append(modes, strings.TrimSuffix(strings.TrimSuffix(mode, "s"), "_token"))
		}
	}
	return strings.Join(modes, "+")
}

// Pool returns a text's vector, as a matrix of one row.
func (p Pooling) Pool(states kernel.Matrix) kernel.Matrix {
	pooled := kernel.NewMatrix(1, states.Columns)
	vector := pooled.Row(0)
	copy(vector, states.Row(0))
	for i := 1; i < states.Rows && p.mode != "cls"; i++ {
		for j, value := range states.Row(i) {
			if p.mode == "max" {
				vector[j] = max(vector[j], value)
			} else {
				vector[j] += (value - vector[j]) / float32(i+1)
			}
		}
	}
	return pooled
}
