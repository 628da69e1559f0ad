package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// writesNoSecret requires that no file but the suite holds any of the texts.
func (p *project) writesNoSecret(texts ...string) {
	p.t.Helper()
	err := fs.WalkDir(os.DirFS(p.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		for _, text := range texts {
			if err == nil && !entry.IsDir() && name != "suite.yaml" && strings.Contains(p.read(name), text) {
				p.t.Errorf("%s holds %q", name, text)
			}
		}
		return err
	})
	if err != nil {
		p.t.Fatal(err)
	}
}

func TestAnEchoedLoginIsHidden(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/answer" {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, password, _ := r.BasicAuth()
		fmt.Fprintf(w, "%s sent %s with %s", r.Method, r.Header.Get("Authorization"), password)
	}))
	defer server.Close()
	address := strings.Replace(server.URL, "//", "//me:open%2Fsesame@", 1)
	secrets := []string{"sesame", base64.RawStdEncoding.EncodeToString([]byte("me:open/sesame"))}
	p := newProject(t, "SLACK_WEBHOOK_URL="+address+"/hook")
	p.write("cases.jsonl", quizCases(2))
	suite := "dataset_path: cases.jsonl\nmetrics: [exact_match]\ntarget: {http: {url: '%s/%s'}}\n" +
		"export: {pushgateway: '%[1]s', influxdb: {url: '%[1]s', database: evals}}\n"

	p.write("suite.yaml", fmt.Sprintf(suite, address, "answer"))
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "base.json", "--notify", "slack").omits(secrets...).
		says("PUT sent [hidden] with [hidden]", "InfluxDB was not sent: 400", "Slack message was not sent: 400")
	p.want("base.json", "per_case_results.0.output", "POST sent [hidden] with [hidden]", "per_case_results.0.masked", "true")
	p.assay(0, "report", "base.json", "--output", "report.html")

	p.write("suite.yaml", fmt.Sprintf(suite, address, "fail"))
	p.assay(3, "run", "--config", "suite.yaml").says("POST sent [hidden]").omits(secrets...)
	p.writesNoSecret(secrets...)
}

func TestAnErrorThatQuotesTheEnvironment(t *testing.T) {
	t.Parallel()
	variables := []string{
		"LEAK_WEBHOOK_URL=http://127.0.0.1:9/services/T0/B0/canary1x9", "LEAK_CUSTOM_HEADERS=X-Gate: canary2\tx\nX-Other: canary3x",
		"LEAK_PAT=ghp_canary4", `LEAK_PASS=can'ary5"é\`, "LEAK_URL=postgres://shop:canary6%2F@db/shop",
	}
	const python = `import json, os, urllib.parse as u
def quote(*_):
    e = {k: v for k, v in os.environ.items() if k.startswith("LEAK_")}
    alone = [u.unquote(u.urlsplit(e["LEAK_URL"]).password), e["LEAK_CUSTOM_HEADERS"].split(" ")[-1]]
    raise Exception(e, json.dumps(e), u.urlencode(e), alone)
`
	const node = `exports.quote = () => {
  const e = Object.entries(process.env).filter(([name]) => name.startsWith("LEAK_"));
  throw new Error(require("util").inspect(e) + JSON.stringify(e) + encodeURIComponent(e));
};`
	for name, row := range map[string]struct{ program, suite string }{
		"python":  {"python3", "target: {python: 'app.py:quote'}\nmetrics: [exact_match]"},
		"node":    {"node", "target: {node: 'app.cjs:quote'}\nmetrics: [exact_match]"},
		"command": {"sh", "target: {command: [sh, -c, 'env | grep -A1 LEAK_ >&2; exit 1']}\nmetrics: [exact_match]"},
		"scorer":  {"python3", "target: {command: [echo, 'yes']}\nmetrics: [{type: python, function: 'app.py:quote'}]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testkit.Program(t, row.program)
			p := newProject(t, variables...)
			p.write("app.py", python)
			p.write("app.cjs", node)
			p.write("cases.jsonl", quizCases(1))
			p.write("suite.yaml", "dataset_path: cases.jsonl\n"+row.suite)
			p.assay(3, "run", "--config", "suite.yaml").says("[hidden]").omits("canary", "ary5")
			p.writesNoSecret("canary", "ary5")
		})
	}
}

func TestAMaskedOutputIsCounted(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "sh")
	const warning, key = "1 of 2 outputs held the value of a secret", "sk-canary-31415926"
	for name, target := range map[string]string{
		"an application": `target: {command: [sh, -c, 'if [ $ASSAY_CASE_ID = a ]; then echo $SORT_KEY; else echo $OPENAI_API_KEY; fi']}`,
		"a model":        "model: openai/quiz",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
				if text, asked := map[string]string{"first": "shipping", "second": key}[c.Prompt()]; asked {
					return fakellm.Reply{Text: text}
				}
				return fakellm.Reply{Text: `{"reason": "sent with ` + strings.ReplaceAll(key, "-", `\u002d`) + `", "score": 5}`}
			})
			p := newProject(t, append(fake.Env(), "SORT_KEY=shipping", "OPENAI_API_KEY="+key)...)
			p.write("cases.jsonl",
				`{"id": "a", "input": "first", "expected": "shipping"}`+"\n"+`{"id": "b", "input": "second", "expected": "no"}`)
			p.write("suite.yaml",
				"dataset_path: cases.jsonl\nmetrics: [exact_match, {type: llm_judge, model: openai/judge}]\ncache: all\n"+target)
			for _, more := range [][]string{nil, {"--resume"}, {"--outputs", "run0.json"}, {}} {
				file := fmt.Sprintf("run%d.json", len(more))
				p.assay(0, append([]string{"run", "--config", "suite.yaml", "--output", file}, more...)...).says(warning)
				p.want(file, "per_case_results.#.output", `["shipping","[hidden]"]`, "metrics.exact_match", "0.5")
			}
			p.writesNoSecret("canary")
		})
	}
}
