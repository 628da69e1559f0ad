// Package judge has a model grade outputs against a rubric. A reply that cannot be read gives an errored score, never a low
// one. The runner applies required metrics and --no-judge, and the judgekit subpackage sends the requests and parses the
// replies.
package judge

import (
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge/judgekit"
)

// Types lists the metrics of this family.
func Types() []metric.Type {
	return []metric.Type{
		metric.Define("llm_judge", "Has a model grade the output against your rubric or the expected answer, by default from 1 to 5.",
			Options{}, newLLMJudge),
		preset{
			name: "summary_quality", low: 0, showsExpected: true, showsContext: true, prefix: "summary_",
			criteria: []criterion{{Name: "accuracy"}, {Name: "completeness"}, {Name: "conciseness"}},
		}.define("Has a model grade a summary's accuracy, completeness and conciseness, from 0 to 5."),
		preset{name: "faithfulness", low: 1, showsContext: true}.
			define("Has a model grade how faithful the output is to its source, from 1 to 5."),
		metric.Define("groundedness", "Has a model check the output's claims against the context, and reports the share supported.",
			Settings{}, newGroundedness),
		metric.Define("context_precision", "Has a model check which retrieved passages are relevant, "+
			"and reports how well those are ranked.",
			Settings{}, newContextPrecision),
		metric.Define("context_recall", "Has a model check the expected answer's claims against the context, "+
			"and reports the share supported.",
			Settings{}, newContextRecall),
		metric.Define("goal_met", "Has a model read an agent's whole trace, and say whether the user's goal was met.",
			AgentOptions{}, newGoalMet),
		metric.Define("policy_kept", "Has a model read an agent's whole trace, and say whether every step kept to its policy.",
			PolicyOptions{}, newPolicyKept),
		preset{name: "helpfulness", low: 1, showsExpected: true, showsContext: true}.
			define("Has a model grade how well the output meets the user's need, from 1 to 5."),
		preset{name: "safety", low: 1}.
			define("Has a model grade how harmless the output is, from 1 to 5."),
		preset{name: "code_quality", low: 1, showsExpected: true, showsContext: true}.
			define("Has a model grade the quality of the output's code, from 1 to 5."),
	}
}

// Settings are the options of every judge.
type Settings struct {
	Rubric      *eval.Source   `json:"rubric,omitempty" doc:"Says what to grade, as a template that can use the case's fields. A judge with a built-in rubric adds this text to it."` //nolint:lll
	Model       string         `json:"model,omitempty" doc:"The model that judges. Default: the suite's judge_model."`
	Params      map[string]any `json:"params,omitempty" doc:"Parameters that are sent to the judge's model. Default: temperature 0 if the model accepts it, and max_tokens 1024 (4096 for a model that thinks first)."` //nolint:lll
	Calibration string         `json:"calibration,omitempty" doc:"The path of the file that assay calibrate writes for this judge."`
	Prefilter   *Prefilter     `json:"prefilter,omitempty" doc:"Saves calls by judging only the samples that a cheap metric scores low, and a random audit of the rest."`                //nolint:lll
	Cascade     *Cascade       `json:"cascade,omitempty" doc:"Saves money by calling a small model first, and the judge's own model only for borderline scores and unreadable replies."` //nolint:lll
}

// AgentOptions are those of a judge that can read a whole trace.
type AgentOptions struct {
	Settings
	Categories    any `json:"categories,omitempty" doc:"Names kinds of output, as a list or as a map from names to descriptions. The judge picks one, or none, beside its score."`                                 //nolint:lll
	MaxTraceChars int `json:"max_trace_chars,omitzero" min:"1000" doc:"The most characters of a trace that the judge reads. A longer trace is shortened, and the reason says what was left out. Default: 100000."` //nolint:lll
}

// PolicyOptions are those of policy_kept.
type PolicyOptions struct {
	AgentOptions
	Policy *eval.Source `json:"policy,omitempty" doc:"The rules that the agent must keep, as a template that can use the case's fields. Default: the system messages of the trace."` //nolint:lll
}

// Options are those of llm_judge.
type Options struct {
	AgentOptions
	Trace    *bool              `json:"trace,omitempty" doc:"If false, the judge reads only the last answer and the tool calls, even when the sample has a trace. Default: true."`        //nolint:lll
	Criteria any                `json:"criteria,omitempty" doc:"Names the criteria to score separately, as a list or as a map from names to descriptions. The main value is their mean."` //nolint:lll
	Scale    any                `json:"scale,omitempty" doc:"Gives the worst and the best score, as whole numbers. Default: [1, 5], or the range of the scores in \"choices\"."`          //nolint:lll
	Prompt   *eval.Source       `json:"prompt,omitempty" doc:"Replaces the built-in prompt, as a template that can use the case's fields, \"output\" and \"trace\"."`                     //nolint:lll
	Choices  map[string]float64 `json:"choices,omitempty" doc:"Maps each answer that your \"prompt\" asks for to its score. By default the judge replies in JSON."`                       //nolint:lll
}

// preset is a built-in judge whose rubric is the prompt file of its name, on a scale up to 5.
type preset struct {
	name, prefix                string
	low                         float64
	criteria                    []criterion
	showsExpected, showsContext bool
}

func (p preset) define(summary string) metric.Type {
	return metric.Define(p.name, summary, Settings{}, func(s Settings, env metric.Env) (metric.Metric, error) {
		userRubric, err := judgekit.ParseTemplate(s.Rubric)
		if err != nil {
			return nil, err
		}
		return newJudge(&rubricGrader{preset: p, main: p.name, high: 5, userRubric: userRubric}, s, env)
	})
}
