// Package judge has a model grade outputs against a rubric.
package judge

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type { return nil }
