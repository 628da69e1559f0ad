package target

import (
	"context"
	"fmt"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
)

// recorded answers each case with its own output and tool_calls fields.
type recorded struct{}

func (recorded) Describe() (string, eval.Setup) {
	return "recorded outputs", eval.Setup{Kind: eval.RecordedTarget}
}

func (recorded) Check(c *eval.Case) eval.Problems {
	var problems eval.Problems
	switch calls, err := c.RecordedCalls(); {
	case c.Has("output") || calls != nil:
	case err != nil:
		problems.Add(c.Position, err)
	default:
		problems = eval.Problems{{
			Position: c.Position,
			Cause:    fmt.Sprintf(`case %q has no recorded "output", and the suite names nothing to ask`, c.ID),
			Fix:      `add "output" or "tool_calls" to this row, or "model" or "target" to the suite`,
		}}
	}
	return problems
}

func (r recorded) Answer(_ context.Context, call Call) (eval.Output, string, error) {
	output := eval.Output{Text: call.Case.Text("output"), Context: call.Case.Context}
	if calls, _ := call.Case.RecordedCalls(); len(calls) > 0 { // CaseWarnings names a field that holds no calls
		output.ToolCalls = calls
	}
	return output, "", r.Check(call.Case).Err()
}

func (recorded) Preflight(context.Context) error { return nil }
func (recorded) Plan(Call) []model.Planned       { return nil }
func (recorded) Close() error                    { return nil }
