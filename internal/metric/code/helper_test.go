package code

import (
	"io"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/testkit"
)

// build makes the metric under bubblewrap, with time to spare on a busy machine.
func build(tb testing.TB, change func(*options)) *codeTests {
	tb.Helper()
	kind := Types()[0]
	o := kind.Options().(*options)
	o.Sandbox, o.Timeout = string(sandbox.Bubblewrap), eval.Duration(time.Minute)
	change(o)
	m, err := kind.New(o, metric.Env{Progress: io.Discard})
	if err != nil {
		tb.Fatal(err)
	}
	return m.(*codeTests)
}

var bubblewrap struct {
	sync.Once
	err error
}

func needBubblewrap(tb testing.TB) {
	tb.Helper()
	bubblewrap.Do(func() { _, bubblewrap.err = sandbox.Open(tb.Context(), sandbox.Bubblewrap, "") })
	if bubblewrap.err != nil {
		testkit.Missing(tb, "%v", bubblewrap.err)
	}
}

func newCase(tb testing.TB, fields map[string]any) *eval.Case {
	tb.Helper()
	if fields["input"] == nil {
		fields["input"] = "Write add."
	}
	c, err := eval.NewCase(fields, problem.Position{File: "cases.jsonl", Line: 3})
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

// scoreOutput is "passed", a failure's reason, or "errored: " and the error.
func scoreOutput(tb testing.TB, m *codeTests, c *eval.Case, output string) string {
	tb.Helper()
	needBubblewrap(tb)
	testkit.Program(tb, m.config.interpreter)
	scores, err := m.Score(tb.Context(), &metric.Input{Sample: &eval.Sample{Case: c, Output: eval.Output{Text: output}}})
	switch {
	case err != nil:
		return "errored: " + err.Error()
	case scores[0].Value == 1:
		return "passed"
	}
	return scores[0].Reason
}

// row is an output, its tests, and a pattern for the start of the outcome.
type row struct{ name, output, test, want string }

func runRows(t *testing.T, change func(*options), rows []row) {
	t.Helper()
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			m, c := build(t, change), newCase(t, map[string]any{"test": r.test, "entry_point": "add"})
			if problems := m.Needs(c).Problems; len(problems) > 0 {
				t.Fatal(problems)
			}
			if got := scoreOutput(t, m, c, r.output); !regexp.MustCompile("^" + r.want).MatchString(got) {
				t.Errorf("got  %s\nwant %s", got, r.want)
			}
		})
	}
}
