package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestVerboseShowsEverySampleWholeAndNoKey(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	testkit.Program(t, "node")
	const key = "sk-live-0123456789abcdef"
	fake := fakellm.New(t, func(call fakellm.Call) fakellm.Reply {
		if call.Model == "gpt-4o" {
			return fakellm.Reply{Text: `{"reason": "It is polite.", "score": 5}`, Delay: 5 * time.Millisecond}
		}
		return fakellm.Reply{Text: "re " + call.Prompt(), Delay: 5 * time.Millisecond}
	})
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `{"output": "re `+r.URL.Query().Get("q")+`", "echo": "`+r.Header.Get("Authorization")+`"}`)
	}))
	t.Cleanup(service.Close)
	for kind, row := range map[string]struct {
		suite string
		shows []string // QQ stands for the case's input
	}{
		"model": {"model: openai/gpt-4o-mini\nsystem_prompt: Be brief, {{ token }}.", []string{
			"--- request to openai/gpt-4o-mini (target)\n    system: Be brief, [hidden].\n\n    user: QQ\n--- reply (",
		}},
		"python": {"target: {python: 'app.py:answer'}", []string{
			"--- call to python app.py:answer\n    {\"input\":\"QQ\"}\n--- printed\n    saw QQ [hidden]\n--- returned\n    \"re QQ\"\n",
		}},
		"node": {"target: {node: 'app.mjs:answer', workers: 2}",
			[]string{"--- printed\n    saw QQ [hidden]\n--- returned\n    \"re QQ\"\n"}},
		"command": {"target: {command: [sh, app.sh]}", []string{"--- stdin\n    QQ\n--- printed\n    saw QQ " +
			"[hidden]\n--- stdout\n    re QQ\n"}},
		"http": {
			"target: {http: {url: '" + service.URL + "/?pin=z1z', query: {q: '{{ input }}'}, " +
				"headers: {Authorization: 'Bearer ${APP_API_KEY}', X-Pin: z1z}}}",
			[]string{"/?pin=[hidden]&q=QQ\n    Authorization: [hidden]\n", `{"input":"QQ"}`,
				"--- reply: 200 OK\n    {\"output\": \"re QQ\""},
		},
		"recorded": {"", nil},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, append(fake.Env(), "APP_API_KEY="+key)...)
			p.write("app.py", "import os\ndef answer(input: str):\n  print('saw', input, "+
				"os.environ['APP_API_KEY'])\n  return 're ' + input")
			p.write("app.mjs", "export function answer({input}) { console.log('saw', input, "+
				"process.env.APP_API_KEY); return 're ' + input }")
			p.write("app.sh", `q=$(cat); echo saw $q $APP_API_KEY >&2; echo re $q`)
			var cases strings.Builder
			for i := range 4 {
				fmt.Fprintf(&cases, `{"id": "c%d", "input": "ask%[1]d", "output": "re ask%[1]d", "token": %q}`+"\n", i, key)
			}
			p.write("cases.jsonl", cases.String())
			p.write("suite.yaml", "dataset_path: cases.jsonl\njudge_model: openai/gpt-4o\n"+
				"metrics: [{type: llm_judge, name: polite, rubric: Is it polite?}]\n"+row.suite)
			log := p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json", "--verbose").omits(key, "z1z").stderr
			samples := strings.Split(log, "=== case c")[1:]
			testkit.Equal(t, "samples", len(samples), 4)
			for _, sample := range samples {
				input, one := "ask"+sample[:1], output{t: t, stderr: sample}
				testkit.Equal(t, "mentions of other cases", strings.Count(sample, "re ask"), strings.Count(sample, "re "+input))
				one.says("--- request to openai/gpt-4o (judge of polite)\n", "Is it polite?", `{"reason": "It is polite.", "score": 5}`,
					"--- output\n    re "+input+"\n", "--- scores\n    polite 5: It is polite.\n")
				for _, text := range row.shows {
					one.says(strings.ReplaceAll(text, "QQ", input))
				}
			}
			if kind == "model" {
				p.assay(0, "run", "--config", "suite.yaml", "--case", "c2", "--verbose").says("=== case c2",
					"(stored earlier").omits("=== case c1")
			}
		})
	}
}
