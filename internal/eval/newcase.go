package eval

import (
	"fmt"
	"slices"
)

// bookkeeping names the fields that are no part of a case's content.
var bookkeeping = []string{
	"id", "output", "label", "must_pass", "tags", "difficulty", "added_by", "added_at", "reviewed_at", "notes", "source",
}

// NewCase makes a case of a row's fields, which it keeps. The error is a Problems.
func NewCase(fields map[string]any, pos Position) (*Case, error) {
	if expected, ok := fields["expected_output"]; ok {
		fields["expected"] = expected
		delete(fields, "expected_output")
	}
	c := &Case{Fields: fields, Position: pos, ID: Text(fields["id"]), Difficulty: Text(fields["difficulty"])}
	c.MustPass, _ = fields["must_pass"].(bool)
	c.Tags, c.Context = texts(fields["tags"]), texts(fields["context"])
	content := make(map[string]any, len(fields))
	for name, value := range fields {
		if !slices.Contains(bookkeeping, name) {
			content[name] = value
		}
	}
	c.Hash = Fingerprint(content)
	if c.ID == "" {
		c.ID = c.Hash[:12]
	}
	if !c.Has("input") {
		return nil, Problems{{Position: pos, Cause: fmt.Sprintf("case %q has no \"input\" field", c.ID), Fix: `add "input" to this row`}}
	}
	turns, _ := fields["input"].([]any)
	for _, turn := range turns {
		m, _ := turn.(map[string]any)
		c.Messages = append(c.Messages, Message{Role: Text(m["role"]), Content: Text(m["content"])})
	}
	return c, nil
}

func texts(value any) []string {
	list, ok := value.([]any)
	if !ok && value != nil {
		list = []any{value}
	}
	var out []string
	for _, entry := range list {
		out = append(out, Text(entry))
	}
	return out
}
