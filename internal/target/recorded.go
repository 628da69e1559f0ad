package target

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// recordedTarget answers each case with the output that its own row records.
type recordedTarget struct{}

func (recordedTarget) Describe() (string, eval.Setup) {
	return "recorded outputs", eval.Setup{Kind: eval.RecordedTarget}
}

func (recordedTarget) Check(c *eval.Case) problem.List {
	if c.Has("output") {
		return nil // CaseWarnings names the other fields that are malformed
	}
	_, problems := recordedOutput(c)
	return problems
}

func (recordedTarget) Answer(_ context.Context, call Call) (eval.Output, string, error) {
	output, err := RecordedOutput(call.Case)
	return output, "", err
}

// RecordedOutput returns a row's output, or a problem.List if the row records none that can be read.
func RecordedOutput(c *eval.Case) (eval.Output, error) {
	output, problems := recordedOutput(c)
	return output, problems.Err()
}

// recordedOutput returns a row's output, or the problems of a row that records none that can be read.
func recordedOutput(c *eval.Case) (_ eval.Output, problems problem.List) {
	output, unread := c.RecordedOutput()
	if llm.MarkEnding(&output, c.Fields); c.Has("output") {
		return output, nil
	}
	for _, name := range slices.Sorted(maps.Keys(unread)) {
		problems.AddAt(c.Position, unread[name])
	}
	if problems == nil && output.ToolCalls == nil && output.Trace == nil && output.Documents == nil {
		cause := fmt.Sprintf(`case %q has no recorded "output", and the suite has no model or target to call`, c.ID)
		fix := `add "output", "tool_calls", "transcript" or "documents" to this row, or "model" or "target" to the suite`
		if name := fieldWithCalls(c); name != "" {
			cause = fmt.Sprintf(`case %q has no "transcript" or "output" to score, and the suite has no model or target to call`, c.ID)
			fix = transcriptMapping(name)
		}
		problems = problem.List{problem.At(c.Position, cause, fix)}
	}
	return output, problems
}

// fieldWithCalls names a field that holds chat messages with tool calls, or returns "". It prefers any other field to input.
func fieldWithCalls(c *eval.Case) (found string) {
	for _, name := range slices.Sorted(maps.Keys(c.Fields)) {
		if !eval.IsChat(c.Fields[name]) || found != "" && found != "input" {
			continue
		}
		trace, _ := eval.ParseTranscript(c.Fields[name])
		if slices.ContainsFunc(trace, func(s eval.Step) bool { return s.Kind == eval.ToolCallStep }) {
			found = name
		}
	}
	return found
}

func transcriptMapping(field string) string {
	if field == "input" { // A row with no input has its "messages" under that name.
		return `if its messages are the run to score, add "transcript: messages" to the suite's fields, or name them "transcript"`
	}
	return fmt.Sprintf(`if %q is the run to score, add "transcript: %s" to the suite's fields`, field, field)
}

// recordedWarnings names the recorded fields of a row that are not used, since they cannot be read.
func recordedWarnings(c *eval.Case) (warnings []string) {
	output, unread := c.RecordedOutput()
	if unread["tool_calls"] != nil {
		warnings = append(warnings, `has a "tool_calls" that is not a list of calls, so it was scored as having made none`)
	}
	// Plain text under these names is the user's own field, such as a meeting to summarise.
	if unread["transcript"] != nil && eval.IsNested(c.Fields["transcript"]) {
		warnings = append(warnings, `has a "transcript" that cannot be read as a recorded run, so only its "output" was scored`)
	}
	if unread["documents"] != nil {
		warnings = append(warnings, `has "documents" that are neither ids nor objects with "id" or "text", so they were not scored`)
	}
	if _, partial := output.Trace.Partial(); partial {
		warnings = append(warnings, `has a "transcript" with a tool's result that answers no call, so its trace counts as partial`)
	}
	if n := len(output.Trace); n > 0 && output.Trace[n-1].Kind == eval.ToolCallStep && output.Trace[n-1].Result != nil &&
		!c.Has("output") && eval.FieldNamed(c.Fields, "finished") == "" {
		warnings = append(warnings, `has a "transcript" that stops at a tool's result, which counts as finished; `+
			`give the row "finished": false if the run was cut off, or else true`)
	}
	// Calls in an input that still asks something are only its history.
	if output.Trace == nil && output.ToolCalls == nil && len(unread) == 0 {
		if name := fieldWithCalls(c); name != "" && (c.Messages == nil || !c.InputAsks()) {
			warnings = append(warnings, "was scored as having made no tool call; "+transcriptMapping(name))
		}
	}
	return warnings
}

func (recordedTarget) Preflight(context.Context) error { return nil }
func (recordedTarget) Plan(Call) []llm.PlannedCall     { return nil }
func (recordedTarget) Close() error                    { return nil }
