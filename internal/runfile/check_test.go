package runfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

// runWithRepeats has the cases c0, c1 and c2, with two repeats each.
func runWithRepeats() *eval.Run {
	run := sampleRun()
	run.Setup, run.Samples, run.Cases, run.Results = eval.Setup{Kind: eval.ModelTarget, Repeats: 2}, 6, 3, nil
	for i := range 6 {
		run.Results = append(run.Results, eval.Result{CaseID: fmt.Sprint("c", i/2), Repeat: i % 2, Input: "q"})
	}
	return run
}

func writeTempBaseline(t *testing.T, run *eval.Run) (path, text string) {
	path = filepath.Join(t.TempDir(), "run.json")
	if err := WriteBaseline(path, run); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	return path, string(data)
}

func TestRowsAreCheckedInMemoryOnWritingAndOnReading(t *testing.T) {
	cut := func(r *eval.Run, from, to int) { r.Results = slices.Delete(r.Results, from, to) }
	for name, tc := range map[string]struct {
		change func(*eval.Run)
		want   string // "" if the run is whole
		row    int    // the one whose line is named, or -1
	}{
		"in another order":      {func(r *eval.Run) { slices.Reverse(r.Results) }, "", -1},
		"stopped inside a case": {func(r *eval.Run) { cut(r, 5, 6); r.Samples, r.Status = 5, eval.Interrupted }, "", -1},
		"stopped at the start":  {func(r *eval.Run) { cut(r, 0, 6); r.Samples, r.Cases, r.Status = 0, 0, eval.Incomplete }, "", -1},
		"outputs of such a run": {func(r *eval.Run) { cut(r, 5, 6); r.Samples, r.Setup.OutputsOf = 5, "r0" }, "", -1},
		"no repeat numbers":     {func(r *eval.Run) { r.Results[1].Repeat, r.Setup.Kind = 0, "" }, "", -1},

		"a case cut":              {func(r *eval.Run) { cut(r, 2, 4) }, `"samples" is 6, but "per_case_results" has 4 rows`, -1},
		"every row cut":           {func(r *eval.Run) { cut(r, 0, 6) }, "has 0 rows", -1},
		"cut from a stopped run":  {func(r *eval.Run) { cut(r, 5, 6); r.Status = eval.Incomplete }, "has 5 rows", -1},
		"a case cut, and counted": {func(r *eval.Run) { cut(r, 2, 4); r.Samples = 4 }, `"cases" is 3`, -1},
		"a row cut":               {func(r *eval.Run) { cut(r, 3, 4) }, `"c1" with "draw": 1 is missing; "samples" is 6`, 2},
		"a row cut, and counted":  {func(r *eval.Run) { cut(r, 2, 3); r.Samples = 5 }, `"c1" with "draw": 0 is missing`, 2},
		"one cut, one doubled":    {func(r *eval.Run) { r.Results[4] = r.Results[0] }, `"c0" with "draw": 0 appears twice`, 4},
		"another run's case":      {func(r *eval.Run) { r.Results = append(r.Results, eval.Result{CaseID: "x"}) }, "has 7 rows", 6},
	} {
		t.Run(name, func(t *testing.T) {
			run := runWithRepeats()
			path, old := writeTempBaseline(t, run)
			tc.change(run)
			checked, writing := Check(run), WriteBaseline(path, run)
			if now, _ := os.ReadFile(path); (string(now) == old) != (tc.want != "") {
				t.Errorf("the file is now:\n%s", now)
			}
			// Indented, as after an edit with another tool.
			if err := WriteJSON(path, run); err != nil {
				t.Fatal(err)
			}
			_, reading := Read(path)
			for _, err := range []error{checked, writing, reading} {
				asWanted := errors.Is(err, ErrDamaged) && strings.Contains(err.Error(), tc.want)
				if tc.want == "" && err != nil || tc.want != "" && !asWanted {
					t.Fatalf("got %v, want %q", err, tc.want)
				}
			}
			if invalid, ok := errors.AsType[problem.Problem](reading); tc.want != "" {
				data, _ := os.ReadFile(path)
				before := strings.Join(strings.Split(string(data), "\n")[:invalid.Line], "")
				if !ok || invalid.File != path || (invalid.Line == 0) != (tc.row < 0) ||
					strings.Count(before, `"case_id"`) != max(0, tc.row) {
					t.Errorf("got %v, want the line of row %d", reading, tc.row)
				}
			}
		})
	}
}

func TestAnotherProgramsFileNeedNotCountItsRows(t *testing.T) {
	for text, whole := range map[string]bool{
		`"per_case_results": [{"case_id": "a"}, {"case_id": "a"}]`:                 true,
		`"definitions": [{"name": "f1"}], "per_case_results": [{"case_id": "a"}]`:  true,
		`"samples": 9, "cases": 9, "metrics": {"f1": 0.5}, "per_case_results": []`: true,
		`"samples": 2, "per_case_results": [{"case_id": "a"}]`:                     false,
	} {
		if _, err := Read(testkit.Write(t, t.TempDir(), "run.json", `{"format": 1, `+text+"}")); (err == nil) != whole {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestADamagedRunIsToldFromAnotherFile(t *testing.T) {
	run := runWithRepeats()
	_, plain := writeTempBaseline(t, run)
	run.Best = map[string]float64{"score": 1}
	_, baseline := writeTempBaseline(t, run)
	conflict := strings.Replace(baseline, `  "run_id"`, "<<<<<<< HEAD\n  \"setup\": {\n=======\n  \"run_id\"", 1)
	for name, tc := range map[string]struct {
		text    string
		damaged bool
		kind    Kind
	}{
		"a run":            {plain, false, ResultFile},
		"a stopped run":    {strings.Replace(plain, `"complete"`, `"interrupted"`, 1), false, ResultFile},
		"a tag named best": {strings.Replace(plain, `"errors"`, `"by_tag": {"best": {}}, "errors"`, 1), false, ResultFile},
		"a baseline":       {"\ufeff" + strings.Join(strings.Fields(baseline), ""), false, BaselineFile},
		"cut in its rows":  {baseline[:len(baseline)-30], true, BaselineFile},
		"cut early":        {baseline[:40], true, ResultFile},
		"twice over":       {baseline + baseline, true, BaselineFile},
		"empty":            {"", true, OtherFile},
		"a conflict":       {conflict, true, BaselineFile},
		"a whole conflict": {"<<<<<<< HEAD\n" + baseline + "=======\n" + baseline + ">>>>>>> main\n", true, BaselineFile},
		"a report":         {"{\n  \"format\": 1,\n  \"current\": {\"run_id\": \"r\"}\n}", false, ResultFile},
		"a cut dataset":    {`[{"input": "\"per_case_results\":"}, {"inp`, false, OtherFile},
		"notes in a merge": {"notes\n<<<<<<< HEAD\n", false, OtherFile},
	} {
		path := testkit.Write(t, t.TempDir(), "run.json", tc.text)
		if _, err := Read(path); errors.Is(err, ErrDamaged) != tc.damaged || DetectKind(path) != tc.kind {
			t.Errorf("%s: got kind %d and %v", name, DetectKind(path), err)
		}
	}
}
