package code

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/sandbox"
	"github.com/assay/assay/internal/template"
)

// codeTests is the code_tests metric.
type codeTests struct {
	passAtK
	config      runnerConfig
	template    *template.Template // nil for the default program
	fingerprint string
	syntax      syntaxCheck
}

func newCodeTests(o options, env metric.Env) (metric.Metric, error) {
	var problems problem.List
	lang, ok := languages()[o.Language]
	if !ok {
		return nil, problem.AtKey("language", "code_tests cannot run "+eval.Quote(o.Language), "use python, javascript or go")
	}
	if o.Timeout <= 0 {
		problems = append(problems, problem.AtKey("timeout", "timeout must be above zero", "write it like 10s"))
	}
	if slices.ContainsFunc(o.K, func(k int) bool { return k < 1 }) {
		problems = append(problems, problem.AtKey("k", "each k must be at least 1", "write it like k: [1, 5]"))
	}
	m := &codeTests{passAtK: newPassAtK(env.Name("pass_rate"), o.K), config: newRunnerConfig(lang, o, env)}
	if o.Program != nil {
		var err error
		m.template, err = template.Parse(*o.Program)
		problems.AddAt(o.Program.Position, err)
	}
	// The sandbox's settings are left out, so that a baseline from a laptop is valid in CI.
	m.fingerprint = eval.Fingerprint("code_tests", o.Language, m.template.Text(), o.Timeout, o.MemoryMB, o.Processes)
	return m, problems.Err()
}

func newRunnerConfig(lang language, o options, env metric.Env) runnerConfig {
	resolve := func(path string) string {
		if !filepath.IsAbs(path) {
			path, _ = filepath.Abs(filepath.Join(env.Dir, path)) // If it fails, the path is reported as absent.
		}
		return path
	}
	s := runnerConfig{
		language: lang, backend: sandbox.Backend(o.Sandbox), progress: env.Progress,
		image: cmp.Or(o.Image, lang.image), interpreter: cmp.Or(o.Interpreter, lang.interpreter),
		limits: sandbox.Limits{Time: time.Duration(o.Timeout), MemoryBytes: int64(o.MemoryMB) << 20, Processes: o.Processes},
	}
	if filepath.Base(s.interpreter) != s.interpreter && !strings.HasPrefix(s.interpreter, "/") {
		s.interpreter = resolve(s.interpreter)
	}
	for _, path := range o.Mounts {
		s.mounts = append(s.mounts, resolve(path))
	}
	return s
}

// Values gives pass_rate, then each pass_at_K.
func (m *codeTests) Values() []eval.Definition {
	values := []eval.Definition{{Name: "pass_rate", Max: 1, Fingerprint: m.fingerprint}}
	for _, k := range m.ks {
		values = append(values, eval.Definition{Name: passAtName(k), Max: 1, AggregateOnly: true, Fingerprint: m.fingerprint})
	}
	return values
}

// Needs refuses tests that would check nothing, since every output would pass them.
func (m *codeTests) Needs(c *eval.Case) metric.Needs {
	var needs metric.Needs
	if m.template == nil {
		needs.Fields = []string{"test"}
	} else {
		needs.Problems, needs.Reads = m.template.Check(c, "output", "code"), m.template.Reads("output", "code")
	}
	if len(needs.Problems) > 0 || !c.Has("test") {
		return needs
	}
	p, err := m.program(c, "")
	if err != nil {
		return needs // It may yet render with a real output; if not, Score says why.
	}
	cause, fix := m.config.language.validate(p)
	if strings.TrimSpace(p.test) == "" {
		cause, fix = "is empty", "write the tests, or remove the case"
	}
	if cause != "" {
		needs.Problems.Add(problem.At(c.Position, fmt.Sprintf("the test of case %s %s", eval.Quote(c.ID), cause), fix))
	}
	return needs
}

// Observe keeps a case's test for Preflight. Under a template the test may be a fragment, which cannot be parsed alone.
func (m *codeTests) Observe(c *eval.Case) {
	if m.template == nil && m.config.language.parseTests != "" {
		m.syntax.add(c)
	}
}

// Preflight checks the repeats, runs a trivial program in the sandbox, and parses the cases' tests there.
func (m *codeTests) Preflight(ctx context.Context, repeats int) error {
	var problems problem.List
	problems.Add(m.checkRepeats(repeats))
	for _, path := range m.config.mounts {
		if _, err := os.Stat(path); err != nil {
			problems = append(problems, problem.AtKey("mounts", err.Error(), "paths in mounts start from the suite's folder"))
		}
	}
	if len(problems) == 0 {
		r, err := m.config.runner(ctx)
		if err == nil {
			err = m.syntax.run(ctx, r, m.config.language)
		}
		problems.Add(err)
	}
	return problems.Err()
}

// Score runs the sample's program, and gives 1 for a pass or else 0 and the reason.
func (m *codeTests) Score(ctx context.Context, in *metric.Input) ([]eval.Score, error) {
	p, err := m.program(in.Case, in.Text)
	if err != nil {
		return nil, err
	}
	r, err := m.config.runner(ctx)
	if err != nil {
		return nil, err
	}
	result, err := r.run(ctx, p, m.config.limits)
	if err != nil {
		return nil, err
	}
	if result.kind == passed {
		return []eval.Score{metric.Pass()}, nil
	}
	return []eval.Score{metric.Fail(result.String())}, nil
}

func (m *codeTests) program(c *eval.Case, output string) (p program, err error) {
	p = program{code: extractCode(output, m.config.language), test: c.Text("test"), entryPoint: c.Text("entry_point")}
	if m.template == nil {
		return p, nil
	}
	p.custom = true
	p.fullSource, err = m.template.Render(c, map[string]any{"output": output, "code": p.code})
	return p, err
}
