package suite

import (
	"github.com/assay/assay/internal/eval"
)

// LooksForThoughts reports whether a metric's settings name a tag that is taken out of outputs before the metric sees them.
func (s *Suite) LooksForThoughts() bool {
	return !s.KeepThoughts && eval.NamesThoughtTag(eval.Text(s.root.Get("metrics").Value()))
}

// OffersTools reports whether the suite's target, or with a name that of a variant, is given tools if it is a model.
func (s *Suite) OffersTools(variant string) bool {
	return applyVariant(s.Settings, s.Variants[variant]).OffersTools()
}
