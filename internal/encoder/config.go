package encoder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// Config is the shape of a model.
type Config struct {
	// Layers is how many layers Load reads and Encode runs. Lower it to stop early.
	Layers int
	// MaxTokens is the length of the longest text, including the two special tokens.
	MaxTokens int

	family                        string
	hidden, inner, heads          int
	vocabulary, segments          int
	positions, firstPosition, pad int
	epsilon                       float32
}

// configFile has the keys of config.json, under BERT's names and DistilBERT's.
type configFile struct {
	Family       string  `json:"model_type"`
	Layers       int     `json:"num_hidden_layers"`
	Hidden       int     `json:"hidden_size"`
	Inner        int     `json:"intermediate_size"`
	Heads        int     `json:"num_attention_heads"`
	Activation   string  `json:"hidden_act"`
	Vocabulary   int     `json:"vocab_size"`
	Segments     int     `json:"type_vocab_size"`
	Positions    int     `json:"max_position_embeddings"`
	PositionKind string  `json:"position_embedding_type"`
	Pad          *int    `json:"pad_token_id"`
	Epsilon      float32 `json:"layer_norm_eps"`
	Decoder      bool    `json:"is_decoder"`

	DistilLayers     int    `json:"n_layers"`
	DistilHidden     int    `json:"dim"`
	DistilInner      int    `json:"hidden_dim"`
	DistilHeads      int    `json:"n_heads"`
	DistilActivation string `json:"activation"`
}

// ReadConfig reads a model's shape. It needs only the small files, so a model
// of another kind is refused before its weights are downloaded.
func ReadConfig(ctx context.Context, files Files) (Config, error) {
	var config Config
	err := parseFile(ctx, files, ConfigFile, func(data []byte) (err error) {
		var file configFile
		if err = json.Unmarshal(data, &file); err == nil {
			config, err = file.toConfig()
		}
		return err
	})
	if err != nil {
		return Config{}, err
	}
	var tokenizer struct {
		Limit float64 `json:"model_max_length"` // 1e30 stands for none.
	}
	err = readOptional(ctx, files, "tokenizer_config.json", &tokenizer)
	config.lowerMaxTokens(tokenizer.Limit)
	return config, err
}

// lowerMaxTokens lowers MaxTokens to a stated limit, if that leaves room for any text.
func (c *Config) lowerMaxTokens(tokens float64) {
	if tokens > 2 && tokens < float64(c.MaxTokens) {
		c.MaxTokens = int(tokens)
	}
}

func (f configFile) toConfig() (Config, error) {
	c := Config{
		family: f.Family, Layers: cmp.Or(f.Layers, f.DistilLayers),
		hidden: cmp.Or(f.Hidden, f.DistilHidden), inner: cmp.Or(f.Inner, f.DistilInner), heads: cmp.Or(f.Heads, f.DistilHeads),
		vocabulary: f.Vocabulary, segments: cmp.Or(f.Segments, 2), positions: f.Positions, pad: -1, epsilon: cmp.Or(f.Epsilon, 1e-12),
	}
	switch f.Family {
	case "bert":
	case "distilbert":
		c.segments = 0
	case "roberta", "xlm-roberta", "camembert":
		// This family counts positions from just after the padding's.
		c.family, c.pad = "roberta", max(0, *cmp.Or(f.Pad, new(1)))
		c.firstPosition = c.pad + 1
	default:
		return c, fmt.Errorf("the model_type %q is not supported; bert, distilbert, roberta, xlm-roberta and camembert are", f.Family)
	}
	c.MaxTokens = c.positions - c.firstPosition
	switch activation := cmp.Or(f.Activation, f.DistilActivation, "gelu"); {
	case activation != "gelu":
		return c, fmt.Errorf("the activation %q is not supported; gelu is", activation)
	case f.PositionKind != "" && f.PositionKind != "absolute":
		return c, fmt.Errorf("the position_embedding_type %q is not supported; absolute is", f.PositionKind)
	case f.Decoder:
		return c, errors.New("the model is a decoder")
	case min(c.Layers, c.hidden, c.inner, c.heads, c.vocabulary, c.MaxTokens-2) < 1 || c.hidden%c.heads != 0:
		return c, errors.New("the model's sizes are missing or do not fit together")
	}
	return c, nil
}
