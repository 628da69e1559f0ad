package bertscore

import (
	"encoding/json"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/assay/assay/internal/encoder"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm/catalog"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/encodertest"
)

// tryBuild makes a metric from its entry in JSON, in a suite beside the tiny models.
func tryBuild(entry string) (*metric.Built, error) {
	env := metric.Env{Dir: encodertest.Tiny(""), Progress: io.Discard, Models: catalog.New(nil, nil)}
	if err := json.Unmarshal([]byte(entry), &env.Common); err != nil {
		return nil, err
	}
	kind := Types()[0]
	if env.Common.Type == "similarity" {
		kind = Types()[1]
	}
	options := kind.Options()
	if err := json.Unmarshal([]byte(entry), options); err != nil {
		return nil, err
	}
	return metric.Build(kind, options, env, problem.Position{})
}

func build(tb testing.TB, entry string) *metric.Built {
	tb.Helper()
	built, err := tryBuild(entry)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = built.Close() })
	return built
}

type row struct {
	ID, Output string
	Expected   any
}

func (r row) input() *metric.Input {
	c := &eval.Case{ID: r.ID, Fields: map[string]any{"expected": r.Expected}}
	return &metric.Input{Sample: &eval.Sample{Case: c, Output: eval.Output{Text: r.Output}}}
}

// scoreAll scores rows as a run does.
func scoreAll(tb testing.TB, built *metric.Built, rows ...row) [][]eval.Score {
	tb.Helper()
	var ins []*metric.Input
	for _, r := range rows {
		ins = append(ins, r.input())
		if observer, ok := built.Metric.(metric.Observer); ok {
			observer.Observe(r.input().Case)
		}
	}
	scores, err := built.Metric.(metric.SliceScorer).ScoreAll(tb.Context(), ins)
	for i := 0; err == nil && i < len(scores); i++ {
		scores[i], err = built.Finalize(tb.Context(), scores[i], nil)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return scores
}

// referenceScores is what scripts/bertscore/reference.py got from the Python packages.
type referenceScores struct {
	Metric json.RawMessage
	Values map[string][]float64
}

// compareWithRecords checks every record in a folder of testdata against the rows that it names.
func compareWithRecords(t *testing.T, folder string, rows []row, tolerance float64) {
	paths, _ := filepath.Glob(filepath.Join("testdata", folder, "*.json"))
	if len(paths) == 0 {
		t.Fatal("there are no records")
	}
	var previous *metric.Built // Holding it lets the next record share its model and vectors.
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".json"), func(t *testing.T) {
			var record referenceScores
			var options struct{ Model string }
			data, err := os.ReadFile(path)
			if err != nil || json.Unmarshal(data, &record) != nil || json.Unmarshal(record.Metric, &options) != nil {
				t.Fatal("unreadable record", err)
			}
			encodertest.File(t, options.Model, encoder.WeightsFile)
			built := build(t, string(record.Metric))
			runtime.KeepAlive(previous)
			previous = built
			record.check(t, built, rows, tolerance)
		})
	}
}

func (record referenceScores) check(t *testing.T, built *metric.Built, all []row, tolerance float64) {
	var rows []row
	for _, r := range all {
		if record.Values[r.ID] != nil {
			rows = append(rows, r)
		}
	}
	if len(rows) != len(record.Values) {
		t.Fatalf("found %d of %d rows", len(rows), len(record.Values))
	}
	worst := 0.0
	for i, scores := range scoreAll(t, built, rows...) {
		for j, want := range record.Values[rows[i].ID] {
			difference := math.Abs(scores[j].Value - want)
			if worst = max(worst, difference); scores[j].Status != eval.Scored || difference > tolerance {
				t.Errorf("%s: got %+v, want %.7f", rows[i].ID, scores[j], want)
			}
		}
	}
	t.Logf("%d rows; the largest difference is %.1e", len(rows), worst)
}

func tinyRows(t *testing.T) (rows []row) {
	t.Helper()
	data, err := os.ReadFile("testdata/pairs.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		rows = append(rows, row{})
		if err := json.Unmarshal([]byte(line), &rows[len(rows)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return rows
}

func TestTinyModelsEqualThePythonPackages(t *testing.T) {
	t.Parallel()
	compareWithRecords(t, "tiny", tinyRows(t), 3e-6)
}

func TestRealModelsEqualThePythonPackages(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("this runs full-sized models")
	}
	var rows []row
	for _, file := range []string{"qa/korean.jsonl", "qa/japanese.jsonl", "summaries/outputs.jsonl", "qa/nq_judged.jsonl"} {
		rows = append(rows, testkit.Rows[row](t, file)...)
	}
	compareWithRecords(t, "real", rows, 1e-4)
}
