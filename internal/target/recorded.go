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
	output, problems := recordedOutput(call.Case)
	return output, "", problems.Err()
}

// recordedOutput returns a row's output, or the problems of a row that records none that can be read.
func recordedOutput(c *eval.Case) (_ eval.Output, problems problem.List) {
	output, unread := c.RecordedOutput()
	if c.Has("output") {
		return output, nil
	}
	for _, name := range slices.Sorted(maps.Keys(unread)) {
		problems.AddAt(c.Position, unread[name])
	}
	if problems == nil && output.ToolCalls == nil && output.Trace == nil && output.Documents == nil {
		problems = problem.List{problem.At(c.Position,
			fmt.Sprintf(`case %q has no recorded "output", and the suite has no model or target to call`, c.ID),
			`add "output", "tool_calls", "transcript" or "documents" to this row, or "model" or "target" to the suite`)}
	}
	return output, problems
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
	return warnings
}

func (recordedTarget) Preflight(context.Context) error { return nil }
func (recordedTarget) Plan(Call) []llm.PlannedCall     { return nil }
func (recordedTarget) Close() error                    { return nil }
