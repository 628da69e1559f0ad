// Package promptfoo converts a promptfoo config to a suite and a dataset in which the same cases pass. Assertions become each
// case's checks. Whatever is left out, or works differently in assay, is listed in a note with its line.
package promptfoo

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// Note describes something in the config that was left out, or that works differently in assay.
type Note struct {
	problem.Position
	// Omitted means that the item was left out. Otherwise it was converted, but works differently.
	Omitted bool
	Text    string
	// MorePlaces counts the other places that have the same difference. It is 0 for an item that was left out.
	MorePlaces int
}

// String gives the note's position and text.
func (n Note) String() string {
	text := n.Position.String() + ": " + n.Text
	if n.MorePlaces > 0 {
		text += " (and in " + eval.Count(n.MorePlaces, "more place") + ")"
	}
	return text
}

// Result is a converted config, not yet written.
type Result struct {
	Suite, Dataset []byte
	// Cases counts the dataset's rows, and Incomplete those that had an assertion left out.
	Cases, Incomplete int
	Variants          []string
	Notes             []Note
	// Sources lists the files that were read.
	Sources []string
}

// IncompleteTag marks a case that had an assertion left out, and so may pass where promptfoo fails it.
const IncompleteTag = "incomplete-import"

// DatasetPath returns where the dataset of a suite goes: beside it, or in the
// datasets folder of the layout that assay init writes.
func DatasetPath(suitePath string) string {
	dir, name := filepath.Split(suitePath)
	if filepath.Base(dir) == "configs" {
		dir = filepath.Join(dir, "..", "datasets")
	}
	return filepath.Join(dir, strings.TrimSuffix(name, filepath.Ext(name))+".jsonl")
}

// Import converts the config at configPath to a suite that will be saved at suitePath. It runs none of the config's code. The error is
// a problem.List.
func Import(configPath, suitePath string) (*Result, error) {
	c := &converter{open: func(path string) (io.ReadCloser, error) { return os.Open(path) }, glob: filepath.Glob}
	return c.convert(configPath, suitePath)
}

// converter holds the state of one conversion. Its methods note what they cannot convert, and continue.
type converter struct {
	// open and glob reach the disk. The fuzz test replaces them.
	open          func(path string) (io.ReadCloser, error)
	glob          func(pattern string) ([]string, error)
	root          *yamltree.Node
	dir, suiteDir string
	datasetPath   string
	problems      problem.List
	notes         []Note
	noteIndex     map[Note]int
	// texts holds each file that has been read.
	texts map[string]string
	// servers are the suite's providers, by name.
	servers object
	// usesResponses is set if no provider under test calls OpenAI through another API than Responses.
	usesResponses bool
	// hasApplication is set if a provider is no model. It can tell a list of one message from that message's text.
	hasApplication bool
	// requests holds the body and the query of each HTTP provider, which print variables as a prompt does.
	requests []prompt
	// tools has the functions of every provider.
	tools []object
	// grader is the provider that defaultTest names for judging, and judgeModel
	// its name in the suite once a check has needed it.
	grader     *yamltree.Node
	judgeModel string
	// steps counts the work done, since a few references can expand to a huge config.
	steps int
}

func (c *converter) convert(configPath, suitePath string) (*Result, error) {
	c.dir, c.suiteDir, c.noteIndex, c.texts = filepath.Dir(configPath), filepath.Dir(suitePath), map[Note]int{}, map[string]string{}
	c.datasetPath = DatasetPath(suitePath)
	whole := problem.Position{File: configPath}
	if isScript(configPath) {
		return nil, problem.List{problem.At(whole, "a config that is a program cannot be imported",
			"save the object that it exports as JSON, and import that")}
	}
	if c.root = c.parse(configPath, whole); c.root == nil {
		return nil, c.problems
	}
	if c.root.Get("dataset_path") != nil {
		return nil, problem.List{problem.At(whole, "this is already an assay suite", "give the path of a promptfooconfig.yaml")}
	}
	if c.root.Get("prompts") == nil && c.root.Get("providers") == nil && c.root.Get("targets") == nil {
		return nil, problem.List{problem.At(whole, "this is not a promptfoo config: it has no prompts and no providers",
			"give the path of a promptfooconfig.yaml")}
	}
	c.noteUnknownKeys(c.root, "", "description", "prompts", "providers", "targets",
		"tests", "scenarios", "defaultTest", "evaluateOptions", "assertionTemplates", "$schema")
	providers := c.convertProviders(cmp.Or(c.root.Get("providers"), c.root.Get("targets")))
	prompts, tests := c.convertPrompts(c.root.Get("prompts")), c.loadTests()
	data := c.convertDataset(tests, prompts)
	if data.recorded {
		providers, prompts = nil, nil
	} else if len(providers) == 0 {
		c.noteOmitted(c.root.At("providers"), `no provider could be imported; add "model" or "target" to the suite`)
	}
	result := &Result{Dataset: data.lines.Bytes(), Cases: data.cases, Incomplete: data.incomplete}
	suite := c.buildSuite(providers, prompts, data, result)
	if len(c.problems) > 0 {
		return nil, slices.Compact(c.problems)
	}
	slices.SortStableFunc(c.notes, func(a, b Note) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) })
	result.Notes, result.Sources = c.notes, slices.Sorted(maps.Keys(c.texts))
	var err error
	result.Suite, err = encodeSuite(suite, c.headerComment(configPath))
	return result, err
}

