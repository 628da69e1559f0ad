package promptfoo

import (
	"encoding/json"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/template"
)

func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

var (
	tag           = pattern(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	plainVariable = pattern(`\{\{-?\s*(\w+)\s*-?\}\}`)
	envVariable   = pattern(`\{\{\s*env\.(\w+)\s*\}\}`)
	dumpFilter    = pattern(`\|\s*dump\b`)
	lengthOf      = pattern(`\.length\b`)
	// promptfoo takes a text with an unfinished tag literally.
	unfinishedTag = pattern(`\{%[^%]*$|\{\{[^}]*$|\{#[^#]*$`)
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

// unset lists the variables that a template prints and vars lacks. Nunjucks prints nothing for them.
func unset(source string, vars map[string]any) (names []string) {
	for _, match := range plainVariable().FindAllStringSubmatch(source, -1) {
		if vars[match[1]] == nil {
			names = append(names, match[1])
		}
	}
	return names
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
	for _, name := range unset(source, vars) {
		fields[name] = ""
	}
	return parsed.Render(&eval.Case{Fields: fields}, nil)
}

// cause is an error's first line, without its place and fix.
func cause(err error) string {
	if problems, ok := eval.AsProblems(err); ok && len(problems) > 0 {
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
