// Package structured scores outputs that are data: JSON, tool calls, and
// expressions over them.
package structured

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type {
	return []metric.Type{
		metric.Define("json_equal", "The output is the expected JSON value.", equalOptions{}, newEqual),
	}
}
