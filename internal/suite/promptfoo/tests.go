package promptfoo

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// test is one of the config's tests, with defaultTest applied.
type test struct {
	problem.Position
	description string
	// vars and options hold the default entries and then the test's own; a later one wins.
	vars, options, metadata []yamltree.Entry
	asserts                 []*yamltree.Node
	threshold, output       *yamltree.Node
	// user is the test's provider, if that is a simulated user.
	user *yamltree.Node
}

func (t test) option(key string) (value *yamltree.Node) {
	for _, entry := range t.options {
		if entry.Key == key {
			value = entry.Value
		}
	}
	return value
}

// loadTests returns the config's tests. A config with none has the single default test, as in promptfoo.
func (c *converter) loadTests() (tests []test) {
	defaults := c.mergeTest(c.resolveRefs(c.root.Get("defaultTest")), c.dir, test{Position: c.root.Position})
	defaults.description, defaults.output = "", nil
	c.grader = defaults.option("provider")
	if !isSet(c.root.Get("tests")) && !isSet(c.root.Get("scenarios")) {
		return []test{defaults}
	}
	known := len(c.notes)
	c.eachTest(c.root.Get("tests"), c.dir, 0, func(n *yamltree.Node, dir string) { tests = append(tests, c.mergeTest(n, dir, defaults)) })
	for _, item := range listOf(c.root.Get("scenarios")) {
		for _, scenario := range listOf(c.resolveRefs(item)) {
			tests = append(tests, c.scenarioTests(scenario, defaults)...)
		}
	}
	if len(tests) == 0 && len(c.problems) == 0 {
		cause := "no test can be imported"
		if known < len(c.notes) {
			cause += ": " + c.notes[known].Text
		}
		c.fail(c.root.At("tests"), "write tests in the config, or in a CSV, YAML, JSON or JSONL file", "%s", cause)
	}
	return tests
}

// scenarioTests returns each of a scenario's tests under each of its configs.
func (c *converter) scenarioTests(scenario *yamltree.Node, defaults test) (tests []test) {
	c.noteUnknownKeys(scenario, "the scenario's ", "description", "config", "tests")
	c.eachTest(scenario.Get("config"), c.dir, 0, func(config *yamltree.Node, dir string) {
		base := c.mergeTest(config, dir, defaults)
		if !isSet(scenario.Get("tests")) {
			tests = append(tests, base)
		}
		c.eachTest(scenario.Get("tests"), c.dir, 0, func(n *yamltree.Node, dir string) { tests = append(tests, c.mergeTest(n, dir, base)) })
	})
	return tests
}

// eachTest visits the tests of a list, and of the files that it names.
func (c *converter) eachTest(n *yamltree.Node, dir string, depth int, visit func(n *yamltree.Node, dir string)) {
	for _, item := range listOf(n) {
		reference := cmp.Or(textOf(item.Get("path")), item.Text)
		switch {
		case !c.withinLimit(item.Position) || len(c.problems) > 0 && depth > 1:
			return
		case depth > maxRefDepth:
			c.fail(item.Position, "remove the circular reference", "these tests include themselves")
		case reference == "" && item.Kind != yamltree.Map:
			c.fail(item.Position, "write a map with vars and assert, or file://path", "this is not a test")
		case reference == "":
			visit(c.resolveRefs(item), dir)
		case strings.Contains(strings.TrimPrefix(reference, fileScheme), "://"):
			c.noteOmitted(item.Position, "the tests at %s are left out, since the import reads only files; download them as CSV",
				strings.SplitN(reference, "?", 2)[0])
		default:
			for _, file := range c.expandGlob(dir, reference, item.Position) {
				c.eachTest(c.readTestFile(file, item.Position), filepath.Dir(file), depth+1, visit)
			}
		}
	}
}

func (c *converter) readTestFile(file string, from problem.Position) *yamltree.Node {
	switch {
	case isData(file):
		return c.parse(file, from)
	case extension(file) == ".csv":
		return c.csvTests(file, from)
	case extension(file) != ".jsonl":
		c.noteOmitted(from, "the tests in %s are left out; save them as CSV, YAML, JSON or JSONL", filepath.Base(file))
		return nil
	}
	text, _ := c.read(file, from)
	list := &yamltree.Node{Kind: yamltree.List}
	for i, line := range strings.Split(text, "\n") {
		pos := problem.Position{File: file, Line: i + 1}
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		n, err := yamltree.Parse(file, []byte(line))
		if err != nil || !json.Valid([]byte(line)) {
			c.fail(pos, "write each test as JSON on one line", "this line is not a JSON object")
			continue
		}
		list.Items = append(list.Items, withPosition(n, pos))
	}
	return list
}

// withPosition sets the position of every node in a tree.
func withPosition(n *yamltree.Node, pos problem.Position) *yamltree.Node {
	n.Position = pos
	for _, item := range n.Items {
		withPosition(item, pos)
	}
	for i := range n.Entries {
		n.Entries[i].Position = pos
		withPosition(n.Entries[i].Value, pos)
	}
	return n
}

// mergeTest applies the test n on top of the defaults t.
func (c *converter) mergeTest(n *yamltree.Node, dir string, t test) test {
	if !isSet(n) {
		return t
	}
	known := []string{"description", "vars", "assert", "options", "threshold", "metadata", "providerOutput"}
	if provider := n.Get("provider"); isSimulatedUser(provider) {
		t.user, known = provider, append(known, "provider")
	} else if isSet(provider) {
		t.user = nil
	}
	c.noteUnknownKeys(n, "the test's ", known...)
	options := n.Get("options")
	c.noteUnknownKeys(options, "options.", "prefix", "suffix", "provider",
		"transform", "postprocess", "disableVarExpansion", "disableDefaultAsserts", "runSerially")
	if textOf(options.Get("disableDefaultAsserts")) == "true" {
		t.asserts = nil
	}
	t.Position, t.description, t.output = n.Position, textOf(n.Get("description")), n.Get("providerOutput")
	t.threshold = cmp.Or(n.Get("threshold"), t.threshold)
	t.asserts = slices.Concat(t.asserts, listOf(n.Get("assert")))
	t.options, t.metadata = slices.Concat(t.options, entriesOf(options)), slices.Concat(t.metadata, entriesOf(n.Get("metadata")))
	t.vars = slices.Clip(t.vars)
	for _, source := range listOf(n.Get("vars")) {
		if source.Kind == yamltree.Map {
			t.vars = append(t.vars, entriesOf(c.resolveRefs(source))...)
			continue
		}
		for _, file := range c.expandGlob(dir, source.Text, source.Position) {
			t.vars = append(t.vars, entriesOf(c.parse(file, source.Position))...)
		}
	}
	return t
}

func entriesOf(n *yamltree.Node) []yamltree.Entry {
	if n == nil {
		return nil
	}
	return n.Entries
}
