package promptfoo

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/template"
	"github.com/assay/assay/internal/yamltree"
)

var (
	tag         = lazy.Regexp(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	printed     = lazy.Regexp(`\{\{-?\s*([A-Za-z_]\w*)\s*(?:-?\}\}|\|\s*(\w+))`)
	looped      = lazy.Regexp(`\{%-?\s*for\s[\w\s,]+\sin\s+(\w+)\s*-?%\}`)
	bound       = lazy.Regexp(`\{%-?\s*(?:for|set)\s+(\w+)(?:\s*,\s*(\w+))?`)
	envVariable = lazy.Regexp(`\{\{\s*env\.(\w+)\s*\}\}`)
	dumpFilter  = lazy.Regexp(`\|\s*dump\b`)
	lengthOf    = lazy.Regexp(`\.length\b`)
	// promptfoo takes a text with an unfinished tag literally.
	unfinishedTag = lazy.Regexp(`\{%[^%]*$|\{\{[^}]*$|\{#[^#]*$`)
)

func isTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

// literal returns a template that renders as text.
func literal(text string) string {
	return strings.NewReplacer("{{", `{{ "{{" }}`, "{%", `{{ "{%" }}`, "{#", `{{ "{#" }}`).Replace(text)
}

// jinja respells what Nunjucks has under another name.
func jinja(source string) string {
	if unfinishedTag().MatchString(source) && !strings.Contains(source, "endraw") {
		return literal(source)
	}
	return tag().ReplaceAllStringFunc(source, func(code string) string {
		code = lengthOf().ReplaceAllString(dumpFilter().ReplaceAllString(code, "| tojson"), " | length")
		return strings.NewReplacer("elseif", "elif", "===", "==", "!==", "!=").Replace(code)
	})
}

// allTemplates reports whether every string within a value can be read as a template.
func allTemplates(n *yamltree.Node) bool {
	if n == nil {
		return true
	}
	_, err := template.Parse(eval.Source{Text: jinja(n.Text)})
	return err == nil && !slices.ContainsFunc(n.Items, func(item *yamltree.Node) bool { return !allTemplates(item) }) &&
		!slices.ContainsFunc(n.Entries, func(entry yamltree.Entry) bool { return !allTemplates(entry.Value) })
}

// blanks gives an empty value for each variable that a template prints or loops over and
// vars lacks. Nunjucks takes a missing one for empty, where assay would refuse it.
func blanks(source string, vars map[string]any) (missing object) {
	for _, match := range looped().FindAllStringSubmatch(source, -1) {
		missing.fill(match[1], []any{})
	}
	for _, match := range printed().FindAllStringSubmatch(source, -1) {
		if match[2] != "default" && match[2] != "d" {
			missing.fill(match[1], "")
		}
	}
	own := slices.Concat(bound().FindAllStringSubmatch(source, -1)...)
	return slices.DeleteFunc(missing, func(f field) bool { return vars[f.key] != nil || slices.Contains(own, f.key) })
}

// render fills a Nunjucks template now, for text that assay does not read as a template.
func render(source string, vars map[string]any) (string, error) {
	if !isTemplate(source) {
		return source, nil
	}
	parsed, err := template.Parse(eval.Source{Text: jinja(source)})
	if err != nil {
		return "", err
	}
	fields := map[string]any{}
	maps.Copy(fields, vars)
	maps.Copy(fields, blanks(source, vars).asMap())
	return parsed.Render(&eval.Case{Fields: fields}, nil)
}

// cause is an error's first line, without its place and fix.
func cause(err error) string {
	if problems, ok := problem.As(err); ok && len(problems) > 0 {
		return problems[0].Cause
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// asPrinted respells a number as JavaScript prints it: 1.50 is 1.5.
func asPrinted(value any) any {
	number, ok := value.(json.Number)
	if !ok || !strings.ContainsAny(string(number), ".eE") {
		return value
	}
	parsed, err := number.Float64()
	if err != nil {
		return value
	}
	return json.Number(strconv.FormatFloat(parsed, 'f', -1, 64))
}
