package bertscore

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay/internal/encoder/kernel"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit/encodertest"
)

func TestBlankTextsScoreZero(t *testing.T) {
	t.Parallel()
	for _, entry := range []string{`{"model":"bert"}`, `{"model":"roberta","idf":true}`, `{"type":"similarity","model":"sentences"}`} {
		rows := []row{{Output: "", Expected: "a train"}, {Output: " \n\u3000", Expected: "cold"}, {Output: "a train", Expected: ""}}
		for i, scores := range scoreAll(t, build(t, entry), rows...) {
			if !strings.Contains(scores[0].Reason, "is blank") ||
				slices.ContainsFunc(scores, func(s eval.Score) bool { return s.Value != 0 || s.Status != eval.Scored }) {
				t.Errorf("%s, %+v: got %+v", entry, rows[i], scores)
			}
		}
	}
}

func TestDecomposedTextEqualsComposed(t *testing.T) {
	t.Parallel()
	score := scoreAll(t, build(t, `{"model":"roberta"}`), row{Output: "\u1100\u1175\u110e\u1161", Expected: "기차"})[0][0]
	if score.Value < 0.999999 || score.Value > 1 {
		t.Errorf("got %+v", score)
	}
}

func TestValueStandsInForExpected(t *testing.T) {
	t.Parallel()
	built := build(t, `{"model":"bert","value":["cold","a train"]}`)
	if score := scoreAll(t, built, row{Output: "a train"})[0][0]; score.Value < 0.999999 || built.Metric.Needs(&eval.Case{}).Fields != nil {
		t.Errorf("got %+v", score)
	}
}

