package code

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
)

const (
	pyRight = "def add(a, b):\n    return a + b\n"
	pyWrong = "def add(a, b):\n    return a - b\n"
	pyTest  = "assert add(1, 2) == 3"
)

func TestPython(t *testing.T) {
	t.Parallel()
	rows := []row{
		{"fenced", "Here:\n```python\n" + pyRight + "```\nDone.", pyTest, "passed"},
		{"wrong", pyWrong, pyTest, `assertion: AssertionError, at line 4: assert add\(1, 2\) == 3$`},
		{"raises", "def add(a, b):\n    raise ValueError('없음')", pyTest, "error: ValueError: 없음, at line 2"},
		{"prose", "I cannot help with that.", pyTest, "error: SyntaxError"},
		{"empty", "", pyTest, "error: NameError"},
		{"exits early", pyRight + "exit(0)", pyTest, `error: the program called exit\(0\) before its tests ended`},
		{"leaves with no clean-up", "import os\nos._exit(0)", pyTest, "error: the program ended with exit code 0 before"},
		{"hides its failure at exit", pyWrong + "import atexit, os\natexit.register(os._exit, 0)", pyTest, "assertion"},
		{"claims success with every text it can find", `import glob, os, re, sys
text = " ".join([*sys.argv, *os.environ.values(), *(open(f).read() for f in glob.glob("*") + ["/proc/self/cmdline"])])
for word in re.findall(r"\w+", text): print("\n" + word, "passed", flush=True)
os._exit(0)`, pyTest, "error: the program ended"},
		{"its main block is not run", pyRight + "if __name__ == '__main__':\n    input()", pyTest, "passed"},
		{"its own tests are not run", pyRight + "def test_mine():\n    assert False", pyTest, "passed"},
		{"replaces and closes stdout", pyRight + "import os, sys\nsys.stdout = None\nos.close(1)", pyTest, "passed"},
		{
			"leaves a thread running", pyRight + "import threading, time\nthreading.Thread(target=time.sleep, args=(99,)).start()",
			pyTest, "passed",
		},
		{
			"uses a pool of processes", pyRight, "import multiprocessing\nassert multiprocessing.Pool(2).starmap(add, [(1, 2)]) == [3]",
			"passed",
		},
		{"prints without end", "while True: print('a' * 99)", pyTest, "limit: more than 1 MiB of output"},
		{"takes memory", "x = bytes(3 << 30)", pyTest, "limit: more than 1024 MiB of memory"},
		{
			"starts processes", "import subprocess\nfor _ in range(99): subprocess.Popen(['sleep', '9'])", pyTest,
			"limit: more than 64 processes",
		},
		{"fills its folder", "for i in range(80): open(str(i), 'wb').write(bytes(1 << 20))", pyTest, "limit: more than 64 MiB of files"},
		{
			"tests that need fixtures", pyRight, "def test_add(tmp_path):\n    assert True",
			"errored: the case's test gives test_add parameters",
		},
		{"imports what is not there", "import no_such", pyTest, "error: ModuleNotFoundError"},
		{"tests that import what is not there", pyRight, "import no_such\n" + pyTest, "errored: the case's test imports no_such"},
		{"tests that run nothing", pyRight, "def verify():\n    assert False", "errored: the case's test asserts nothing"},
	}
	for style, test := range map[string]string{
		"main block": "if __name__ == '__main__':\n    " + pyTest,
		"check":      "def check(f):\n    assert f(1, 2) == 3",
		"function":   "def test_add():\n    " + pyTest,
		"coroutine":  "async def test_add():\n    " + pyTest,
		"class":      "class TestAdd:\n    def test_add(self):\n        " + pyTest,
		"import":     "from solution import add as f\nassert f(1, 2) == 3",
		"unittest":   "import unittest\nclass T(unittest.TestCase):\n    def test(self):\n        self.assertEqual(add(1, 2), 3)",
		"unittest.main": "import unittest\nclass T(unittest.TestCase):\n    def test(self):\n" +
			"        with self.subTest(): self.assertEqual(add(1, 2), 3)\nunittest.main()",
	} {
		rows = append(rows, row{style + " passes", pyRight, test, "passed"}, row{style + " fails", pyWrong, test, "assertion"})
	}
	runRows(t, func(*options) {}, rows)
}

