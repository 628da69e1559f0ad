// Package template renders the Jinja templates of prompts, rubrics and
// programs. Values are inserted as they are: never escaped, trimmed or read as
// templates themselves.
package template

import (
	"github.com/nikolalohinski/gonja/v2"
	"github.com/nikolalohinski/gonja/v2/exec"

	"github.com/assay/assay/internal/eval"
)

// Template is a parsed template, safe for concurrent use.
type Template struct {
	source eval.Source
	parsed *exec.Template
}

// Parse reads a template. Its error is an eval.Problem.
func Parse(source eval.Source) (*Template, error) {
	parsed, err := gonja.FromString(source.Text)
	if err != nil {
		return nil, eval.Problem{Position: source.Position, Cause: err.Error()}
	}
	return &Template{source: source, parsed: parsed}, nil
}

// Text returns the template as it was written.
func (t *Template) Text() string { return t.source.Text }

// Render fills the template from a case's fields, and from extra, whose names win.
func (t *Template) Render(c *eval.Case, extra map[string]any) (string, error) {
	values := exec.NewContext(map[string]any{})
	values.Update(exec.NewContext(c.Fields)).Update(exec.NewContext(extra))
	return t.parsed.ExecuteToString(values)
}

// Check returns the faults that rendering this case would meet, such as a name
// that neither the case nor provided has.
func (t *Template) Check(c *eval.Case, provided ...string) eval.Problems {
	extra := map[string]any{}
	for _, name := range provided {
		extra[name] = ""
	}
	var problems eval.Problems
	_, err := t.Render(c, extra)
	problems.Add(c.Position, err)
	return problems
}
