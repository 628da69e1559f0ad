//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// seededTarget is one kind of target.
type seededTarget struct {
	name string
	// textOnly marks a target that may report no tool calls, tokens or cost.
	textOnly bool
	// retrieves marks one that may report a context of its own.
	retrieves bool
	// repeatsDiffer marks one that is told which repeat it answers.
	repeatsDiffer bool
	// setUp makes the target answer the cases, and returns its lines of the suite.
	setUp func(t *testing.T, p *project, cases []seededCase) string
}

var seededTargets = []seededTarget{
	{name: "model", setUp: func(*testing.T, *project, []seededCase) string {
		return "model: fake/target\ntools: [{name: lookup, parameters: {type: object}}, {name: now, parameters: {type: object}}]"
	}},
	{name: "command", textOnly: true, repeatsDiffer: true, setUp: func(_ *testing.T, p *project, cases []seededCase) string {
		for _, c := range cases {
			if !c.fails {
				p.write("answers/"+c.id+".0", c.answer.Output)
				p.write("answers/"+c.id+".1", c.answer.Output+" again")
			}
		}
		return `target: {command: [sh, -c, 'exec cat answers/$ASSAY_CASE_ID.$ASSAY_DRAW']}`
	}},
	{name: "python", retrieves: true, setUp: func(t *testing.T, p *project, cases []seededCase) string {
		p.write("answers.json", eval.Text(seededAnswers(cases)))
		p.write("app.py", "import json\ndef answer(case):\n    return json.load(open('answers.json', encoding='utf-8'))[case['id']]\n")
		return fmt.Sprintf("target: {python: 'app.py:answer', workers: 1, interpreter: %q}", systemPython(t))
	}},
	{name: "node", retrieves: true, setUp: func(t *testing.T, p *project, cases []seededCase) string {
		testkit.Program(t, "node")
		p.write("answers.json", eval.Text(seededAnswers(cases)))
		p.write("app.cjs", "exports.answer = ({ id }) => require('./answers.json')[id] ?? require('assert').fail('out of order');")
		return "target: {node: 'app.cjs:answer', workers: 1}"
	}},
	{name: "http", retrieves: true, setUp: func(t *testing.T, _ *project, cases []seededCase) string {
		answers := seededAnswers(cases)
		service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answer, found := answers[r.URL.Query().Get("id")]
			if !found {
				http.Error(w, "out of order", http.StatusInternalServerError)
				return
			}
			_, _ = io.WriteString(w, eval.Text(answer))
		}))
		t.Cleanup(service.Close)
		return fmt.Sprintf(`target: {http: {url: %q, query: {id: "{{ id }}"}, body: {messages: "{{ messages }}"}}}`, service.URL)
	}},
	{name: "recorded", textOnly: true, setUp: func(_ *testing.T, _ *project, cases []seededCase) string {
		for _, c := range cases {
			c.row["output"] = c.answer.Output
			if c.answer.Context != nil {
				c.row["context"] = c.answer.Context
			}
			if c.answer.ToolCalls != nil {
				c.row["tool_calls"] = c.answer.ToolCalls
			}
			if c.answer.Documents != nil {
				c.row["documents"] = c.answer.Documents
			}
			if c.answer.Transcript != nil {
				c.row["transcript"] = c.answer.Transcript
			}
		}
		return ""
	}},
}

// seededAnswers leaves out the cases on which the target fails.
func seededAnswers(cases []seededCase) map[string]seededAnswer {
	answers := map[string]seededAnswer{}
	for _, c := range cases {
		if !c.fails {
			answers[c.id] = c.answer
		}
	}
	return answers
}

// seededModels plays the model under test, the embedding model and the judges.
func seededModels(seed uint64, cases []seededCase) fakellm.Handler {
	return func(call fakellm.Call) fakellm.Reply {
		switch {
		case call.Embed != nil:
			return fakellm.Reply{}
		case call.Model != "target":
			return seededJudge(seed, call)
		}
		id, _, _ := strings.Cut(call.Prompt(), " ")
		c := cases[slices.IndexFunc(cases, func(c seededCase) bool { return c.id == id })]
		if c.fails {
			return fakellm.Reply{Status: http.StatusBadRequest, Code: "context_length_exceeded", Text: "the prompt is too long"}
		}
		calls := slices.Clone(c.answer.ToolCalls)
		if calls != nil {
			// Unlike a program, a model may repeat a key.
			calls[0].Arguments = append([]byte(`{"note": 1, `), calls[0].Arguments[1:]...)
		}
		return fakellm.Reply{
			Text: c.answer.Output, ToolCalls: calls, CostUSD: c.answer.CostUSD,
			Tokens: llm.Tokens{Input: c.answer.InputTokens, Output: c.answer.OutputTokens}, NoUsage: c.answer.InputTokens == 0,
		}
	}
}

// systemPython prefers the system's interpreter, since a version manager's shim takes longer to start than Python does.
func systemPython(t *testing.T) string { return testkit.Program(t, "/usr/bin/python3", "python3") }
