package target

import (
	"context"
	"fmt"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
)

// recorded answers each case with its own output field.
type recorded struct{}

func (recorded) Describe() (string, eval.Setup) {
	return "recorded outputs", eval.Setup{Kind: eval.RecordedTarget}
}

func (recorded) Check(c *eval.Case) eval.Problems {
	if c.Has("output") {
		return nil
	}
	return eval.Problems{{
		Position: c.Position,
		Cause:    fmt.Sprintf(`case %q has no recorded "output", and the suite names nothing to ask`, c.ID),
		Fix:      `add "output" to this row, or "model" or "target" to the suite`,
	}}
}

func (r recorded) Answer(_ context.Context, call Call) (eval.Output, string, error) {
	return eval.Output{Text: call.Case.Text("output"), Context: call.Case.Context}, "", r.Check(call.Case).Err()
}

func (recorded) Preflight(context.Context) error { return nil }
func (recorded) Plan(Call) []model.Planned       { return nil }
func (recorded) Close() error                    { return nil }