func (c *converter) noteOmitted(pos problem.Position, format string, args ...any) {
	note := Note{Position: pos, Omitted: true, Text: fmt.Sprintf(format, args...)}
	if _, ok := c.noteIndex[note]; !ok {
		c.noteIndex[note], c.notes = len(c.notes), append(c.notes, note)
	}
}

// noteDifference notes something that works differently in assay, once for all the places that have it.
func (c *converter) noteDifference(pos problem.Position, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	here := Note{Position: pos, Text: text}
	if _, ok := c.noteIndex[here]; ok {
		return
	}
	first, ok := c.noteIndex[Note{Text: text}]
	if ok {
		c.notes[first].MorePlaces++
	} else {
		first, c.notes = len(c.notes), append(c.notes, here)
	}
	c.noteIndex[here], c.noteIndex[Note{Text: text}] = first, first
}

func (c *converter) fail(pos problem.Position, fix, format string, args ...any) {
	c.problems = append(c.problems, problem.At(pos, fmt.Sprintf(format, args...), fix))
}

// noteUnknownKeys notes as left out each key of a map that is not among keys, so that nothing is dropped silently.
func (c *converter) noteUnknownKeys(n *yamltree.Node, prefix string, keys ...string) {
	if !isSet(n) {
		return
	}
	if n.Kind != yamltree.Map {
		c.fail(n.Position, "write it as a map of keys", "%s is %s", strings.TrimSuffix(prefix, "."), eval.Quote(n.JSON()))
	}
	for _, entry := range n.Entries {
		if !slices.Contains(keys, entry.Key) {
			c.noteUnknownKey(entry, prefix)
		}
	}
}

func (c *converter) noteUnknownKey(entry yamltree.Entry, prefix string) {
	if instead, harmless := harmlessKeys[entry.Key]; harmless {
		c.noteDifference(entry.Position, "%s%s is not used: %s", prefix, entry.Key, instead)
	} else {
		c.noteOmitted(entry.Position, "%s%s has no equivalent in assay%s", prefix, entry.Key, omittedKeyHints[entry.Key])
	}
}

// harmlessKeys are the keys that decide neither what is sent nor what passes, each with what assay does instead.
var harmlessKeys = map[string]string{
	"outputPath":         "pass --output to assay run",
	"outputs":            "promptfoo ignores it too",
	"reason":             "promptfoo ignores it too",
	"sharing":            "assay uploads nothing",
	"writeLatestResults": "assay stores every run",
	"showProgressBar":    "assay shows progress in a terminal",
	"cache":              `the suite's "cache" says which replies are reused`,
	"delay":              "assay learns each rate limit, or takes requests_per_minute",
	"maxRetries":         "assay has its own rules for retries",
	"apiVersion":         "assay calls the version that needs none",
	"expressMode":        "assay uses Vertex AI's API key whenever one is set",
	"stream":             `set "stream" under "providers"`,
}

// omittedKeyHints holds, by key, the advice that ends the note when that key is left out.
var omittedKeyHints = map[string]string{
	"repeat":         "; pass --repeats to assay run",
	"env":            "; export these variables before a run",
	"rubricPrompt":   `; llm_judge takes a "prompt" of your own`,
	"derivedMetrics": "; an expr or python metric can compute a value for each case",
	"provider":       ", so the suite's model answers this test",
	"providers":      ", so this runs with every variant",
	"prompts":        ", so this runs with every variant",
}

// maxSteps bounds the tests, assertions, references and files of one conversion.
const maxSteps = 2_000_000

// withinLimit counts one step of work, and reports whether the conversion is still below maxSteps.
func (c *converter) withinLimit(pos problem.Position) bool {
	if c.steps++; c.steps == maxSteps {
		c.fail(pos, "split the config, or shorten the lists in its vars",
			"the config expands to more than %d tests and assertions", maxSteps)
	}
	return c.steps < maxSteps
}

func isSet(n *yamltree.Node) bool { return n != nil && n.Kind != yamltree.Null }

// textOf returns a scalar as it was written, and "" for anything else.
func textOf(n *yamltree.Node) string {
	if !isSet(n) {
		return ""
	}
	return n.Text
}

// listOf returns a value that is one thing or a list of them as a list.
func listOf(n *yamltree.Node) []*yamltree.Node {
	switch {
	case !isSet(n):
		return nil
	case n.Kind == yamltree.List:
		return n.Items
	}
	return []*yamltree.Node{n}
}
