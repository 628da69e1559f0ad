package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/testkit"
)

// specialText is text that a template, a shell or JSON would each like to change.
const specialText = ` Explain {{ total }} and {# in a < b & "c" $(id) 환불`

// failingApps each print a line and return their input, unless told to crash or hang.
var failingApps = map[string]string{
	"app.sh": `input=$(cat); echo noise >&2
case $input in crash) exit 9;; hang) sleep 600;; esac
printf '%s\n' "$input"`,
	"app.py": `import asyncio, os
async def answer(case):
    print("noise")
    assert "expected" not in case
    if case["input"] == "crash": os._exit(9)
    if case["input"] == "hang": await asyncio.sleep(600)
    return case["input"]`,
	"app.mjs": `export async function answer({ input, expected }) {
  console.log("noise");
  if (input === "crash" || expected) process.exit(9);
  while (input === "hang");
  return input;
}`,
}

func failingService(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	switch question := gjson.GetBytes(body, "question"); question.Str {
	case "crash":
		http.Error(w, "status 9", http.StatusInternalServerError)
	case "hang":
		<-r.Context().Done()
	default:
		_, _ = io.WriteString(w, `{"reply": [{"text": `+question.Raw+`}]}`)
	}
}

func TestATargetsCrashOrHangFailsOneCase(t *testing.T) {
	skipIfShort(t, "waits for a timeout")
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(failingService))
	t.Cleanup(service.Close)
	for program, target := range map[string]string{
		"sh": "command: [sh, app.sh]", "python3": "python: 'app.py:answer'", "node": "node: 'app.mjs:answer'",
		"http": "http: {url: '" + service.URL + "', body: {question: '{{ input }}'}, output: reply.0.text}",
	} {
		t.Run(program, func(t *testing.T) {
			if t.Parallel(); program != "http" {
				testkit.Program(t, program)
			}
			p := newProject(t)
			for name, source := range failingApps {
				p.write("evals/"+name, source)
			}
			p.write("evals/cases.yaml", "- {input: crash, expected: a}\n- {input: hang, expected: a}\n"+
				"- {input: &a '"+specialText+"', expected: *a}\n- {input: b, expected: c}\n")
			suite := "dataset_path: cases.yaml\nmax_concurrency: 1\ntarget: {timeout: 5s, " + target + "}\nmetrics: [exact_match]\n"
			p.write("evals/suite.yaml", suite+"max_error_rate: 0.5\n")
			p.assay(0, "run", "--config", "evals/suite.yaml", "--output", "run.json").says("status 9", "timeout of 5s")
			p.want("run.json", "metrics.exact_match", "0.5", "statistics.exact_match.errored", "2",
				"per_case_results.2.output", specialText, "per_case_results.0.scores", "")
			if !p.json("run.json").Get("metrics.p95_latency_ms").Exists() {
				t.Error("the answers were not timed")
			}

			p.write("evals/suite.yaml", suite)
			p.assay(3, "run", "--config", "evals/suite.yaml", "--limit", "1")
		})
	}
}

func TestATargetThatCannotStartIsOneProblem(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	p := newProject(t)
	p.write("cases.jsonl", quizCases(20))
	p.write("app.py", "import no_such_package\n")
	for target, want := range map[string]string{
		"{command: [./absent.sh]}":        `the command "./absent.sh" cannot be run`,
		"{python: 'app.py:answer'}":       "No module named 'no_such_package'",
		"{http: {url: '${NO_SUCH_URL}'}}": "NO_SUCH_URL is not set",
	} {
		p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [exact_match]\ntarget: "+target)
		if out := p.assay(2, "run", "--config", "suite.yaml").says("suite.yaml:3", want); strings.Count(out.stderr, want) != 1 {
			t.Errorf("the problem is not told exactly once:\n%s", out.stderr)
		}
	}
}
