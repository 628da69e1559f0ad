package template

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/exec"
	"github.com/nikolalohinski/gonja/v2/loaders"
	"github.com/nikolalohinski/gonja/v2/nodes"
	"github.com/nikolalohinski/gonja/v2/parser"

	"github.com/assay/assay/internal/eval"
)

// jinja is a template that needs the engine.
type jinja struct {
	parsed *exec.Template
	// optional holds the names whose absence a condition or default would hide.
	optional map[string]bool
}

var environment = sync.OnceValue(func() *exec.Environment {
	refused := map[string]parser.ControlStructureParser{}
	for _, tag := range []string{"include", "import", "from", "extends", "block"} {
		refused[tag] = func(_, args *parser.Parser) (nodes.ControlStructure, error) {
			return nil, args.Error(fmt.Sprintf("{%% %s %%} is not available, since a template reads no other file", tag), args.Current())
		}
	}
	return &exec.Environment{
		Context:           exec.EmptyContext().Update(builtins.GlobalFunctions).Update(exec.NewContext(map[string]any{"range": boundedRange})),
		Filters:           exec.NewFilterSet(map[string]exec.FilterFunction{}).Update(builtins.Filters).Update(ownFilters()),
		Tests:             builtins.Tests,
		ControlStructures: exec.NewControlStructureSet(map[string]parser.ControlStructureParser{}).Update(builtins.ControlStructures).Update(exec.NewControlStructureSet(refused)),
		Methods:           builtins.Methods,
	}
})

// onlyText is a loader that has one template and no way to any other.
type onlyText string

func (t onlyText) Read(string) (io.Reader, error)         { return strings.NewReader(string(t)), nil }
func (t onlyText) Resolve(path string) (string, error)    { return path, nil }
func (t onlyText) Inherit(string) (loaders.Loader, error) { return t, nil }

func (t *Template) parseJinja(text string) error {
	settings := config.New()
	settings.StrictUndefined, settings.KeepTrailingNewline = true, true
	t.jinja = &jinja{optional: map[string]bool{}}
	err := contain(func() (err error) {
		t.jinja.parsed, err = exec.NewTemplate("template", settings, onlyText(text), environment())
		return err
	})
	if err == nil {
		return t.adapt()
	}
	cause := strings.TrimPrefix(err.Error(), fmt.Sprintf("failed to parse template '%s': ", text))
	line := lineOf(errors.New(cause))
	if fault, ok := errors.AsType[*parser.SyntaxError](err); ok {
		cause, line = fault.Message, fault.Line
		if fault.Raw != "" {
			cause += " near " + eval.Quote(fault.Raw)
		}
	}
	return eval.Problem{
		Position: t.at(line), Cause: fmt.Sprintf("this template is not valid Jinja: %.300s", cause),
		Fix: "close each {{ }} and {% %}; to keep such braces as text, put them between {% raw %} and {% endraw %}",
	}
}

// contain turns a panic into an error. The engine panics on such things as a
// division by zero, and our filters do to leave it at once.
func contain(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return f()
}

func (j *jinja) render(names []use, c *eval.Case, extra map[string]any) (string, error) {
	values := map[string]any{stepsName: new(int)}
	for _, u := range names {
		if value, ok := lookup(u.name, c, extra); ok {
			values[u.name] = toEngine(value)
		}
	}
	var text strings.Builder
	err := contain(func() error { return j.parsed.Execute(&text, exec.NewContext(values)) })
	return text.String(), err
}
