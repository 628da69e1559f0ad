// Package structured checks outputs that are data: JSON, expressions and tool calls.
package structured

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type { return nil }
