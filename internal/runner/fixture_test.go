package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/testkit"
)

// fixture is a project with a real store and fake models. By default the target answers "right" and the judge gives a 4.
type fixture struct {
	t             *testing.T
	dir           string
	env           Env
	target, judge func(llm.Request) (string, error)

	mu       sync.Mutex
	requests []llm.Request
}

func newFixture(t *testing.T, rows ...string) *fixture {
	f := &fixture{t: t, dir: t.TempDir(), target: always("right"), judge: always(`{"reason": "fine", "score": 4}`)}
	f.env.Store = testkit.Must(store.Open(t.Context(), filepath.Join(f.dir, "assay.db")))
	t.Cleanup(func() { testkit.Check(f.env.Store.Close()) })
	f.env.Dial = func(llm.Endpoint) (llm.Asker, error) { return f, nil }
	f.writeCases(rows...)
	return f
}

func (f *fixture) writeCases(rows ...string) {
	testkit.Write(f.t, f.dir, "cases.jsonl", strings.Join(rows, "\n"))
}

// numberedCases returns the cases c0, c1 and so on, which all expect "right".
func numberedCases(n int) (rows []string) {
	for i := range n {
		rows = append(rows, fmt.Sprintf(`{"id": "c%d", "input": "question %[1]d", "expected": "right"}`, i))
	}
	return rows
}

func always(text string) func(llm.Request) (string, error) {
	return func(llm.Request) (string, error) { return text, nil }
}

// failingOn returns a target that fails on these cases, and answers "right" to the others.
func failingOn(ids ...string) func(llm.Request) (string, error) {
	return func(r llm.Request) (string, error) {
		if slices.Contains(ids, r.CaseID) {
			return "", errors.New("the server broke")
		}
		return "right", nil
	}
}

func (f *fixture) Ask(_ context.Context, r llm.Request) (llm.Reply, error) {
	f.mu.Lock()
	f.requests = append(f.requests, r)
	f.mu.Unlock()
	reply := f.target
	if r.Role == eval.JudgeRole {
		reply = f.judge
	}
	text, err := reply(r)
	return llm.Reply{Text: text, Finish: llm.Finished, Tokens: llm.Tokens{Input: 10, Output: 2}}, err
}

// takeCalls returns the calls since it was last used, sorted: "c0/1" for repeat 1 of case c0, and "judge" for each judge call.
func (f *fixture) takeCalls() string {
	var calls []string
	for _, r := range f.requests {
		if r.Role == eval.JudgeRole {
			calls = append(calls, "judge")
		} else {
			calls = append(calls, fmt.Sprint(r.CaseID, "/", r.Repeat))
		}
	}
	f.requests = nil
	slices.Sort(calls)
	return strings.Join(calls, " ")
}

func (f *fixture) prepare(settings string, options Options) (*Job, error) {
	const common = "dataset_path: cases.jsonl\nmodel: gpt-4o-mini\njudge_model: gpt-4o\n"
	return Prepare(testkit.Must(suite.Load(testkit.Write(f.t, f.dir, "suite.yaml", common+settings), nil)), options)
}

// start begins a run, or resumes previous. The caller closes it.
func (f *fixture) start(settings string, options Options, previous *eval.Run) *Execution {
	job := testkit.Must(f.prepare(settings, options))
	return testkit.Must(job.Start(f.t.Context(), f.env, CostOptions{}, previous))
}

// run returns a run with its stored results, and the error of Score.
func (f *fixture) run(settings string, options Options, previous *eval.Run) (*eval.Run, error) {
	ctx, x := f.t.Context(), f.start(settings, options, previous)
	err := x.Score(ctx)
	testkit.Check(errors.Join(x.Load(ctx), x.Close(ctx)))
	return x.Run, err
}

func sampleIDs(results []eval.Result) string {
	var ids []string
	for _, r := range results {
		ids = append(ids, fmt.Sprint(r.CaseID, "/", r.Repeat))
	}
	return strings.Join(ids, " ")
}

// statusCounts returns how many scores of a value were scored, failed required, were skipped and errored.
func statusCounts(run *eval.Run, value string) [4]int {
	s := run.Statistics[value]
	return [4]int{s.Scored, s.FailedRequired, s.Skipped, s.Errored}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}
