package bertscore

import (
	"context"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/testkit/fakellm"
)

const providerEntry = `{"type":"similarity","model":"openai/text-embedding-3-small"}`

// scoreWithProvider scores a row against a provider that knows a few vectors, or fails with failure.
func scoreWithProvider(t *testing.T, r row, failure error) (score eval.Score, asked [][]string, err error) {
	t.Helper()
	vectors := map[string][]float32{"east": {2, 0}, "north": {0, 5}, "north-east": {3, 4}, "west": {-1, 0}, "zero": {0, 0}, "up": {0, 0, 1}}
	in := r.input()
	in.Asker = fakellm.AskerFunc(func(_ context.Context, request llm.Request) (reply llm.Reply, _ error) {
		asked = append(asked, request.Embed)
		for _, text := range request.Embed {
			if vector, ok := vectors[text]; ok {
				reply.Vectors = append(reply.Vectors, vector)
			}
		}
		return reply, failure
	})
	scores, err := build(t, providerEntry).Score(t.Context(), in)
	if err != nil {
		return eval.Score{}, asked, err
	}
	return scores[0], asked, nil
}

func TestAProvidersEmbeddings(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		row
		want  float64
		asked [][]string
	}{
		{row{Output: " east\n", Expected: []any{"north", "north-east", "", "north"}}, 0.6, [][]string{{"east"}, {"north", "north-east"}}},
		{row{Output: "east", Expected: "west"}, -1, [][]string{{"east"}, {"west"}}},
		{row{Output: " ", Expected: "west"}, 0, nil},
		{row{Output: "east", Expected: ""}, 0, nil},
	} {
		score, asked, err := scoreWithProvider(t, test.row, nil)
		if err != nil || score.Status != eval.Scored || math.Abs(score.Value-test.want) > 1e-9 || !reflect.DeepEqual(asked, test.asked) {
			t.Errorf("%+v: got %+v, %v after asking for %q", test.row, score, err, asked)
		}
		if planned := build(t, providerEntry).Metric.(metric.Planner).Plan(withEarlier(test.input())); len(planned) != len(asked) {
			t.Errorf("%+v: planned %d calls and made %d", test.row, len(planned), len(asked))
		}
	}
}

func withEarlier(in *metric.Input) *metric.Input {
	in.Earlier = &eval.Result{}
	return in
}

func TestUnusableEmbeddingsAreErrors(t *testing.T) {
	t.Parallel()
	for _, expected := range []string{"zero", "up", "forgotten"} {
		score, _, err := scoreWithProvider(t, row{Output: "east", Expected: expected}, nil)
		if err != nil || score.Status != eval.Errored || !strings.Contains(score.Reason, "the provider gave") {
			t.Errorf("%s: got %+v, %v", expected, score, err)
		}
	}
}

func TestBothRequestsJoinABatch(t *testing.T) {
	t.Parallel()
	_, asked, err := scoreWithProvider(t, row{Output: "east", Expected: "west"}, llm.ErrPending)
	if !errors.Is(err, llm.ErrPending) || len(asked) != 2 {
		t.Errorf("got %v after asking for %q", err, asked)
	}
}

func TestANameLeadsToAProviderOrToTheHub(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]bool{
		"openai/text-embedding-3-small": true, "google/gemini-embedding-001": true,
		"hf:google/bert_uncased_L-2_H-128_A-2": false, defaultSentenceModel: false, "sentences": false,
	} {
		needs := build(t, `{"type":"similarity","model":"`+name+`"}`).Metric.Needs(&eval.Case{})
		if got := len(needs.Models) > 0; got != want || needs.Judge {
			t.Errorf("%s needs %+v", name, needs)
		}
	}
}
