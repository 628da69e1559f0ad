package production

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/otlp"
)

// addMocks gives the row of a trace the results of its tools as mocks, in the order of the calls. Its notes say what is missing.
func (s *Sample) addMocks(row map[string]any) {
	var mocks []any
	var notes []string
	if s.Trace != nil {
		delete(row, "transcript") // It is production's output.
	}
	if s.Error != "" {
		notes = append(notes, "Not scored in production: "+s.Error+".")
	}
	for _, step := range s.Trace {
		switch note := fmt.Sprintf("The trace has no result of %s, so write its mock.", step.Name); {
		case step.Kind != eval.ToolCallStep || otlp.IsAnswerTool(step.Name): // That tool's call is production's answer.
		case step.Result != nil:
			mocks = append(mocks, mockOf(step))
		case !slices.Contains(notes, note):
			notes = append(notes, note)
		}
	}
	if mocks != nil {
		row["mocks"] = mocks
	}
	if notes != nil {
		row["notes"] = strings.Join(notes, " ")
	}
}

func mockOf(call eval.Step) map[string]any {
	mock := map[string]any{"name": call.Name, "result": *call.Result}
	var arguments map[string]any
	if eval.DecodeJSON(call.Arguments, &arguments) == nil && len(arguments) > 0 {
		mock["arguments"] = arguments
	}
	var result any
	if eval.DecodeJSON([]byte(*call.Result), &result) == nil && eval.IsNested(result) {
		mock["result"] = result
	}
	if call.Failed {
		mock["failed"] = true
	}
	return mock
}
