// Package composite holds the metrics that each case assembles from others.
package composite

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type { return nil }
