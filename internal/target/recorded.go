package target

import (
	"context"
	"fmt"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// recordedTarget answers each case with its own output and tool_calls fields.
type recordedTarget struct{}

func (recordedTarget) Describe() (string, eval.Setup) {
	return "recorded outputs", eval.Setup{Kind: eval.RecordedTarget}
}

func (recordedTarget) Check(c *eval.Case) problem.List {
	_, problems := recordedCalls(c)
	return problems
}

func (recordedTarget) Answer(_ context.Context, call Call) (eval.Output, string, error) {
	calls, problems := recordedCalls(call.Case)
	return eval.Output{Text: call.Case.Text("output"), Context: call.Case.Context, ToolCalls: calls}, "", problems.Err()
}

// recordedCalls returns a row's calls, or the problems of a row that has neither calls nor an output.
func recordedCalls(c *eval.Case) (_ []eval.ToolCall, problems problem.List) {
	switch calls, err := c.RecordedCalls(); {
	case len(calls) > 0:
		return calls, nil
	case c.Has("output") || calls != nil: // CaseWarnings names a tool_calls field that is malformed
	case err != nil:
		problems.AddAt(c.Position, err)
	default:
		problems = problem.List{problem.At(c.Position,
			fmt.Sprintf(`case %q has no recorded "output", and the suite has no model or target to call`, c.ID),
			`add "output" or "tool_calls" to this row, or "model" or "target" to the suite`)}
	}
	return nil, problems
}

func (recordedTarget) Preflight(context.Context) error { return nil }
func (recordedTarget) Plan(Call) []llm.PlannedCall     { return nil }
func (recordedTarget) Close() error                    { return nil }
