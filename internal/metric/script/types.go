// Package script runs the user's own scorers, in Python or Node.
package script

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type { return nil }
