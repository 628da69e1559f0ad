package eval

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// FieldNamed returns the name under which a row has a field, which a spreadsheet may spell "Expected Calls". It is "" if the row has none.
func FieldNamed(fields map[string]any, folded string) (name string) {
	if fields[folded] != nil {
		return folded
	}
	for field, value := range fields {
		if value != nil && Fold(field) == folded {
			name = max(name, field)
		}
	}
	return name
}

// IsChat reports whether a value is a list that starts with a chat message.
func IsChat(value any) bool {
	turns, _ := value.([]any)
	if len(turns) == 0 {
		return false
	}
	first, _ := turns[0].(map[string]any)
	return first["role"] != nil
}

// takeInputFromTranscript gives a row that has no input the user's first words in its transcript. It reports whether the row has
// a transcript of messages. One that is plain text, such as a meeting's, is the user's own field.
func (p *caseParser) takeInputFromTranscript() bool {
	if _, value := p.recordedField("transcript"); !IsNested(decodeCell(value)) {
		return false
	}
	trace, err := p.RecordedTrace()
	p.problems.Add(err)
	p.Fields["input"], p.inputFromTranscript = "", true
	if i := slices.IndexFunc(trace, func(step Step) bool { return step.Role == "user" }); i >= 0 {
		p.Fields["input"] = trace[i].Text
	}
	return true
}

// RecordedFields names the row's fields, other than output and tool_calls, that may hold what a recorded run did.
func (c *Case) RecordedFields() (names []string) {
	for _, field := range recordedFields {
		if name, _ := c.recordedField(field); name != "" && field != "tool_calls" {
			names = append(names, field)
		}
	}
	if _, draw := c.recordedField("draw"); draw != nil {
		if _, err := strconv.Atoi(strings.TrimSpace(Text(draw))); err == nil {
			names = append(names, "draw")
		}
	}
	return names
}

// SeparateOutputs is TreatCallsAsOutput for a row of a dataset. It also leaves out a numbered draw and the fields that are named, and
// an id that is derived from the hash changes with it.
func (c *Case) SeparateOutputs(others ...string) {
	var also []string
	for _, name := range others {
		also = append(also, Fold(name))
	}
	if slices.Contains(c.RecordedFields(), "draw") {
		also = append(also, "draw")
	}
	// The opening of a transcript varies from trial to trial, but it is all that identifies a row with no id.
	if c.inputFromTranscript && c.Has("id") {
		also = append(also, "input")
	}
	if c.TreatCallsAsOutput(also...); !c.Has("id") {
		c.ID = DefaultID(c.Hash)
	}
}

// InputFromTranscript reports whether the row has no input of its own, so that its transcript's first user message stands in.
func (c *Case) InputFromTranscript() bool { return c.inputFromTranscript }

// Trial returns the row that was recorded for a repeat, which is c itself unless the case has that many Trials.
func (c *Case) Trial(repeat int) *Case {
	if repeat >= 0 && repeat < len(c.Trials) {
		return c.Trials[repeat]
	}
	return c
}

// WithInputAs returns the case with its input under a second name too, unless that name is taken or is one of assay's own.
func (c *Case) WithInputAs(name string) *Case {
	if name == "" || c.Messages != nil || FieldNamed(c.Fields, Fold(name)) != "" || slices.Contains(KnownFields(), FieldName(name)) {
		return c
	}
	both := *c
	both.Fields = maps.Clone(c.Fields)
	both.Fields[name] = c.Fields["input"]
	return &both
}

// Without returns the case as a target may see it: with none of these fields, however they are spelled.
func (c *Case) Without(hidden []string) *Case {
	isHidden := func(name string, _ any) bool {
		return slices.ContainsFunc(hidden, func(one string) bool { return Fold(one) == Fold(name) })
	}
	if len(hidden) == 0 {
		return c
	}
	shown := *c
	shown.Fields, shown.Trials = maps.Clone(c.Fields), nil
	if maps.DeleteFunc(shown.Fields, isHidden); !shown.Has("context") {
		shown.Context = nil
	}
	return &shown
}