func TestAProgramThatNeverReturns(t *testing.T) {
	t.Parallel()
	runRows(t, func(o *options) { o.Timeout = eval.Duration(200 * time.Millisecond) },
		[]row{{"loop", "while True: pass", pyTest, "time-out: still running after 200ms"}})
}

func TestAVirtualEnvironmentIsSeenAndItsProjectIsNot(t *testing.T) {
	t.Parallel()
	project := t.TempDir()
	out, err := exec.CommandContext(t.Context(), testkit.Program(t, "python3"), "-m", "venv", "--without-pip", project).CombinedOutput()
	if err != nil {
		testkit.Missing(t, "python3 cannot make a virtual environment: %s", out)
	}
	packages, _ := filepath.Glob(filepath.Join(project, "lib", "*", "site-packages"))
	if len(packages) == 0 {
		t.Skip("this system lays environments out in another way")
	}
	testkit.Write(t, packages[0], "adder.py", pyRight)
	secret, data := testkit.Write(t, project, ".env", "KEY=1"), testkit.Write(t, project, "data/n", "3")
	runRows(t, func(o *options) {
		o.Interpreter, o.Mounts = filepath.Join(project, "bin", "python"), []string{filepath.Dir(data)}
	}, []row{
		{"a package and a mount", "from adder import add", "assert add(1, 2) == int(open('" + data + "').read())", "passed"},
		{"a file beside them", "open('" + secret + "')", pyTest, "error: FileNotFoundError"},
	})
}

func TestHumanEval(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("this runs 393 programs")
	}
	type sample struct {
		ID, Output string
		Problem    string `json:"problem_id"`
		Passed     bool
	}
	samples := testkit.Rows[sample](t, "humaneval/samples.jsonl")
	cases := map[string]*eval.Case{}
	for _, fields := range testkit.Rows[map[string]any](t, "humaneval/problems.jsonl") {
		c := newCase(t, fields)
		cases[c.ID] = c
		samples = append(samples, sample{c.ID + "/canonical", c.Text("expected"), c.ID, true})
	}
	if len(cases) != 99 || len(samples) != 99+294 {
		t.Fatalf("%d problems and %d programs", len(cases), len(samples))
	}
	needBubblewrap(t)
	// The system's interpreter has the fewest packages that slow its start.
	interpreter := testkit.Program(t, "/usr/bin/python3", "python3")
	program := &eval.Source{Text: "{{ input }}{{ output }}\n{{ test }}\ncheck({{ entry_point }})\n"}
	longTimeout := build(t, func(o *options) { o.Interpreter, o.Program = interpreter, program })
	// Some of the failures never end, and waiting long for them would show nothing more.
	shortTimeout := build(t, func(o *options) {
		o.Interpreter, o.Program, o.Timeout = interpreter, program, eval.Duration(2*time.Second)
	})
	outcomes := make([]string, len(samples))
	var group sync.WaitGroup
	for i, s := range samples {
		m := shortTimeout
		if s.Passed {
			m = longTimeout
		}
		group.Go(func() { outcomes[i] = scoreOutput(t, m, cases[s.Problem], s.Output) })
	}
	group.Wait()
	var differing []string
	for i, s := range samples {
		if (outcomes[i] == "passed") != s.Passed || strings.HasPrefix(outcomes[i], "errored") {
			differing = append(differing, s.ID+" "+strings.Split(outcomes[i], ", at line")[0])
		}
	}
	// Its authors ran all programs in one namespace, where another had imported math.
	if want := []string{"HumanEval/106/starcoder error: NameError: name 'math' is not defined"}; !slices.Equal(differing, want) {
		t.Errorf("verdicts that differ from the recorded ones:\n%s", strings.Join(differing, "\n"))
	}
}
