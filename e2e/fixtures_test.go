package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// quizSuite asks a model the questions of quizCases.
const quizSuite = "dataset_path: cases.jsonl\nmodel: openai/quiz\nprices: {openai/quiz: {input: 1, output: 2}}\n"

// quizCases are n questions, "q0" and so on, whose answer is "yes".
func quizCases(n int) string {
	var rows strings.Builder
	for i := range n {
		fmt.Fprintf(&rows, `{"id": "c%d", "input": "q%d", "expected": "yes"}`+"\n", i, i)
	}
	return rows.String()
}

// quizAnswers answers each question by its number.
func quizAnswers(answer func(question int) string) fakellm.Handler {
	return func(c fakellm.Call) fakellm.Reply {
		var question int
		_, _ = fmt.Sscanf(c.Prompt(), "q%d", &question)
		return fakellm.Reply{Text: answer(question)}
	}
}

// wrongBelow gets the first n questions wrong.
func wrongBelow(n int) fakellm.Handler {
	return quizAnswers(func(question int) string { return map[bool]string{true: "no", false: "yes"}[question < n] })
}

// newQuiz is a project with n questions, a model that knows them all, and more of a suite.
func newQuiz(t *testing.T, n int, more string) (*project, *fakellm.Server) {
	fake := fakellm.New(t, wrongBelow(0))
	p := newProject(t, fake.Env()...)
	p.write("suite.yaml", quizSuite+more)
	p.write("cases.jsonl", quizCases(n))
	return p, fake
}

// want requires values in a JSON file, given as pairs of a gjson path and its text.
func (p *project) want(name string, pairs ...string) {
	p.t.Helper()
	file := p.json(name)
	for i := 0; i < len(pairs); i += 2 {
		if got := file.Get(pairs[i]).String(); got != pairs[i+1] {
			p.t.Errorf("%s: %s is %q, want %q", name, pairs[i], got, pairs[i+1])
		}
	}
}

// wantNear requires a number in a JSON file, within a tolerance.
func (p *project) wantNear(name, path string, want, tolerance float64) {
	p.t.Helper()
	got := p.json(name).Get(path)
	if got.Type != gjson.Number {
		p.t.Errorf("%s: %s is %q, want the number %v", name, path, got.Raw, want)
		return
	}
	testkit.Within(p.t, name+": "+path, tolerance, []float64{got.Num}, want)
}

// approvingJudge gives every built-in judge's question a good verdict, and leaves other calls to target.
func approvingJudge(target fakellm.Handler) fakellm.Handler {
	verdicts := map[string]any{
		"reason": "it is sound", "winner": "tie", "claims": []string{"a claim"},
		"verdicts": []any{map[string]any{"claim": 1, "reason": "it is there", "supported": true}},
	}
	return func(c fakellm.Call) fakellm.Reply {
		if c.Schema == "" {
			return target(c)
		}
		reply := map[string]any{}
		for key := range gjson.Get(c.Schema, "properties").Map() {
			if reply[key] = verdicts[key]; reply[key] == nil {
				reply[key] = 4
			}
		}
		return fakellm.Reply{Text: eval.Text(reply)}
	}
}
