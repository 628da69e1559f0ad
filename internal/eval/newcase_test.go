package eval

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/assay/assay/internal/problem"
)

func parseCaseJSON(t *testing.T, row string) (*Case, error) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(row))
	decoder.UseNumber()
	var fields map[string]any
	if err := decoder.Decode(&fields); err != nil {
		t.Fatal(err)
	}
	return NewCase(fields, problem.Position{File: "qa.jsonl", Line: 3})
}

func mustCase(t *testing.T, row string) *Case {
	t.Helper()
	c, err := parseCaseJSON(t, row)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// Baselines store hashes, so a new algorithm would make every stored case look edited.
func TestTheHashNeverChanges(t *testing.T) {
	t.Parallel()
	c := mustCase(t, `{"input": "환불?", "expected": {"b": [1.0], "a": true}, "City": "Seoul"}`)
	if c.Hash != "ac7cc0b33b7ebba0" || c.ID != c.Hash[:12] {
		t.Errorf("the hash is %s and the id %s", c.Hash, c.ID)
	}
}

func TestHashCoversContentOnly(t *testing.T) {
	t.Parallel()
	const base = `"input": "q", "expected": 42, "context": "p", "city": "x"`
	hash := mustCase(t, "{"+base+"}").Hash
	for row, same := range map[string]bool{
		base + `, "id": 7, "output": "o", "label": 1, "tags": ["t"], "must_pass": true, "notes": "n", "source": {"a": 1}`: true,
		base + `, "hint": "", "other": null, "must_include": []`:                                                          true,
		`"City": "x", "context": ["p"], "Expected Output": "42", "input": "q"`:                                            true,
		base + `, "type": "classify"`:                                      false,
		`"input": "q ", "expected": 42, "context": "p", "city": "x"`:       false,
		`"input": "q", "expected": 42.0, "context": "p", "city": "x"`:      false,
		`"input": "q", "expected": 42, "context": "p", "cit": "yx"`:        false,
		`"input": "q", "expected": 42, "context": ["p", "r"], "city": "x"`: false,
	} {
		if got := mustCase(t, "{"+row+"}").Hash == hash; got != same {
			t.Errorf("%s: same hash is %v", row, got)
		}
	}
	if mustCase(t, `{"input": "q", "expected": ""}`).Hash == mustCase(t, `{"input": "q"}`).Hash {
		t.Error("an empty expected is taken for an absent one")
	}
}

func TestKnownFieldsTakeOneForm(t *testing.T) {
	t.Parallel()
	c := mustCase(t, `{"ID": " a ", "input": "q", "expected": "x", "expected_output": "x", "tags": "b, a; b",
		"difficulty": "Hard", "must_pass": "yes",
		"max_lines": "3", "must_include": [30, " "], "checks": "rouge", "context": [{"text": "p"}, null]}`)
	got := Text([]any{
		c.ID, c.Tags, c.Difficulty, c.MustPass, c.Context,
		c.Fields["max_lines"], c.Fields["must_include"], c.Fields["checks"], c.Has("expected_output"),
	})
	if want := `["a",["b","a"],"hard",true,["{\"text\":\"p\"}"],3,["30"],["rouge"],false]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestConversations(t *testing.T) {
	t.Parallel()
	const want = `[{"role":"system","content":"s"},{"role":"user","content":"a\nb"},` +
		`{"role":"assistant","content":"","tool_calls":[{"id":"c1","name":"f","arguments":{"x":1}}]},` +
		`{"role":"tool","content":"[1]","tool_call_id":"c1"}]`
	for name, row := range map[string]string{
		"OpenAI": `{"messages": [{"role": "developer", "content": "s"},
			{"role": "user", "content": [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]},
			{"role": "assistant", "content": null,
				"tool_calls": [{"id": "c1", "type": "function", "function": {"name": "f", "arguments": "{\"x\": 1}"}}]},
			{"role": "tool", "tool_call_id": "c1", "content": [1]}]}`,
		"Anthropic": `{"input": [{"role": "System", "content": "s"}, {"role": "user", "content": "a\nb"},
			{"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "f", "input": {"x": 1}}]},
			{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "[1]"}]}]}]}`,
		"ours": `{"input": ` + want + `}`,
	} {
		if got := Text(mustCase(t, row).Messages); got != want {
			t.Errorf("%s gives %s", name, got)
		}
	}
}

func TestInvalidCases(t *testing.T) {
	t.Parallel()
	for row, want := range map[string]string{
		`{"id": "a", "question": "q"}`: "qa.jsonl:3: case \"a\" has no \"input\" field\n  fix: rename \"question\" to \"input\"",
		`{"inptu": "q"}`:               `rename "inptu"`,

		`{"input": "q", "expected": "a", "expected_output": 1}`: `has both "expected" and "expected_output", and they differ`,

		`{"input": "q", "id": [1]}`:                                                           `has a list as its "id"`,
		`{"input": "q", "difficulty": "tough"}`:                                               "write easy, medium or hard",
		`{"input": "q", "must_pass": "maybe"}`:                                                `has "maybe" as its "must_pass"`,
		`{"input": "q", "max_lines": 2.5}`:                                                    `has 2.5 as its "max_lines"`,
		`{"input": "q", "tags": [{"a": 1}]}`:                                                  `has a map in its "tags"`,
		`{"input": "q", "checks": [1]}`:                                                       `has 1 in its "checks"`,
		`{"input": []}`:                                                                       "an empty list",
		`{"input": ["hi"]}`:                                                                   `message 1 is "hi"`,
		`{"input": [{"role": "bot", "content": "a"}]}`:                                        `has the role "bot"`,
		`{"input": [{"role": "user", "text": "a"}]}`:                                          `has no "content"`,
		`{"input": [{"role": "tool", "content": "a"}]}`:                                       `no "tool_call_id"`,
		`{"input": [{"role": "user", "content": [{"type": "image_url"}]}]}`:                   `a part of type "image_url"`,
		`{"input": [{"role": "assistant", "tool_calls": [{"name": "f", "arguments": "{"}]}]}`: "arguments are not JSON",
	} {
		if _, err := parseCaseJSON(t, row); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", row, err, want)
		}
	}
	if _, err := parseCaseJSON(t, `{"difficulty": 1, "must_pass": 2}`); strings.Count(err.Error(), "fix:") != 3 {
		t.Errorf("three mistakes give %v", err)
	}
}

func TestNearest(t *testing.T) {
	t.Parallel()
	choices := []string{"dataset_path", "max_concurrency", "model", "metrics", "id"}
	for name, want := range map[string]string{
		"modle": "model", "metric": "metrics", "maxConcurrency": "max_concurrency", "dataset": "dataset_path",
		"temperature": "", "x": "", "": "",
	} {
		if got := Nearest(name, choices); got != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
}
