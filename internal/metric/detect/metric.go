package detect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
)

// Types lists the metrics of this family.
func Types() []metric.Type {
	return []metric.Type{
		metric.Define("free_of", "Passes if the output shows none of these kinds of failure, which need no model to find.",
			options{}, newFreeOf),
	}
}

type options struct {
	Kinds []string `json:"kinds,omitempty" enum:"cut_off,empty,refused,repeating_itself,wrong_language,invalid_json,missing_tool_call,wrong_tool_call,tool_loop" doc:"The kinds of failure to look for. Default: all of them."` //nolint:lll
}

// optionName returns a kind as the option kinds spells it.
func optionName(kind string) string { return strings.ReplaceAll(strings.ToLower(kind), " ", "_") }

// rulesVersion is part of the fingerprint. Raise it with any change to what a check finds.
const rulesVersion = 1

func newFreeOf(o options, _ metric.Env) (metric.Metric, error) {
	kinds := slices.Compact(slices.Sorted(slices.Values(o.Kinds)))
	return &metric.Stateless{Name: "free_of", Settings: []any{kinds, rulesVersion}, Grade: func(in *metric.Input) (eval.Score, error) {
		result := eval.NewResult(in.Sample)
		for _, found := range (Finder{}).Find(&result) {
			if len(kinds) == 0 || slices.Contains(kinds, optionName(found.Kind)) {
				return eval.Score{Note: eval.Note{Reason: found.Kind + ": " + found.Evidence, Step: found.Step}}, nil
			}
		}
		return metric.Pass(), nil
	}}, nil
}

// Guard returns the entry for a suite's metrics that fails an output which shows this kind by itself.
func Guard(kind string) string {
	return fmt.Sprintf("{type: free_of, kinds: [%s], name: free_of_%[1]s}", optionName(kind))
}
