// Package composite holds the metrics that let each case say how it is scored.
package composite

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type {
	return []metric.Type{
		metric.Define("by_type", "Scores each case by its type: classify, extract, summary, or else the judge.", byTypeOptions{}, newByType),
		metric.Define(checksType, "Every one of the case's own checks passes.", checksOptions{}, newChecks),
	}
}
