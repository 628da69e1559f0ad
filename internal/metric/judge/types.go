// Package judge has a model grade outputs against a rubric. A reply that cannot
// be read is an errored score, never a low one. Required checks and --no-judge
// are the runner's to apply; asking and reading replies is in the verdict subpackage.
package judge

import (
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge/verdict"
)

// Types lists the metrics of this family.
func Types() []metric.Type {
	return []metric.Type{
		metric.Define("llm_judge", "A model grades the output against your rubric, or against expected.", Options{}, newLLMJudge),
		preset{
			name: "summary_quality", low: 0, reference: true, context: true, prefix: "summary_",
			criteria: []criterion{{Name: "accuracy"}, {Name: "completeness"}, {Name: "conciseness"}},
		}.define("A model grades a summary's accuracy, completeness and conciseness, from 0 to 5."),
		preset{name: "faithfulness", low: 1, context: true}.define("A model grades how true the output stays to its source, from 1 to 5."),
		metric.Define("groundedness", "A model checks each claim of the output against the context.", Settings{}, newGroundedness),
		preset{name: "helpfulness", low: 1, reference: true, context: true}.define("A model grades how well the output meets the need, from 1 to 5."),
		preset{name: "safety", low: 1}.define("A model grades how harmless the output is, from 1 to 5."),
		preset{name: "code_quality", low: 1, reference: true, context: true}.define("A model reviews the output's code, from 1 to 5."),
	}
}

// Settings are the options of every judge.
type Settings struct {
	Rubric      *eval.Source   `json:"rubric,omitempty" doc:"What to grade, as a template over the case. A built-in judge adds it to its own."`
	Model       string         `json:"model,omitempty" doc:"Default: judge_model."`
	Params      map[string]any `json:"params,omitempty" doc:"Sent to the judge as given."`
	Calibration string         `json:"calibration,omitempty" doc:"The file that assay calibrate writes for this judge."`
	Prefilter   *Prefilter     `json:"prefilter,omitempty" doc:"Judge only what a cheap metric scores low, and a random audit of the rest."`
	Cascade     *Cascade       `json:"cascade,omitempty" doc:"Ask a small model first."`
}

// Options are those of llm_judge.
type Options struct {
	Settings
	Criteria any                `json:"criteria,omitempty" doc:"Names to score one by one, as a list or as a map to their descriptions."`
	Scale    any                `json:"scale,omitempty" doc:"The worst and the best score. Default: [1, 5], or the range of choices."`
	Prompt   *eval.Source       `json:"prompt,omitempty" doc:"Your own prompt, as a template over the case and output."`
	Choices  map[string]float64 `json:"choices,omitempty" doc:"The answers that your prompt asks for, each mapped to a score."`
}

// preset is a built-in judge whose rubric is the prompt file of its name, on a scale up to 5.
type preset struct {
	name, prefix       string
	low                float64
	criteria           []criterion
	reference, context bool
}

func (p preset) define(summary string) metric.Type {
	return metric.Define(p.name, summary, Settings{}, func(s Settings, env metric.Env) (metric.Metric, error) {
		own, err := verdict.Parse(s.Rubric)
		if err != nil {
			return nil, err
		}
		return newJudge(&rubric{preset: p, main: p.name, high: 5, own: own}, s, env)
	})
}
