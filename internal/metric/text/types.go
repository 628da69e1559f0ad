// Package text compares an output's words with the expected ones.
package text

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type { return nil }