func TestTruncationIsReported(t *testing.T) {
	t.Parallel()
	built := build(t, `{"model":"bert","name":"meaning"}`)
	long := strings.Repeat("a ", 100)
	scores := scoreAll(t, built, row{Output: long, Expected: "a"}, row{Output: "a", Expected: []any{long, "a"}},
		row{Output: "a", Expected: "it"})
	for i, want := range []string{"the output was cut from 102 tokens to 48", "expected was cut from 102 tokens to 48", ""} {
		if got := scores[i][0].Reason; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	got := built.Metric.(metric.Warner).Warnings()
	if len(got) != 1 || !strings.HasPrefix(got[0], "meaning: 2 of 3 samples had a text longer than the 48 tokens") {
		t.Errorf("the warnings are %q", got)
	}
}

func TestIDFNeverMakesUpANumber(t *testing.T) {
	t.Parallel()
	// Every token of a lone reference is in all references, so it weighs nothing.
	only := row{Output: "the cold", Expected: "a train"}
	scores := scoreAll(t, build(t, `{"model":"bert","idf":true}`), only)[0]
	if scores[0].Status != eval.Errored || scores[1].Status != eval.Scored || scores[2].Status != eval.Errored {
		t.Errorf("got %+v", scores)
	}
	scores, _ = build(t, `{"model":"bert","idf":true}`).Score(t.Context(), only.input())
	if scores[0].Status != eval.Errored || !strings.Contains(scores[0].Reason, "idf needs a dataset") {
		t.Errorf("with no dataset, got %+v", scores)
	}
}

func TestConcurrentSingleScoresEqualThoseOfASlice(t *testing.T) {
	t.Parallel()
	var rows []row
	for i := range 300 { // Several waves.
		rows = append(rows, row{Output: fmt.Sprintf("order %b left in the cold morning", i), Expected: fmt.Sprintf("%b days", i%7)})
	}
	// Two copies, so that they share no vectors.
	fresh := func() *metric.Built {
		return build(t, fmt.Sprintf(`{"model":%q,"idf":true}`, encodertest.Copy(t, "roberta")))
	}
	want, single := scoreAll(t, fresh(), rows...), fresh()
	for _, r := range rows {
		single.Metric.(metric.Observer).Observe(r.input().Case)
	}
	var group sync.WaitGroup
	for i, r := range rows {
		group.Go(func() {
			if got, err := single.Score(t.Context(), r.input()); err != nil || !reflect.DeepEqual(got, want[i]) {
				t.Errorf("row %d: got %v, %v, want %v", i, got, err, want[i])
			}
		})
	}
	group.Wait()
}

func TestARepeatedTextIsEncodedOnce(t *testing.T) {
	t.Parallel()
	folder := encodertest.Copy(t, "bert")
	first, second := build(t, fmt.Sprintf(`{"model":%q}`, folder)), build(t, fmt.Sprintf(`{"model":%q,"name":"again"}`, folder))
	want := scoreAll(t, first, row{Output: "a train", Expected: "cold"})
	_ = first.Metric.(*localScorer).embedder.model.Close() // From here on, encoding fails.
	if got := scoreAll(t, second, row{Output: " a train\n", Expected: "cold"}); got[0][0].Value != want[0][0].Value {
		t.Errorf("got %v, want %v", got, want)
	}
	if got, _ := second.Score(t.Context(), row{Output: "new", Expected: "cold"}.input()); got[0].Status != eval.Errored {
		t.Errorf("a new text gives %v", got)
	}
}

func TestRecentTextsStayWithinTheirBudget(t *testing.T) {
	t.Parallel()
	e := &embedding{vectors: kernel.NewMatrix(1, 1)}
	r := embeddingCache{budget: 10 * e.vectors.Bytes()}
	r.put(textKey{}, e)
	for i := range byte(100) {
		if r.put(textKey{1, i}, e); r.get(textKey{}) == nil || len(r.young)+len(r.old) > 10 {
			t.Fatalf("after %d texts it holds %d, or has lost the one in use", i, len(r.young)+len(r.old))
		}
	}
}

func TestTheFingerprintFollowsWhatChangesTheValues(t *testing.T) {
	t.Parallel()
	edited := encodertest.Copy(t, "bert", [3]string{"config.json", "1e-12", "1e-11"})
	seen := map[string]int{}
	for i, same := range [][]string{
		{`{}`, `{"model":"bert-base-multilingual-cased"}`, `{"layer":9}`, `{"model":"hf:` + defaultTokenModel + `"}`},
		{`{"layer":8}`},
		{`{"idf":true}`},
		{`{"value":"x"}`},
		{`{"model":"` + defaultTokenModel + `@v2"}`},
		{`{"model":"roberta-base"}`, `{"model":"FacebookAI/roberta-base","layer":10}`},
		{`{"model":"roberta-base","prefix_space":false}`},
		{`{"model":"bert"}`, fmt.Sprintf(`{"model":%q}`, encodertest.Copy(t, "bert"))},
		{fmt.Sprintf(`{"model":%q}`, edited)},
	} {
		for _, entry := range same {
			seen[build(t, entry).Definitions[0].Fingerprint] = i
		}
		if len(seen) != i+1 {
			t.Fatalf("%q should add one fingerprint; now there are %d", same, len(seen))
		}
	}
}

func TestAFolderNamedAfterAModelGetsItsLayer(t *testing.T) {
	t.Parallel()
	for folder, want := range map[string]int{
		"models/roberta-large": 17, "hub/models--FacebookAI--roberta-base/snapshots/e2da": 10,
		"bert_uncased_L-8_H-512_A-8": 6, "models/base": 0,
	} {
		if got := defaultLayerOfFolder(filepath.FromSlash(folder)); got != want {
			t.Errorf("%s: got %d, want %d", folder, got, want)
		}
	}
}

func TestAModelThatCannotWorkIsAProblem(t *testing.T) {
	t.Parallel()
	bare := encodertest.Copy(t, "bert")
	if err := os.Remove(filepath.Join(bare, "model.safetensors")); err != nil {
		t.Fatal(err)
	}
	other := encodertest.Copy(t, "bert", [3]string{"config.json", `"bert"`, `"t5"`})
	for entry, want := range map[string]string{
		`{"model":"./absent"}`:                       "there is no folder",
		`{"model":""}`:                               "not a name",
		fmt.Sprintf(`{"model":%q}`, bare):            "model.safetensors",
		fmt.Sprintf(`{"model":%q}`, other):           `"t5" is not supported`,
		`{"model":"bert","layer":4}`:                 "has 3 layers, so there is no layer 4",
		`{"type":"similarity","model":"claude-x-1"}`: "has no embeddings",
	} {
		built, err := tryBuild(entry)
		if err == nil {
			err = built.Metric.(metric.Preflighter).Preflight(t.Context(), 1)
			if _, stop := built.Score(t.Context(), row{Output: "a", Expected: "b"}.input()); !llm.MustPropagate(t.Context(), stop) {
				t.Errorf("%s: scoring goes on after %v", entry, stop)
			}
		}
		invalid, _ := errors.AsType[problem.Problem](err)
		if !strings.Contains(invalid.Cause, want) || invalid.Fix == "" || invalid.Key == "" {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}
