package registry

import (
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

// Users' baselines and calibrations hold these fingerprints, and their caches hold these prompts. Renaming a hashed field
// changes a fingerprint too.
func TestFingerprintsAndJudgePromptsStayTheSame(t *testing.T) {
	suite := metrictest.Suite{Types: Types()}
	sample := &eval.Sample{Case: metrictest.Case(t, "expected: a"), Output: eval.Output{Text: "b", Context: []string{"c"}}}
	for entry, want := range map[string]string{
		"by_type": "0e7dd9bc3e975076",
		"checks":  "f93d02287c5adb0b",
		"{type: checks, of: [f1, safety], at_least: 0.5}":  "9311ef1d4dbc45f0",
		"{type: exact_match, value: a, ignore_case: true}": "4d339c337109a433",
		"f1":       "61782923894c8c7f",
		"classify": "796a5850a5fc0189",
		"{type: contains, field: a, at: end, not: true}":                   "536ab962864fc969",
		"{type: regex, pattern: a}":                                        "e5b9f23ed784a067",
		"{type: json_equal, subset: true}":                                 "83a94a6105bd044f",
		"{type: json_schema, schema: {type: object}}":                      "e184220f4506602f",
		"{type: expr, expr: cut_off}":                                      "5264f8ca77007c50",
		"{type: tool_calls, ordered: true}":                                "be216af7119e9e9c",
		"{type: rouge, stem: true}":                                        "5224944d6ecb9b4f",
		"{type: bleu, smooth: none}":                                       "b05ee5a68aff0992",
		"chrf":                                                             "5ffb18f52f8d8dea",
		"{type: bertscore, idf: true}":                                     "6e8c84a35094222e",
		"{type: similarity, model: 'hf:a/b'}":                              "8ceea107b419834d",
		"{type: similarity, model: a}":                                     "2a1e19919b4b058e",
		"code_tests":                                                       "6e7fc3552ab397dd",
		"{type: python, code: 'True'}":                                     "e48b35021dc9d7ce",
		"{type: node, code: 'true'}":                                       "6a2d529ddd383c5b",
		"{type: llm_judge, cascade: {model: small}}":                       "d62ab567d6445816",
		"{type: llm_judge, prompt: '{{ output }}', criteria: {a: b}}":      "0082d0401633f672",
		"{type: llm_judge, prompt: '{{ output }}', choices: {a: 1, b: 0}}": "51491d712a135d55",
		"summary_quality":                                                  "31ee1f5d53bde298",
		"faithfulness":                                                     "f40ff6ccfc12d84c",
		"groundedness":                                                     "ef648c7eb8af4d45",
		"helpfulness":                                                      "cc72b25342d0552d",
		"safety":                                                           "123e96c6b62d0d1f",
		"code_quality":                                                     "89635f3ca4102cad",
	} {
		built := suite.Build(t, entry)
		var parts []any
		for _, value := range built.Definitions {
			parts = append(parts, value.Fingerprint)
		}
		if planner, ok := built.Metric.(metric.Planner); ok {
			for _, call := range planner.Plan(&metric.Input{Sample: sample}) {
				parts = append(parts, call.Request.System, call.Request.Messages, call.Request.Schema)
			}
		}
		testkit.Equal(t, entry, eval.Fingerprint(parts...), want)
	}
}
