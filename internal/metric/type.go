package metric

import (
	"cmp"
	"io"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// Type is a kind of metric that a suite can name.
type Type struct {
	Name    string
	Summary string // one line, for editors and messages
	// RunsCode marks a type that runs the suite's or the model's code, which a
	// worker does only when allowed.
	RunsCode bool
	// Graded marks a type whose main value is seldom exactly 1, so that only the key min can say what passes.
	Graded bool
	// Options returns a pointer to the type's options, with their defaults. Each
	// field's json tag is its key; doc, enum, min, max and required tags describe it.
	Options func() any
	// New builds a metric from what Options returned, once the suite's values are decoded into it. Its error is a
	// problem.Problem or problem.List whose Key names the wrong option.
	New func(options any, env Env) (Metric, error)
	// fillsValue is set by WithValueTemplate.
	fillsValue bool
}

// Define makes a Type whose options are an O. defaults must hold no map or slice, since every metric of the type would share
// it.
func Define[O any](name, summary string, defaults O, build func(O, Env) (Metric, error)) Type {
	return Type{
		Name: name, Summary: summary,
		Options: func() any { options := defaults; return &options },
		New:     func(options any, env Env) (Metric, error) { return build(*options.(*O), env) },
	}
}

// Graded returns t with Graded set.
func Graded(t Type) Type {
	t.Graded = true
	return t
}

// Common holds the keys that every metric takes beside its own options.
type Common struct {
	Type     string   `json:"type" required:"true" doc:"The metric's type, such as \"rouge\" or llm_judge."`
	Name     string   `json:"name,omitempty" doc:"A new name for the metric's main value in reports and rules. If its other values would collide with another metric's, they get this name as a prefix."`                                                                                 //nolint:lll
	Required bool     `json:"required,omitzero" doc:"If true, judges skip a sample that fails this metric, and give it their lowest score. Default: false."`                                                                                                                              //nolint:lll
	Min      *float64 `json:"min,omitempty" doc:"The lowest value that counts as a pass. It matters when \"required\" or \"not\" is set, and when the metric is one of a case's checks. Default: 1, or three quarters of the way up a scale that goes above 1 (4 on a scale of 1 to 5)."` //nolint:lll
	Not      bool     `json:"not,omitzero" doc:"If true, the metric passes exactly when it would otherwise fail. Default: false."`
	Extract  any      `json:"extract,omitempty" doc:"Scores only a part of the output: last_line, {regex: 'Answer: (.*)'} or {path: result.total}. An output with no such part gets the worst score. By default the whole output is scored."`                                //nolint:lll
	Trials   []int    `json:"trials,omitempty" min:"1" doc:"For each K in this list, also reports the chance that a case passes all of K trials (NAME_all_of_K, or pass^k) and any of them (NAME_any_of_K, or pass@k). The run needs that many repeats, or recorded draws."` //nolint:lll
}

// Env is what a metric may use of its suite.
type Env struct {
	// Common holds the common keys of this metric's entry in the suite.
	Common Common
	// Dir is the suite's folder, which relative paths start from.
	Dir string
	// ReadFile reads a file that the suite names. Files that are read through it are sent to workers with the suite.
	ReadFile func(path string) ([]byte, error)
	// Models resolves model names.
	Models llm.Catalog
	// JudgeModel is the suite's default judge.
	JudgeModel string
	// Concurrency is the suite's max_concurrency.
	Concurrency int
	// ExpectedKeys reads the dataset, and lists the top-level keys of its expected objects, for a metric that reports a value for
	// each. It stops once it has more than most. It is nil for a metric within another, whose other values are never reported.
	ExpectedKeys func(most int) []string
	// Progress takes lines about slow preparation, such as a download. It is never nil.
	Progress io.Writer
	// Build makes another metric from an entry as a suite or a case's checks
	// would write it: a type's name, or a map with "type".
	Build func(entry any, pos problem.Position) (*Built, error)
}

// Name returns the main value's final name, given its default one.
func (e Env) Name(fallback string) string { return cmp.Or(e.Common.Name, fallback) }

// WithKey returns err as a problem.List in which every problem is about the option key. It returns nil for a nil err.
func WithKey(key string, err error) error {
	var problems problem.List
	problems.Add(err)
	for i := range problems {
		problems[i].Key = key
	}
	return problems.Err()
}
