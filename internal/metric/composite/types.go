// Package composite holds the metrics that let each case say how it is scored.
package composite

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type {
	return []metric.Type{
		metric.Define("by_type", "Scores each case by the rule for its type (classify, extract or summary), or else with llm_judge.",
			byTypeOptions{}, newByType),
		metric.Define(checksType, "Passes if the output passes every one of the case's own checks.", checksOptions{}, newChecks),
	}
}
