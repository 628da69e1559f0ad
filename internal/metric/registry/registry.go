// Package registry lists every metric type that a suite can name.
package registry

import (
	"slices"
	"sync"

	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/bertscore"
	"github.com/assay/assay/internal/metric/code"
	"github.com/assay/assay/internal/metric/composite"
	"github.com/assay/assay/internal/metric/detect"
	"github.com/assay/assay/internal/metric/judge"
	"github.com/assay/assay/internal/metric/retrieval"
	"github.com/assay/assay/internal/metric/rouge"
	"github.com/assay/assay/internal/metric/script"
	"github.com/assay/assay/internal/metric/structured"
	"github.com/assay/assay/internal/metric/text"
)

// Types returns the types of every family.
var Types = sync.OnceValue(func() []metric.Type {
	return slices.Concat(
		composite.Types(),
		text.Types(),
		structured.Types(),
		retrieval.Types(),
		detect.Types(),
		rouge.Types(),
		bertscore.Types(),
		code.Types(),
		script.Types(),
		judge.Types(),
	)
})
