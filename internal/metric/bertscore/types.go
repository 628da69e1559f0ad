// Package bertscore compares texts by their embeddings.
package bertscore

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type { return nil }
