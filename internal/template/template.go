// Package template renders the Jinja templates of prompts, rubrics and
// programs. Values are inserted as they are: never escaped, trimmed or read as
// templates themselves. An undefined name is an error, except in a condition
// or before the default filter. A template cannot read files.
package template

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/template/jinja"
)

// Template is a parsed template, safe for concurrent use.
type Template struct {
	source eval.Source
	// names holds the first use of each name that the template reads.
	names []jinja.Name
	// A simple template, with only text and {{ name }}, is rendered from parts, which is much faster. Any other has jinja instead.
	parts []part
	jinja *jinja.Template
}

// part is a piece of text and the variable that follows it. The last part has no variable.
type part struct {
	text string
	name jinja.Name
}

// Parse reads a template. Its error is a problem.Problem.
func Parse(source eval.Source) (*Template, error) {
	t := &Template{source: source}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source.Text)
	if t.parts = splitSimple(text); t.parts != nil {
		for _, p := range t.parts[:len(t.parts)-1] {
			if !t.Uses(p.name.Text) {
				t.names = append(t.names, p.name)
			}
		}
		return t, nil
	}
	parsed, err := jinja.Parse(text)
	if err != nil {
		return nil, problem.At(t.position(err.Line), err.Cause, fixFor(err, "correct the template"))
	}
	t.jinja, t.names = parsed, parsed.Names
	return t, nil
}

var simpleVariable = lazy.Regexp(`\{\{[ \t]*([\pL_][\pL\pN_]*)[ \t]*\}\}`)

// splitSimple splits a simple template into parts. It returns nil if the template needs the Jinja interpreter.
func splitSimple(text string) []part {
	var parts []part
	start, line := 0, 1
	for _, match := range simpleVariable().FindAllStringSubmatchIndex(text, -1) {
		before, name := text[start:match[0]], text[match[2]:match[3]]
		if strings.HasSuffix(before, "{") || slices.Contains([]string{"true", "false", "none"}, strings.ToLower(name)) {
			return nil
		}
		line += strings.Count(before, "\n")
		parts, start = append(parts, part{before, jinja.Name{Text: name, Line: line}}), match[1]
	}
	parts = append(parts, part{text: text[start:]})
	for _, p := range parts {
		if strings.Contains(p.text, "{{") || strings.Contains(p.text, "{%") || strings.Contains(p.text, "{#") {
			return nil
		}
	}
	return parts
}

// Text returns the template as it was written, or "" if t is nil.
func (t *Template) Text() string {
	if t == nil {
		return ""
	}
	return t.source.Text
}

// Uses reports whether the template mentions a name.
func (t *Template) Uses(name string) bool {
	return slices.ContainsFunc(t.names, func(n jinja.Name) bool { return n.Text == name })
}

// Render fills the template from a case's fields and from extra, which takes
// precedence. Numbers appear as they were written, lists and maps as JSON, and a
// conversation as its transcript. The error is a problem.Problem.
func (t *Template) Render(c *eval.Case, extra map[string]any) (string, error) {
	if t.jinja != nil {
		text, err := t.jinja.Render(func(name string) (any, bool) { return lookupOrNull(name, c, extra) })
		if err != nil {
			return "", t.renderProblem(err, c, slices.Collect(maps.Keys(extra)))
		}
		return text, nil
	}
	pieces := make([]string, 0, 16)
	for _, p := range t.parts {
		if p.text != "" {
			pieces = append(pieces, p.text)
		}
		if p.name.Text == "" {
			break
		}
		value, ok := lookup(p.name.Text, c, extra)
		if !ok {
			return "", t.missingProblem(p.name.Text, c, slices.Collect(maps.Keys(extra)))
		}
		pieces = append(pieces, eval.Text(value))
	}
	return strings.Join(pieces, ""), nil
}

// lookup returns a name's value. It also matches fields that are spelled like spreadsheet columns: city finds City.
func lookup(name string, c *eval.Case, extra map[string]any) (any, bool) {
	if value, ok := extra[name]; ok {
		return value, true
	}
	if name == "input" && c.Messages != nil {
		return c.Input(), true
	}
	if value := c.Fields[name]; value != nil {
		return value, true
	}
	folded := eval.Fold(name)
	switch {
	case folded == "expected_output":
		return lookup("expected", c, extra)
	case folded != name && (eval.FieldName(name) == folded || extra[folded] != nil):
		return lookup(folded, c, extra)
	case name == "id":
		return c.ID, true
	case name == "messages" && c.Messages != nil:
		return messageMaps(c.Messages), true
	}
	for _, field := range slices.Sorted(maps.Keys(c.Fields)) {
		if c.Has(field) && eval.Fold(field) == folded {
			return c.Fields[field], true
		}
	}
	return nil, false
}

// lookupOrNull is lookup, but also reports a field that holds null as present.
func lookupOrNull(name string, c *eval.Case, extra map[string]any) (any, bool) {
	if value, ok := lookup(name, c, extra); ok {
		return value, true
	}
	_, null := c.Fields[name]
	return nil, null
}

func messageMaps(messages []eval.Message) []any {
	list := make([]any, len(messages))
	for i, m := range messages {
		list[i] = m.ChatMessage(m.Content)
	}
	return list
}

// position returns the file and line of one of the template's lines.
func (t *Template) position(line int) problem.Position {
	pos := t.source.Position
	if pos.Line > 0 && line > 1 {
		pos.Line += line - 1
	}
	return pos
}

func (t *Template) describeAt(line int) string {
	if t.source.Position.File == "" {
		return "the template"
	}
	return fmt.Sprintf("the template at %s", t.position(line))
}
