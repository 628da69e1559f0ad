package suite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/registry"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/yamltree"
)

var update = flag.Bool("update", false, "write the schema and the reference pages again")

// checkGenerated compares a committed file with the text that it is generated from. With -update it writes the file first.
func checkGenerated(t *testing.T, name, text string) {
	t.Helper()
	if *update {
		testkit.Write(t, testkit.Root(), name, text)
	}
	if committed, _ := os.ReadFile(testkit.Root(name)); strings.ReplaceAll(string(committed), "\r\n", "\n") != text {
		t.Errorf("%s is out of date: run go test ./internal/suite -update", name)
	}
}

// In the introductions, ~ stands for a backquote.
const (
	suiteIntro = `# Suite keys

This page is generated from the suite's JSON Schema by ~go test ./internal/suite -update~. To change a description, edit
the ~doc~ tag of its Go field and run that command.

A suite is a YAML file. The [guide to suites](../guides/suites.md) shows how to write one, and
[Metric types](metric-types.md) lists what can stand under ~metrics~. In the tables, ~[]~ marks an entry of a list, and
~NAME~ a key that you choose. A [template](templates.md) is Jinja text, or ~{file: path}~. A duration is a number with a
unit, such as ~30s~, ~5m~ or ~720h~.

`
	metricsIntro = `# Metric types

This page is generated from the suite's JSON Schema by ~go test ./internal/suite -update~. To change a description, edit
the type's summary or the ~doc~ tag of the option's Go field, and run that command.

An entry under a suite's ~metrics~ is a type's name, such as ~rouge~, or a map with ~type~ and options, such as
~{type: rouge, stem: true}~. A metric reports one or more named values, and the first is its main value. A
[template](templates.md) is Jinja text, or ~{file: path}~. The guides to [metrics](../guides/metrics.md) and
[judges](../guides/judges.md) help you choose.

`
)

// TestSuiteReferenceIsCurrent also fails for a key with no description.
func TestSuiteReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	root := parsedSchema()
	var index, sections strings.Builder
	for _, key := range root.keys() {
		n := root.Properties[key]
		description, byDefault := n.describe(t, key)
		summary, _, _ := strings.Cut(description, ". ")
		fmt.Fprintf(&index, "| [`%s`](#%s) | %s. |\n", key, key, strings.TrimSuffix(summary, "."))
		fmt.Fprintf(&sections, "\n## %s\n\n%s\n\n- Type: %s\n", key, strings.ReplaceAll(description, ". ", ".\n"), n.typeName())
		if byDefault != "" {
			fmt.Fprintf(&sections, "- Default: %s\n", byDefault)
		}
		sections.WriteString(table("key", n.rows(t, key, root.Properties)))
	}
	page := strings.ReplaceAll(suiteIntro, "~", "`") + "| key | meaning |\n|---|---|\n" + index.String() + sections.String()
	checkGenerated(t, "docs/reference/suite.md", page)
}

// TestMetricReferenceIsCurrent also fails for a type or an option with no description.
func TestMetricReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	definitions, common := parsedSchema().Definitions, parseNode(testkit.Must(json.Marshal(yamltree.SchemaOf(&metric.Common{}))))
	var index, sections strings.Builder
	firstWith := map[string]string{} // the first type that has each table of options
	for _, metricType := range registry.Types() {
		name, n := metricType.Name, definitions[metricType.Name]
		summary, _ := n.describe(t, name)
		fmt.Fprintf(&index, "| [`%s`](#%s) | %s |\n", name, name, summary)
		fmt.Fprintf(&sections, "\n## %s\n\n%s\n", name, summary)
		maps.DeleteFunc(n.Properties, func(key string, _ *schemaNode) bool { return common.Properties[key] != nil })
		rows := n.rows(t, "", nil)
		switch options := table("option", rows); {
		case len(rows) == 0:
			sections.WriteString("\nIt has no options of its own.\n")
		case len(rows) > 2 && firstWith[options] != "":
			fmt.Fprintf(&sections, "\nIt has the same options as [`%[1]s`](#%[1]s).\n", firstWith[options])
		default:
			firstWith[options] = name
			sections.WriteString(options)
		}
	}
	page := strings.ReplaceAll(metricsIntro, "~", "`") + "| type | what it does |\n|---|---|\n" + index.String() +
		"\n## Options of every metric\n" + table("option", common.rows(t, "", nil)) + sections.String()
	checkGenerated(t, "docs/reference/metric-types.md", page)
}

// schemaNode is the part of JSON Schema that the reference pages show.
type schemaNode struct {
	Ref                     string `json:"$ref"`
	Type, Default           any
	Description, Pattern    string
	Enum, Required          []string
	Minimum, Maximum        *float64
	Items                   *schemaNode
	AnyOf                   []*schemaNode
	Properties, Definitions map[string]*schemaNode
	AdditionalProperties    json.RawMessage // false, or the schema of a map's values
}

