package template

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

// rendering is a template's output, or its error.
type rendering struct{ Text, Error string }

func readTestdata(name string) string { return string(testkit.Must(os.ReadFile("testdata/" + name))) }

func readTable(name string) (rows []string) {
	for line := range strings.SplitSeq(readTestdata(name), "\n") {
		if line != "" && line[0] != '#' {
			rows = append(rows, strings.ReplaceAll(line, "↵", "\n"))
		}
	}
	return rows
}

// renderBoth renders each template over testdata/case.json, here and in Python's Jinja2.
func renderBoth(t *testing.T, templates []string) (ours, theirs []rendering) {
	t.Helper()
	row := readTestdata("case.json")
	request := testkit.Must(json.Marshal(map[string]any{"case": json.RawMessage(row), "templates": templates}))
	python := exec.CommandContext(t.Context(), testkit.Env(t, "ASSAY_TEST_JINJA", "a Python that has Jinja2"), "testdata/render.py")
	python.Stdin, python.Stderr = bytes.NewReader(request), t.Output()
	reply, err := python.Output()
	if err == nil {
		err = json.Unmarshal(reply, &theirs)
	}
	if err != nil || len(theirs) != len(templates) {
		t.Fatalf("Jinja2 rendered %d of %d templates: %v", len(theirs), len(templates), err)
	}
	c := newCase(t, row)
	for _, text := range templates {
		ours = append(ours, renderChecked(t, text, c))
	}
	return ours, theirs
}

// renderChecked renders a template. It also requires that an error has a position and a fix, and that Check finds it.
func renderChecked(t *testing.T, text string, c *eval.Case) rendering {
	t.Helper()
	var rendered string
	parsed, err := Parse(eval.Source{Text: text, Position: problem.Position{File: "suite.yaml", Line: 4}})
	if err == nil {
		rendered, err = parsed.Render(c, nil)
		if problems := parsed.Check(c); (problems == nil) != (err == nil) {
			t.Errorf("%s\nCheck finds %v, and Render %v", text, problems, err)
		}
	}
	if err == nil {
		return rendering{Text: rendered}
	}
	if message := err.Error(); !strings.Contains(message, "suite.yaml:") || !strings.Contains(message, "fix: ") ||
		strings.Contains(message, "internal error") {
		t.Errorf("%s\nthe message is %s", text, message)
	}
	return rendering{Error: err.Error()}
}

func agree(a, b rendering) bool { return a.Text == b.Text && (a.Error == "") == (b.Error == "") }

func TestTableAgreesWithJinja2(t *testing.T) {
	t.Parallel()
	templates := readTable("templates.txt")
	ours, theirs := renderBoth(t, templates)
	for i, text := range templates {
		if !agree(ours[i], theirs[i]) {
			t.Errorf("%s\n assay: %q\nJinja2: %q", text, ours[i], theirs[i])
		}
	}
}

func TestUnsupportedJinja2FeaturesAreErrors(t *testing.T) {
	t.Parallel()
	var templates, messages []string
	for _, row := range readTable("refused.txt") {
		text, message, _ := strings.Cut(row, " => ")
		templates, messages = append(templates, text), append(messages, message)
	}
	ours, theirs := renderBoth(t, templates)
	for i, text := range templates {
		if !strings.Contains(ours[i].Error, messages[i]) || theirs[i].Error != "" {
			t.Errorf("%s\n assay: %q\nJinja2: %q", text, ours[i], theirs[i])
		}
	}
}
