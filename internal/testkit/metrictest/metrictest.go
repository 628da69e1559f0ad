// Package metrictest builds metrics from YAML entries and scores cases written
// as JSON, so that a metric's tests read like the suites that users write.
package metrictest

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// Suite stands in for the suite that a metric is listed in.
type Suite struct {
	Types []metric.Type
	// Dir holds the files that entries name.
	Dir string
	// Asker answers the judges.
	Asker llm.Asker
}

// TryBuild builds an entry such as "{type: contains, value: x}".
func (s Suite) TryBuild(entry string) (*metric.Built, error) {
	node, err := yamltree.Parse("suite.yaml", []byte(entry))
	if err != nil {
		return nil, err
	}
	return s.build(node.Value(), problem.Position{})
}

func (s Suite) build(entry any, pos problem.Position) (*metric.Built, error) {
	if name, ok := entry.(string); ok {
		entry = map[string]any{"type": name}
	}
	node := yamltree.FromValue(entry, pos)
	name := eval.Text(node.Get("type").Value())
	i := slices.IndexFunc(s.Types, func(t metric.Type) bool { return t.Name == name })
	if i < 0 {
		return nil, problem.Problem{Cause: fmt.Sprintf("there is no metric type %q", name)}
	}
	env := metric.Env{
		Dir: s.Dir, Models: anyModel{}, JudgeModel: "judge", Concurrency: 2, Progress: io.Discard, Build: s.build,
		ReadFile: func(path string) ([]byte, error) { return os.ReadFile(filepath.Join(s.Dir, path)) },
	}
	options := s.Types[i].Options()
	if err := (yamltree.Decoder{}).Decode(node, name, &env.Common, options).Err(); err != nil {
		return nil, err
	}
	return metric.Build(s.Types[i], options, env, pos)
}

type anyModel struct{}

func (anyModel) Resolve(name string) (llm.Endpoint, error) { return llm.Endpoint{Model: name}, nil }
func (anyModel) Price(string) (llm.Price, bool)            { return llm.Price{}, false }

// Build builds an entry that must be valid, and closes it with the test.
func (s Suite) Build(tb testing.TB, entry string) *metric.Built {
	tb.Helper()
	built, err := s.TryBuild(entry)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = built.Close() })
	return built
}

// Refuses checks that each entry is refused with a message that has the given words.
func (s Suite) Refuses(t *testing.T, entries map[string]string) {
	t.Helper()
	for entry, want := range entries {
		if _, err := s.TryBuild(entry); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want one with %q", entry, err, want)
		}
	}
}

// Case makes a case of fields written as the inside of a YAML map. Its input is "q" unless given.
func Case(tb testing.TB, fields string) *eval.Case {
	tb.Helper()
	node, err := yamltree.Parse("cases.yaml", []byte("{"+fields+"}"))
	if err != nil {
		tb.Fatal(err)
	}
	values := node.Value().(map[string]any)
	if values["input"] == nil {
		values["input"] = "q"
	}
	c, err := eval.NewCase(values, node.Position)
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

// Pair is a sample with an expected value and an output, and nothing else.
func Pair(expected any, output string) *eval.Sample {
	return &eval.Sample{Case: &eval.Case{Fields: map[string]any{"expected": expected}}, Output: eval.Output{Text: output}}
}

// Score scores a sample, and fails the test if scoring stops with an error.
func (s Suite) Score(tb testing.TB, built *metric.Built, sample *eval.Sample) []eval.Score {
	tb.Helper()
	scores, err := built.Score(tb.Context(), &metric.Input{Sample: sample, Asker: s.Asker, Earlier: &eval.Result{}})
	if err != nil {
		tb.Fatal(err)
	}
	return scores
}

// A Row may want one of these in place of a value.
const (
	Errored = -1
	Skipped = -2
	// Refused means that the case has a problem before any call.
	Refused = -3
)

// Row is one behaviour of a metric: its main value, and words that its reason
// has. It is an alias so that tables may leave out the field names.
type Row = struct {
	Name, Entry, Fields, Output string
	Want                        float64
	Reason                      string
}

// Run checks each row in a subtest.
func (s Suite) Run(t *testing.T, rows []Row) {
	t.Helper()
	for _, row := range rows {
		t.Run(row.Name, func(t *testing.T) {
			t.Parallel()
			c := Case(t, row.Fields)
			sample := &eval.Sample{Case: c, Output: eval.Output{Text: row.Output, Context: c.Context}}
			got, reason := s.Outcome(t, s.Build(t, row.Entry), sample)
			if math.Abs(got-row.Want) > 1e-4 || !strings.Contains(reason, row.Reason) {
				t.Errorf("got %v (%s), want %v (%s)", got, reason, row.Want, row.Reason)
			}
		})
	}
}

// Outcome returns a sample's main value, or else Errored, Skipped or Refused, and the reason.
func (s Suite) Outcome(tb testing.TB, built *metric.Built, sample *eval.Sample) (float64, string) {
	tb.Helper()
	needs := built.Metric.Needs(sample.Case)
	for _, field := range needs.Fields {
		if !sample.Case.Has(field) {
			return Refused, "lacks " + field
		}
	}
	if len(needs.Problems) > 0 {
		return Refused, needs.Problems.Error()
	}
	main := s.Score(tb, built, sample)[0]
	switch main.Status {
	case eval.Errored:
		return Errored, main.Reason
	case eval.Skipped:
		return Skipped, main.Reason
	}
	return main.Value, main.Reason
}
