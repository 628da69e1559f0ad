package e2e

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/testkit"
)

func sandboxedProject(t *testing.T, env ...string) *project {
	t.Helper()
	t.Parallel()
	testkit.Program(t, "python3")
	if _, err := sandbox.Open(t.Context(), sandbox.Bubblewrap, ""); err != nil {
		testkit.Missing(t, "%v", err)
	}
	return newProject(t, env...)
}

func TestCodeTestsSayHowEachCaseFailed(t *testing.T) {
	skipIfShort(t, "waits for a timeout")
	p := sandboxedProject(t, "MY_KEY=secret")
	p.write("suite.yaml", "dataset_path: cases.yaml\nmetrics: [{type: code_tests, sandbox: bubblewrap, timeout: 3s}]\n")
	p.write("cases.yaml", `
- {id: right, input: a, test: "assert f() == 1", output: "Sure:\n~~~python\ndef f(): return 1\n~~~"}
- {id: wrong, input: b, test: "assert f() == 1", output: "def f(): return 2"}
- {id: exits, input: c, test: "assert f() == 1", output: "exit(0)"}
- {id: floods, input: d, test: "assert f() == 1", output: "while True: print('a' * 99)"}
- {id: hangs, input: e, test: "assert f() == 1", output: "import time; time.sleep(60)"}
- {id: key, input: f, test: "assert key", output: "import os; key = os.environ['MY_KEY']"}
- {id: file, input: g, test: "assert text", output: "text = open('`+p.path("suite.yaml")+`').read()"}
`)
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json").says("pass_rate").omits("pass_at_2")
	run := p.json("run.json")
	for id, want := range map[string]string{
		"wrong": "assertion:", "exits": "error: the program called exit(0)", "floods": "limit: more than 1 MiB of output",
		"hangs": "time-out: still running after 3s", "key": "error: KeyError", "file": "error: FileNotFoundError",
	} {
		if got := run.Get(`per_case_results.#(case_id=="` + id + `").notes.pass_rate.reason`).String(); !strings.HasPrefix(got, want) {
			t.Errorf("%s: reason %q, want %q", id, got, want)
		}
	}
	p.wantNear("run.json", "metrics.pass_rate", 1.0/7, 1e-9)
}

func TestCodeTestsPassAtK(t *testing.T) {
	p := sandboxedProject(t)
	// Only the first call can make the folder, so one repeat is right.
	p.write("answer.sh", "if mkdir called 2>/dev/null; then echo 'x = 1'; else echo 'x = 2'; fi\n")
	p.write("cases.jsonl", `{"id": "x", "input": "Set x to 1.", "test": "assert x == 1"}`)
	const suite = "dataset_path: cases.jsonl\ntarget: {command: [sh, answer.sh]}\nmetrics:\n- type: code_tests\n  sandbox: bubblewrap\n"
	for _, tooMany := range []string{"  k: [1, 10]\n", "gate: {rules: [{metric: pass_at_10, min: 0.5}]}\n"} {
		p.write("suite.yaml", suite+tooMany)
		p.assay(2, "run", "--config", "suite.yaml", "--repeats", "5").says("pass_at_10", "--repeats 10")
	}
	if p.exists("called") {
		t.Fatal("the target was called before the refusal")
	}
	p.write("suite.yaml", suite)
	p.assay(0, "run", "--config", "suite.yaml", "--repeats", "5", "--output", "run.json")
	p.wantNear("run.json", "metrics.pass_at_1", 0.2, 1e-9)
	p.wantNear("run.json", "metrics.pass_at_2", 0.4, 1e-9)
	testkit.Equal(t, "pass_at_10 is reported", p.json("run.json").Get("metrics.pass_at_10").Exists(), false)
}

func TestCodeTestsRefuseToRunWithoutASandbox(t *testing.T) {
	t.Parallel()
	p := newProject(t, "PATH="+t.TempDir())
	p.write("cases.jsonl", `{"input": "Set x to 1.", "test": "assert x == 1", "output": "x = 1"}`)
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [code_tests]\n")
	p.assay(2, "run", "--config", "suite.yaml").says("suite.yaml:2", "no sandbox is available", "install bubblewrap", "sandbox: none")
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [{type: code_tests, sandbox: none}]\n")
	p.assay(2, "run", "--config", "suite.yaml").says("cannot use python", "install Python")
}
