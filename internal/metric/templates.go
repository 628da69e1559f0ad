package metric

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/template"
)

var (
	// templateTag needs a closed tag, so that a search for a lone {{ is no template.
	templateTag = lazy.Regexp(`\{\{-?\s*[\pL_"'(].*?\}\}|\{%-?\s*\pL.*?%\}`)
	loneField   = lazy.Regexp(`^\{\{\s*([\pL_][\pL\pN_]*)\s*\}\}$`)
)

// IsTemplate reports whether a text in a metric's option is read as a template.
func IsTemplate(text string) bool {
	return strings.Contains(text, "{") && templateTag().MatchString(text)
}

// firstTemplate returns the first template among a JSON value's texts, or "".
func firstTemplate(value any) (found string) {
	eval.MapLeaves(value, func(leaf any) any {
		if text, _ := leaf.(string); found == "" && IsTemplate(text) {
			found = text
		}
		return nil
	})
	return found
}

// keysWithBraces are the options in which {{ }} is left alone: of and judge hold metrics that check their own options, and the rest go
// as they are to a program or a server, for which the braces have a meaning of their own.
var keysWithBraces = []string{"transform", "context_from", "of", "judge", "code", "config", "env", "params"}

// refuseTemplates refuses a template in an option that would not fill it in. Each of options points to a struct.
func (t Type) refuseTemplates(options ...any) error {
	var problems problem.List
	for _, pointer := range options {
		all := reflect.ValueOf(pointer).Elem()
		for _, field := range reflect.VisibleFields(all.Type()) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			value := all.FieldByIndex(field.Index)
			filledIn := field.Type == reflect.TypeFor[*eval.Source]() || key == "value" && t.fillsValue
			if key == "" || filledIn || slices.Contains(keysWithBraces, key) || value.IsZero() {
				continue
			}
			var plain any
			_ = eval.DecodeJSON([]byte(eval.Text([]any{value.Interface()})), &plain) // What is not JSON holds no text.
			if text := firstTemplate(plain); text != "" {
				problems.Add(problem.AtKey(key, fmt.Sprintf("%s is not a template, so %s would never be filled in", key,
					eval.Clip(templateTag().FindString(text), 40)), templateFix(key)))
			}
		}
	}
	return problems.Err()
}

func templateFix(key string) string {
	switch key {
	case "expr":
		return `use the field's name alone, as in: output contains city; for the braces themselves, write "{" + "{"`
	case "pattern", "extract":
		return `to match a case's own pattern, use expr: output matches FIELD; for the braces themselves, write \{\{`
	case "schema":
		return "compare with a case's field by json_equal or expr; a schema that needs the braces themselves goes in a file"
	case "value":
		return `remove value, and give each case its own "expected"`
	}
	return "write the text itself"
}

// WithValueTemplate lets a type's option Value hold templates, which each case fills in. The type's New must be cheap, since it then
// runs for every sample, and its metric must have none of the optional interfaces.
func WithValueTemplate(t Type) Type {
	build := t.New
	t.fillsValue = true
	t.New = func(options any, env Env) (Metric, error) {
		given := reflect.ValueOf(options).Elem()
		written := given.FieldByName("Value").Interface()
		if firstTemplate(written) == "" {
			return build(options, env)
		}
		return newTemplated(written, func(filled any) (Metric, error) {
			own := reflect.New(given.Type())
			own.Elem().Set(given)
			own.Elem().FieldByName("Value").Set(reflect.ValueOf(filled))
			return build(own.Interface(), env)
		})
	}
	return t
}

func newTemplated(written any, build func(filled any) (Metric, error)) (Metric, error) {
	m := &templated{written: written, templates: map[string]*template.Template{}, build: build}
	var problems problem.List
	eval.MapLeaves(written, func(leaf any) any {
		if text, _ := leaf.(string); IsTemplate(text) {
			parsed, err := template.Parse(eval.Source{Text: text})
			m.templates[text] = parsed
			m.reads.Add(parsed.Reads())
			problems.Add(err)
		}
		return nil
	})
	for i, p := range problems {
		problems[i] = problem.Problem{Key: "value", Cause: p.Cause, Fix: p.Fix + literalBracesFix}
	}
	probe, err := build("1") // Any valid value will do to check the other options and to name the values.
	if problems.Add(err); len(problems) > 0 {
		return nil, problems
	}
	m.values = probe.Values()
	for i, d := range m.values {
		m.values[i].Fingerprint = eval.Fingerprint(d.Fingerprint, "template", written)
	}
	return m, nil
}

const literalBracesFix = `; for the braces themselves, write {{ "{{" }}`

// templated is a metric whose option value differs from case to case.
type templated struct {
	written   any
	templates map[string]*template.Template
	reads     eval.Reads
	values    []eval.Definition
	build     func(filled any) (Metric, error)
}

func (m *templated) Values() []eval.Definition { return m.values }

// forCase fills in the value and builds the metric. A text that is only {{ field }} becomes that field, even a number or a list.
func (m *templated) forCase(c *eval.Case) (Metric, error) {
	var problems problem.List
	filled := eval.MapLeaves(m.written, func(leaf any) any {
		text, _ := leaf.(string)
		if m.templates[text] == nil {
			return leaf
		}
		if name := loneField().FindStringSubmatch(text); name != nil && c.Has(name[1]) {
			return c.Fields[name[1]]
		}
		rendered, err := m.templates[text].Render(c, nil)
		problems.Add(err)
		return rendered
	})
	if len(problems) > 0 {
		return nil, problem.New(problems[0].Cause, problems[0].Fix+literalBracesFix)
	}
	built, err := m.build(filled)
	if invalid, ok := problem.As(err); ok {
		return nil, problem.New(fmt.Sprintf("for case %q, %s", c.ID, invalid[0].Cause), invalid[0].Fix)
	}
	return built, err
}

// Needs gives a dataset's row the template's own message, which says how to write braces. For a production event it only names the
// missing fields, so that the monitor skips the metric.
func (m *templated) Needs(c *eval.Case) Needs {
	needs := Needs{Reads: m.reads}
	_, err := m.forCase(c)
	if needs.Problems.AddAt(c.Position, err); err != nil && c.Position.File == "" {
		needs.Fields = slices.DeleteFunc(slices.Clone(m.reads.Fields), c.Has)
	}
	return needs
}

func (m *templated) Score(ctx context.Context, in *Input) ([]eval.Score, error) {
	own, err := m.forCase(in.Case)
	if err != nil {
		return nil, err
	}
	return own.Score(ctx, in)
}
