// Package code runs generated code against a case's tests.
package code

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type { return nil }
