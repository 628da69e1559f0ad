package judge_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/testkit"
)

// load builds a suite whose first metric is entry, with a value named f1 beside it for prefilters.
func load(tb testing.TB, dir, entry string) (*metric.Built, error) {
	tb.Helper()
	text := "judge_model: gpt-strong\nmetrics:\n  - " + entry + "\n  - {type: exact_match, name: f1}\n"
	s, err := suite.Load(testkit.Write(tb, dir, "suite.yaml", text), nil)
	if err != nil {
		return nil, err
	}
	return s.Metrics[0], nil
}

func build(tb testing.TB, entry string) *metric.Built {
	tb.Helper()
	built, err := load(tb, tb.TempDir(), entry)
	if err != nil {
		tb.Fatal(err)
	}
	return built
}

func sample(tb testing.TB, row string) *eval.Sample {
	tb.Helper()
	var fields map[string]any
	decoder := json.NewDecoder(strings.NewReader(row))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		tb.Fatal(err)
	}
	c, err := eval.NewCase(fields, problem.Position{File: "cases.jsonl", Line: 1})
	if err != nil {
		tb.Fatal(err)
	}
	return &eval.Sample{Case: c, Output: eval.Output{Text: c.Text("output"), Context: c.Context}}
}

// script answers with its replies in order, and fails the test on one too many or too few.
type script struct {
	tb       testing.TB
	replies  []llm.Reply
	requests []llm.Request
	cached   []bool
}

func replying(tb testing.TB, texts ...string) *script {
	s := &script{tb: tb}
	for _, text := range texts {
		reply := llm.Reply{Text: text, Finish: llm.Finished}
		if cut, ok := strings.CutSuffix(text, "✂"); ok {
			reply = llm.Reply{Text: cut, Finish: llm.CutOff}
		}
		s.replies = append(s.replies, reply)
	}
	tb.Cleanup(func() {
		if len(s.requests) != len(s.replies) {
			tb.Errorf("%d calls, want %d", len(s.requests), len(s.replies))
		}
	})
	return s
}

func (s *script) Ask(_ context.Context, request llm.Request) (llm.Reply, error) {
	if len(s.requests) == len(s.replies) {
		s.tb.Fatalf("an unexpected call to %s", request.Model)
	}
	reply := s.replies[len(s.requests)]
	s.requests, s.cached = append(s.requests, request), append(s.cached, request.Usable(reply))
	return reply, nil
}

func (s *script) prompt(call int) string {
	return s.requests[call].System + "\n" + s.requests[call].Messages[0].Content
}

func score(tb testing.TB, b *metric.Built, in *metric.Input) []eval.Score {
	tb.Helper()
	scores, err := b.Score(tb.Context(), in)
	if err != nil {
		tb.Fatal(err)
	}
	return scores
}

func wantIn(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

const paris = `{"id": "q1", "input": "Capital of France?", "expected": "Paris", "output": "It is Paris.",
	"context": ["Paris is the capital."], "city": "Lyon"}`