func parsedSchema() *schemaNode { return parseNode(Schema()) }

func parseNode(text []byte) (n *schemaNode) {
	testkit.Check(json.Unmarshal(text, &n))
	return n
}

// keys lists the node's properties by name, the required ones first.
func (n *schemaNode) keys() []string {
	optional := func(key string) bool { return !slices.Contains(n.Required, key) }
	all := slices.Sorted(maps.Keys(n.Properties))
	required := slices.DeleteFunc(slices.Clone(all), optional)
	return append(required, slices.DeleteFunc(all, func(key string) bool { return !optional(key) })...)
}

// item returns the schema of a list's entries, or nil if n is no list.
func (n *schemaNode) item() *schemaNode {
	if len(n.AnyOf) > 0 {
		return n.AnyOf[0].Items
	}
	return n.Items
}

// value returns the schema of a map's values, or nil if n is no map with keys of the user's choice.
func (n *schemaNode) value() *schemaNode {
	if !strings.HasPrefix(string(n.AdditionalProperties), "{") {
		return nil
	}
	return parseNode(n.AdditionalProperties)
}

// rows returns a table row for each key below n, whose own path is given. A key that repeats one of topLevel links to it.
func (n *schemaNode) rows(t *testing.T, path string, topLevel map[string]*schemaNode) (rows []string) {
	if item := n.item(); item != nil {
		return item.rows(t, path+"[]", topLevel)
	}
	if value := n.value(); value != nil {
		return value.rows(t, path+".NAME", topLevel)
	}
	for _, key := range n.keys() {
		child, childPath := n.Properties[key], strings.TrimPrefix(path+"."+key, ".")
		if bytes.Equal(testkit.Must(json.Marshal(child)), testkit.Must(json.Marshal(topLevel[key]))) {
			rows = append(rows, row("`"+childPath+"`", child.typeName(), "", fmt.Sprintf("As the suite's own [`%[1]s`](#%[1]s).", key)))
			continue
		}
		description, byDefault := child.describe(t, childPath)
		if slices.Contains(n.Required, key) {
			byDefault = "required"
		}
		rows = append(rows, row("`"+childPath+"`", child.typeName(), byDefault, description))
		rows = append(rows, child.rows(t, childPath, topLevel)...)
	}
	return rows
}

var (
	// codeInDescription matches quoted words, commands, flags, variables, tags, YAML maps and lists, and names with an underscore.
	codeInDescription = regexp.MustCompile(
		`"\w+"|assay (?:serve|compare|calibrate)|--[a-z-]+(?: NAME)?|\$\{\w+\}|<\w+>|\{.*?\}|\[.*?\]|\w+_\w+`)
	oneWord = regexp.MustCompile("^[^ `]+$")
)

// describe returns the node's description and its default, as Markdown. A description may end in "Default: …", which
// states the default in words.
func (n *schemaNode) describe(t *testing.T, path string) (description, byDefault string) {
	text := codeInDescription.ReplaceAllStringFunc(n.Description, func(code string) string { return "`" + strings.Trim(code, `"`) + "`" })
	description, byDefault, _ = strings.Cut(text, "Default: ")
	if description = strings.TrimSpace(description); !strings.HasSuffix(description, ".") {
		t.Errorf("%s needs a description that ends in a full stop, and has %q", path, n.Description)
	}
	if byDefault = strings.TrimSuffix(byDefault, "."); byDefault == "" && n.Default != nil {
		byDefault = fmt.Sprint(n.Default)
	}
	return description, oneWord.ReplaceAllString(byDefault, "`$0`")
}

// typeName says in words what the node accepts.
func (n *schemaNode) typeName() string {
	kind := n.Type
	if kinds, ok := kind.([]any); ok {
		kind = kinds[0]
	}
	switch {
	case n.Ref != "":
		return "[metric](metric-types.md)"
	case n.Enum != nil:
		return "one of `" + strings.Join(n.Enum, "`, `") + "`"
	case n.item() != nil:
		return "list (" + n.item().typeName() + ")"
	case n.AnyOf != nil:
		return "template"
	case n.Pattern != "":
		return "duration"
	case n.value() != nil && (n.value().Enum != nil || n.value().Type != nil && n.value().Properties == nil):
		return "map (" + n.value().typeName() + ")"
	case n.Minimum != nil && n.Maximum != nil:
		return fmt.Sprintf("%s, %.10g to %.10g", kind, *n.Minimum, *n.Maximum)
	case n.Minimum != nil:
		return fmt.Sprintf("%s, %.10g or more", kind, *n.Minimum)
	}
	name, _ := kind.(string)
	return cmp.Or(map[string]string{"string": "text", "object": "map"}[name], name, "any")
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func table(subject string, rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	return "\n" + row(subject, "type", "default", "meaning") + "|---|---|---|---|\n" + strings.Join(rows, "")
}
