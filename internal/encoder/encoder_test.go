package encoder

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/encoder/kernel"
	"github.com/assay/assay/internal/testkit/encodertest"
)

func load(ctx context.Context, folder string, kernels *kernel.Set) (*Model, error) {
	config, err := ReadConfig(ctx, Folder(folder))
	if err == nil {
		_, err = ReadPooling(ctx, Folder(folder), &config)
	}
	if err != nil {
		return nil, err
	}
	return Load(ctx, Folder(folder), config, kernels)
}

// states returns the vectors of each text, end to end.
func states(ctx context.Context, m *Model, texts ...string) ([][]float32, error) {
	ids, all := make([][]int32, len(texts)), make([][]float32, len(texts))
	for i, text := range texts {
		ids[i], _ = m.Tokenizer.Encode(text, m.MaxTokens)
	}
	return all, m.Encode(ctx, ids, func(i int, states kernel.Matrix) {
		for row := range states.Rows {
			all[i] = append(all[i], states.Row(row)...)
		}
	})
}

func mustEncode(t *testing.T, model string, kernels *kernel.Set, texts ...string) [][]float32 {
	t.Helper()
	m, err := load(t.Context(), encodertest.Tiny(model), kernels)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	all, err := states(t.Context(), m, texts...)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func growingTexts() (texts []string) {
	for i := range 50 {
		texts = append(texts, strings.Repeat("the cold train, ", i%17))
	}
	return texts
}

func TestEveryKernelSetAgreesWithThePortableOne(t *testing.T) {
	t.Parallel()
	sets := kernel.Supported()
	for _, model := range []string{"bert", "distilbert", "roberta"} {
		want := slices.Concat(mustEncode(t, model, sets[len(sets)-1], growingTexts()...)...)
		for _, set := range sets {
			for i, got := range slices.Concat(mustEncode(t, model, set, growingTexts()...)...) {
				if !(math.Abs(float64(got-want[i])) < 5e-5) {
					t.Fatalf("%s on %s: element %d is %g, want %g", model, set.Name, i, got, want[i])
				}
			}
		}
	}
}

func TestATextGetsTheSameBitsInAnyBatch(t *testing.T) {
	t.Parallel()
	texts := growingTexts()
	together := mustEncode(t, "roberta", kernel.Best(), texts...)
	for _, i := range []int{0, 5, 16, 49} {
		if alone := mustEncode(t, "roberta", kernel.Best(), texts[i])[0]; len(alone) == 0 || !slices.Equal(alone, together[i]) {
			t.Errorf("text %d differs when it is alone", i)
		}
	}
}

func TestBatchesShareTheWorkAmongCores(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		texts, tokens, cores int
		want                 []int
	}{
		{0, 0, 2, nil}, {1, 512, 4, []int{1}}, {2, 10, 2, []int{1, 2}}, {3, 512, 2, []int{1, 2, 3}}, {100, 10, 2, []int{25, 50, 75, 100}},
	} {
		if got := batchEnds(slices.Repeat([][]int32{make([]int32, row.tokens)}, row.texts), row.cores); !slices.Equal(got, row.want) {
			t.Errorf("%+v: got %v", row, got)
		}
	}
}

func TestEncodingStopsWhenCancelled(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	m, err := load(ctx, encodertest.Tiny("bert"), kernel.Best())
	if cancel(); err != nil {
		t.Fatal(err)
	}
	if _, err := states(ctx, m, "the train"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestModelsThatWouldGiveWrongNumbersAreRefused(t *testing.T) {
	t.Parallel()
	for _, row := range [][4]string{
		{ConfigFile, `"model_type": "bert"`, `"model_type": "deberta"`, `config.json: the model_type "deberta" is not supported`},
		{ConfigFile, `"gelu"`, `"relu"`, `activation "relu"`},
		{ConfigFile, `"absolute"`, `"relative_key"`, `"relative_key" is not supported`},
		{ConfigFile, `"use_cache"`, `"is_decoder"`, "decoder"},
		{ConfigFile, `"num_attention_heads": 2`, `"num_attention_heads": 5`, "do not fit"},
		{ConfigFile, `"num_hidden_layers": 3`, `"num_hidden_layers": 3000000000`, `no tensor "encoder.layer.2999999999.`},
		{ConfigFile, `"intermediate_size": 72`, `"intermediate_size": 7200000000`, "has the shape [72 32]"},
		{ConfigFile, `{`, `[`, "config.json: "},
		{TokenizerFile, `"</s>","ids":[2]`, `"</s>","ids":[9999]`, "do not belong together"},
		{"modules.json", "models.Pooling", "models.Dense", "models.Dense is not supported"},
		{"1_Pooling/config.json", `"pooling_mode_lasttoken": false`, `"pooling_mode_lasttoken": true`, `pooling "lasttoken+mean"`},
	} {
		m, err := load(t.Context(), encodertest.Copy(t, "sentences", [3]string(row[:3])), kernel.Best())
		if err == nil {
			_, err = states(t.Context(), m, "the train")
			_ = m.Close()
		}
		if err == nil || !strings.Contains(err.Error(), row[3]) {
			t.Errorf("with %s: got %v, want %q", row[2], err, row[3])
		}
	}
}

func TestPooling(t *testing.T) {
	t.Parallel()
	states := kernel.NewMatrix(3, 2)
	for i, row := range [][]float32{{1, 2}, {5, -4}, {3, -1}} {
		copy(states.Row(i), row)
	}
	for key, want := range map[string][]float32{
		`"pooling_mode_mean_tokens": true`: {3, -1}, `"pooling_mode": "cls"`: {1, 2}, `"pooling_mode": "max"`: {5, 2},
	} {
		folder := encodertest.Copy(t, "sentences", [3]string{"1_Pooling/config.json", `"pooling_mode_mean_tokens": true`, key})
		pooling, err := ReadPooling(t.Context(), Folder(folder), &Config{})
		if got := pooling.Pool(states).Row(0); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", key, got, err)
		}
	}
}
