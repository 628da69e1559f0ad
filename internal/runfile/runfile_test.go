package runfile

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

func sampleRun() *eval.Run {
	run := &eval.Run{Format: eval.BaselineFormat, ID: "r", Suite: "s", Status: eval.Complete, Samples: 3, Usage: []eval.Usage{}}
	run.Definitions = []eval.Definition{{Name: "score", Main: true, Max: 1}}
	run.Metrics = map[string]float64{"score": 0.5}
	for repeat := range 3 {
		r := eval.Result{
			CaseID: "a", CaseHash: "h", Repeat: repeat, Input: "환불 <b> & co", Expected: json.Number("9007199254740993"),
			Tags: []string{"t"}, Output: eval.Output{Text: "line\nbreak", Context: []string{"doc"}},
		}
		if repeat == 2 {
			r.Context = nil
		}
		r.Set(eval.Score{Name: "score", Value: 0.5, Note: eval.Note{Status: eval.Scored}})
		run.Results = append(run.Results, r)
	}
	return run
}

func TestBaselineReadsBackWhole(t *testing.T) {
	path, want := filepath.Join(t.TempDir(), "new", "baseline.json"), sampleRun()
	if err := WriteBaseline(path, want); err != nil {
		t.Fatal(err)
	}
	got, err := Read(path)
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	text, _ := os.ReadFile(path)
	if n := strings.Count(string(text), "\n    {\"case_id\""); n != 3 {
		t.Errorf("%d results have a line of their own, want 3:\n%s", n, text)
	}
	if n := strings.Count(string(text), "환불 <b> & co"); n != 2 {
		t.Errorf("the input stands %d times, want 2 (the first sample, and the one with other context):\n%s", n, text)
	}
}

func TestReadNamesTheCause(t *testing.T) {
	for name, tc := range map[string]struct{ text, want string }{
		"newer format": {`{"format": 3, "metrics": [], "per_case_results": []}`, "format 3, from a newer assay"},
		"empty":        {"", "the file is empty"},
		"cut short":    {`{"format": 1, "per_case_results": [`, "cut short"},
		"a report":     {`{"format": 1, "passed": true}`, "not a run file"},
		"a dataset":    {"{\"input\": 1}\n{\"input\": 2}\n", "not a run file"},
		"conflict":     {"{\n\"format\": 1,\n<<<<<<< HEAD\n\"run_id\"", "run.json:3: the file holds a merge conflict"},
		"wrong type":   {"{\"format\": 1,\n\"metrics\": 3}", `run.json:2: this is not a run file: "`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Read(testkit.Write(t, t.TempDir(), "run.json", tc.text))
			if _, ok := problem.As(err); !ok || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want a problem with %q", err, tc.want)
			}
		})
	}
}

func TestReadTakesAByteOrderMark(t *testing.T) {
	run, err := Read(testkit.Write(t, t.TempDir(), "run.json", "\ufeff{\"format\": 1, \"run_id\": \"r\",\r\n\"per_case_results\": []}\r\n"))
	if err != nil || run.ID != "r" {
		t.Errorf("got %+v, %v", run, err)
	}
}

func TestReadFillsInABareFile(t *testing.T) {
	run, err := Read(testkit.Write(t, t.TempDir(), "run.json", `{"format": 1,
		"metrics": {"f1": 0.5, "judge_score": 4, "p95_latency_ms": 9},
		"per_case_results": [
			{"case_id": "a", "scores": {"f1": 0.5, "judge_score": 4}, "latency_ms": 9},
			{"case_id": "a", "draw": 1, "scores": {"f1": 0.5}, "notes": {"judge_score": {"status": "errored"}}, "latency_ms": 9},
			{"case_id": "b", "error": "timed out"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	judge := run.Statistics["judge_score"]
	got := []any{run.Definitions, run.Cases, run.Samples, run.Errors, judge.Scored, judge.Errored, run.Statistics[eval.P95Latency].Scored}
	want := []any{[]eval.Definition{{Name: "f1", Main: true, Max: 1}, {Name: "judge_score", Main: true, Max: 5}}, 2, 3, 1, 1, 1, 2}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestOnlyTheOuterLevelsOfTheHeaderAreIndented(t *testing.T) {
	got, err := indentLevels([]byte(`{"n":1.50,"none":{},"a\",":{",b":{"c":[1,2]},"d":"[,"},"list":[[3],7]}`), 2, "\n")
	testkit.Check(err)
	testkit.Equal(t, "header", got, `{
  "n": 1.50,
  "none": {},
  "a\",": {
    ",b": {"c":[1,2]},
    "d": "[,"
  },
  "list": [
    [3],
    7
  ]
}`)
}

func TestRealPathFollowsLinksToFilesThatDoNotExistYet(t *testing.T) {
	dir := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	t.Chdir(dir)
	if err := errors.Join(os.Symlink(filepath.Join("new", "run.json"), "link"), os.Symlink("loop", "loop")); err != nil {
		t.Skip(err) // Windows allows links only to some users.
	}
	testkit.Equal(t, "a dangling link", RealPath("link"), filepath.Join(dir, "new", "run.json"))
	testkit.Equal(t, "a link to itself", RealPath("loop"), filepath.Join(dir, "loop"))
}
