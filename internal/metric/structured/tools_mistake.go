package structured

import (
	"fmt"
	"maps"

	"github.com/assay/assay/internal/eval"
)

// The kinds of mistake in a run. A score's note has one as its category.
const (
	MissingCall    = "missing_call"
	UnexpectedCall = "unexpected_call"
	WrongArguments = "wrong_arguments"
	WrongOrder     = "wrong_order"
	ForbiddenCall  = "forbidden_call"
	NotSaid        = "not_said"
	NotFinished    = "not_finished"
)

// Mistake is the first thing that is wrong with a run.
type Mistake struct {
	Kind string
	// Tool is the tool that was called wrongly, or not called.
	Tool string
	// Step is the number, from 1, of the wrong call in Output.Steps. It is 0 for a call that was not made.
	Step   int
	Reason string
}

// formatArguments shortens long arguments by folding their lists and objects, since the ids that tell calls apart are plain values.
func formatArguments(value any) string {
	const limit = 160
	arguments, isObject := value.(map[string]any)
	if !isObject {
		return formatValue(value)
	}
	if len(eval.Text(arguments)) > limit {
		arguments = maps.Clone(arguments)
		for key, inner := range arguments {
			if eval.IsNested(inner) {
				arguments[key] = "…"
			}
		}
	}
	return eval.Clip(eval.Text(arguments), limit)
}

// score returns the failing score for a mistake. The step is named only if there is a trace to look it up in.
func (m *Mistake) score(output *eval.Output) eval.Score {
	reason := m.Reason
	if m.Step > 0 && output.Trace != nil {
		reason = fmt.Sprintf("step %d: %s", m.Step, reason)
	}
	return eval.Score{Note: eval.Note{Reason: reason, Step: m.Step, Category: m.Kind}}
}
