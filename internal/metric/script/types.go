// Package script scores with the user's own Python or JavaScript function.
package script

import (
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/subprocess"
)

// Types lists the metrics of this family.
func Types() []metric.Type {
	return []metric.Type{
		define(subprocess.Python, "Scores the output with your own Python function."),
		define(subprocess.Node, "Scores the output with your own JavaScript function."),
	}
}

func define(language subprocess.Language, summary string) metric.Type {
	t := metric.Define(string(language), summary, options{}, func(o options, env metric.Env) (metric.Metric, error) {
		return newScorer(language, o, env)
	})
	t.RunsCode = true
	return t
}
