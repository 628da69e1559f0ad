package code

import (
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

// summarise aggregates cases written as one letter for each repeat: pass, fail or errored.
func summarise(m *codeTests, cases ...string) eval.Summary {
	aggregate := m.NewAggregate()
	for _, letters := range cases {
		results := make([]eval.Result, len(letters))
		for i, letter := range letters {
			score := eval.Score{Name: "pass_rate", Note: eval.Note{Status: eval.Scored}}
			switch letter {
			case 'p':
				score.Value = 1
			case 'e':
				score.Status = eval.Errored
			}
			results[i].Set(score)
		}
		aggregate.Add(nil, results)
	}
	summary := eval.Summary{Metrics: map[string]float64{}, Statistics: map[string]eval.Statistic{}}
	aggregate.Finish(&summary)
	return summary
}

func TestPassAtK(t *testing.T) {
	m := build(t, func(*options) {})
	summary := summarise(m, "ffpff")
	for name, want := range map[string]float64{"pass_at_1": 0.2, "pass_at_2": 0.4, "pass_at_5": 1} {
		testkit.Within(t, name, 1e-12, []float64{summary.Metrics[name]}, want)
	}
	if len(summary.Metrics) != 5 || len(summary.Statistics) != 5 {
		t.Errorf("five repeats gave %v", summary.Metrics)
	}
	if got := m.RepeatsNeeded("pass_at_10"); got != 10 {
		t.Errorf("pass_at_10 needs %d repeats", got)
	}
}

func TestPassAtKDoesNotTakeAnErrorForAFailure(t *testing.T) {
	summary := summarise(build(t, func(*options) {}), "pf", "fe")
	s := summary.Statistics["pass_at_2"]
	if summary.Metrics["pass_at_1"] != 0.25 || summary.Metrics["pass_at_2"] != 1 || s.Scored != 2 || s.Errored != 2 {
		t.Errorf("%v, %+v", summary.Metrics, s)
	}
}

func TestPreflightRefuses(t *testing.T) {
	t.Parallel()
	needBubblewrap(t)
	// It answers as Python does, and then cannot run anything.
	broken := testkit.Write(t, t.TempDir(), "python",
		"#!/bin/sh\n[ $1 = -I ] && echo \"[\\\"$0\\\"]\" && exit\necho no libpython >&2; exit 127")
	if err := os.Chmod(broken, 0o755); err != nil {
		t.Fatal(err)
	}
	for want, change := range map[string]func(*options){
		"pass_at_10 needs 10 repeats of each case, and this run makes 5": func(o *options) { o.K = []int{10, 1} },
		"cannot use no-such-python":                                      func(o *options) { o.Interpreter = "no-such-python" },
		"no libpython":                                                   func(o *options) { o.Interpreter = broken },
		"no-such-folder":                                                 func(o *options) { o.Mounts = []string{"no-such-folder"} },
	} {
		err := build(t, change).Preflight(t.Context(), 5)
		if _, ok := problem.As(err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestTestsThatWouldCheckNothingAreRefused(t *testing.T) {
	for _, tt := range []struct{ language, test, want string }{
		{"python", " \n", "is empty"},
		{"python", "def check(f):\n    assert f(1)", "defines check and never calls it"},
		{"javascript", "const testAdd = () => assert(false)", "defines testAdd and never calls it"},
		{"go", "func check() {}", "has no test to run"},
		{"go", "import \"example.com/assert\"\n" + goTest, "imports example.com/assert"},
		{"go", "func TestMain(m *testing.M) {}", "has a TestMain"},
	} {
		m := build(t, func(o *options) { o.Language = tt.language })
		got := m.Needs(newCase(t, map[string]any{"id": "c1", "test": tt.test})).Problems.Error()
		if !strings.HasPrefix(got, `cases.jsonl:3: the test of case "c1" `+tt.want) {
			t.Errorf("%q: %s", tt.test, got)
		}
	}
}

func TestUnconfined(t *testing.T) {
	t.Parallel()
	runRows(t, func(o *options) { o.Sandbox = "none" }, []row{{"python", pyRight, pyTest, "passed"}})
	runRows(t, func(o *options) { o.Sandbox, o.Language = "none", "go" }, []row{{"go", goRight, goTest, "passed"}})
}

func BenchmarkCase(b *testing.B) {
	for _, r := range []row{
		{name: "python", output: pyRight, test: pyTest},
		{name: "javascript", output: "const add = (a, b) => a + b", test: "assert(add(1, 2) === 3)"},
		{name: "go", output: goRight, test: goTest},
	} {
		b.Run(r.name, func(b *testing.B) {
			m, c := build(b, func(o *options) { o.Language = r.name }), newCase(b, map[string]any{"test": r.test})
			scoreOutput(b, m, c, r.output)
			for b.Loop() {
				if got := scoreOutput(b, m, c, r.output); got != "passed" {
					b.Fatal(got)
				}
			}
		})
	}
}
