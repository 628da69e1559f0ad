package runfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
)

// agentRun has timed outputs with calls, documents and a trace. Those of c1 differ between its repeats.
func agentRun() *eval.Run {
	run := runWithRepeats()
	for i := range run.Results {
		r := &run.Results[i]
		r.CaseHash, r.LatencyMS, r.Tokens, r.Ended = "h", new(float64(i)+0.5), 10*i, eval.EndDone
		r.SetTrace(eval.Trace{
			{Kind: eval.ToolCallStep, CallID: fmt.Sprint(i), Name: "find", Arguments: json.RawMessage(`{"n":1}`), Result: new("secret")},
			{Kind: eval.RetrievalStep, Documents: []eval.Document{{ID: "d1", Text: "passage", Score: new(float64(i))}}},
			{Kind: eval.MessageStep, Role: "assistant", Text: "answer " + r.CaseID + map[bool]string{true: "!"}[i == 3]},
		})
	}
	run.Results[0].History = eval.History{"score": {{1, 0}, {}, {0.5}}}
	return run
}

func TestABaselineKeepsCallsAndEqualOutputsOnce(t *testing.T) {
	run := agentRun()
	path, text := writeTempBaseline(t, run)
	for phrase, want := range map[string]int{"answer c0": 1, "answer c1": 2, "passage": 3, "secret": 0, "latency_ms": 1, `"same_as":0`: 2} {
		testkit.Equal(t, phrase, strings.Count(text, phrase), want)
	}
	for i, got := range testkit.Must(Read(path)).Results {
		want := run.Results[i]
		want.Output = want.ForBaseline()
		testkit.Equal(t, "result", eval.Text(got), eval.Text(want))
		testkit.Equal(t, "kept", []any{got.ToolCalls[0].Name, got.Documents, got.TraceDropped},
			[]any{"find", []eval.Document{{ID: "d1"}}, true})
	}
	for from, to := range map[string]string{"[0.5,1.5,": "[1.5,", `"same_as":0`: `"same_as":7`} {
		if _, err := Read(testkit.Write(t, t.TempDir(), "cut.json", strings.Replace(text, from, to, 1))); !errors.Is(err, ErrDamaged) {
			t.Errorf("with %s: %v", to, err)
		}
	}
}

func TestARepeatHasScoresAndNotesOnlyWhereTheyDifferFromTheFirst(t *testing.T) {
	run := runWithRepeats()
	for i := range run.Results {
		r := &run.Results[i]
		r.Scores, r.Notes = map[string]float64{"score": 0.25}, map[string]eval.Note{"score": {Status: eval.Scored, Judge: "big"}}
	}
	failed := &run.Results[3]
	failed.Error, failed.Scores, failed.Notes = "down", nil, nil
	run.Results[5].Scores["score"] = 0.75
	path, text := writeTempBaseline(t, run)
	for phrase, want := range map[string]int{`{"score":0.25}`: 3, `{"score":0.75}`: 1, `"big"`: 3, `"scores":{},"notes":{}`: 1} {
		testkit.Equal(t, phrase, strings.Count(text, phrase), want)
	}
	for i, got := range testkit.Must(Read(path)).Results {
		testkit.Equal(t, "scores and notes", []any{got.Scores, got.Notes}, []any{run.Results[i].Scores, run.Results[i].Notes})
	}
}

func TestALargeFileStreamsWhatReadReturns(t *testing.T) {
	path, text := writeTempBaseline(t, agentRun())
	whole := testkit.Must(Read(path))
	var keys map[string]json.RawMessage
	testkit.Check(json.Unmarshal([]byte(text), &keys))
	padding := strings.Repeat(" ", maxHeldSize)
	for name, text := range map[string]string{"as written": text, "sorted, from Windows": "\ufeff" + eval.Text(keys) + "\r\n"} {
		large := testkit.Write(t, t.TempDir(), "large.json", text+padding)
		run := testkit.Must(Open(large))
		testkit.Equal(t, name+": results held", len(run.Results), 0)
		testkit.Equal(t, name, eval.Text(testkit.Must(run.AllResults())), eval.Text(whole.Results))
		var chosen []eval.Result
		for r, err := range run.EachResult(func(id string) bool { return id == "c2" }) {
			chosen = append(chosen, *testkit.Must(r, err))
		}
		testkit.Equal(t, name+": one case", eval.Text(chosen), eval.Text(whole.Results[4:]))

		testkit.Check(os.Rename(testkit.Write(t, t.TempDir(), "new.json", text), large))
		if _, err := run.AllResults(); err == nil || !strings.Contains(err.Error(), "changed while") {
			t.Errorf("%s, once replaced: %v", name, err)
		}
	}
	for name, text := range map[string]string{
		"cut": text[:len(text)-200], "doubled": text + text, "a row lost": strings.Replace(text, `"c2"`, `"c3"`, 1),
	} {
		if _, err := Open(testkit.Write(t, t.TempDir(), "large.json", text+padding)); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
