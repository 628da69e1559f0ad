// Package rouge scores n-gram overlap: ROUGE, BLEU and chrF.
package rouge

import "github.com/assay/assay/internal/metric"

// Types lists the metrics of this family.
func Types() []metric.Type { return nil }
