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
	templateTag     = lazy.Regexp(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	printedVariable = lazy.Regexp(`\{\{-?\s*([A-Za-z_]\w*)\s*(?:-?\}\}|\|\s*(\w+))`)
	printedPath     = lazy.Regexp(`\{\{-?\s*([A-Za-z_][\w.]*)\s*-?\}\}`)
	loopedVariable  = lazy.Regexp(`\{%-?\s*for\s[\w\s,]+\sin\s+(\w+)\s*-?%\}`)
	localVariable   = lazy.Regexp(`\{%-?\s*(?:for|set)\s+(\w+)(?:\s*,\s*(\w+))?`)
	envVariable     = lazy.Regexp(`\{\{\s*env\.(\w+)\s*\}\}`)
	dumpFilter      = lazy.Regexp(`\|\s*dump\b`)
	loadFilter      = lazy.Regexp(`\|\s*load\b`)
	lengthProperty  = lazy.Regexp(`(\w+|\w*\([^()]*\))(\.\w+|\[[^\[\]]*\])*\.length\b`)
	// promptfoo takes a text with an unfinished tag literally.
	unfinishedTag = lazy.Regexp(`\{%[^%]*$|\{\{[^}]*$|\{#[^#]*$`)
)

func isTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

// escapeTemplate returns a template that renders as exactly this text.
func escapeTemplate(text string) string {
	return strings.NewReplacer("{{", `{{ "{{" }}`, "{%", `{{ "{%" }}`, "{#", `{{ "{#" }}`).Replace(text)
}

// toJinja translates the Nunjucks syntax that Jinja spells differently.
func toJinja(source string) string {
	if unfinishedTag().MatchString(source) && !strings.Contains(source, "endraw") {
		return escapeTemplate(source)
	}
	return templateTag().ReplaceAllStringFunc(source, func(code string) string {
		code = loadFilter().ReplaceAllString(dumpFilter().ReplaceAllString(code, "| tojson"), "| fromjson")
		code = lengthProperty().ReplaceAllStringFunc(code, lengthOf)
		return strings.NewReplacer("elseif", "elif", "===", "==", "!==", "!=").Replace(code)
	})
}

// lengthOf translates X.length, which is the size of a list or a text, but an entry of a map.
func lengthOf(property string) string {
	x := strings.TrimSuffix(property, ".length")
	return "(" + property + " if " + x + " is mapping else " + x + " | length)"
}

func isInvalidTemplate(n *yamltree.Node) bool {
	_, err := template.Parse(eval.Source{Text: toJinja(n.Text)})
	return err != nil
}

// unsetVariables gives an empty value for each variable that a template prints or loops over and vars lacks. Nunjucks treats a missing
// variable as empty, whereas assay reports it.
func unsetVariables(source string, vars map[string]any) (missing object) {
	for _, match := range loopedVariable().FindAllStringSubmatch(source, -1) {
		missing.setDefault(match[1], []any{})
	}
	for _, match := range printedVariable().FindAllStringSubmatch(source, -1) {
		if match[2] != "default" && match[2] != "d" {
			missing.setDefault(match[1], "")
		}
	}
	own := slices.Concat(localVariable().FindAllStringSubmatch(source, -1)...)
	return slices.DeleteFunc(missing, func(f field) bool { return vars[f.key] != nil || slices.Contains(own, f.key) })
}

// render renders a Nunjucks template during the import, for text that assay does not read as a template.
func render(source string, vars map[string]any) (string, error) {
	if !isTemplate(source) {
		return source, nil
	}
	lists, _ := printedValues(source, vars)
	parsed, err := template.Parse(eval.Source{Text: withListsJoined(toJinja(source), lists)})
	if err != nil {
		return "", err
	}
	fields := map[string]any{}
	maps.Copy(fields, vars)
	maps.Copy(fields, unsetVariables(source, vars).asMap())
	return parsed.Render(&eval.Case{Fields: fields}, nil)
}

// printedValues finds the variables that a template prints whole and that are not plain values. Nunjucks prints a list of texts and
// numbers with commas between. For the others it prints what nobody wants, such as [object Object].
func printedValues(source string, vars map[string]any) (lists, others []string) {
	for _, match := range printedPath().FindAllStringSubmatch(source, -1) {
		var value any = vars
		for key := range strings.SplitSeq(match[1], ".") {
			fields, _ := value.(map[string]any)
			value = fields[key]
		}
		if list, isList := value.([]any); isList && !slices.ContainsFunc(list, isNeitherTextNorNumber) {
			lists = append(lists, match[1])
		} else if eval.IsNested(value) {
			others = append(others, match[1])
		}
	}
	return lists, others
}

func isNeitherTextNorNumber(value any) bool {
	_, isBool := value.(bool)
	return isBool || value == nil || eval.IsNested(value)
}

// printedLists returns the lists that a prompt prints for a test, and notes what it prints differently.
func (c *converter) printedLists(p prompt, r row) []string {
	lists, others := printedValues(p.source, r.vars.asMap())
	for _, name := range others {
		c.noteDifference(p.Position, "{{ %s }} prints JSON, where promptfoo prints a map as [object Object] and a list with no brackets",
			name)
	}
	return lists
}

// withListsJoined makes a template print these variables as Nunjucks prints a list.
func withListsJoined(source string, lists []string) string {
	return printedPath().ReplaceAllStringFunc(source, func(tag string) string {
		name := printedPath().FindStringSubmatch(tag)[1]
		if !slices.Contains(lists, name) {
			return tag
		}
		return strings.Replace(tag, name, name+` | join(",") if `+name+" is iterable else "+name, 1)
	})
}

// causeOf returns an error's first line, without its position and fix.
func causeOf(err error) string {
	if problems, ok := problem.As(err); ok && len(problems) > 0 {
		return problems[0].Cause
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// formatLikeJS rewrites a number as JavaScript prints it: 1.50 becomes 1.5.
func formatLikeJS(value any) any {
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
