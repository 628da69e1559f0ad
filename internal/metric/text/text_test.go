package text

import (
	"math"
	"testing"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

var suite = metrictest.Suite{Types: Types()}

// decomposed is 예산 as macOS file names and some models spell it.
const decomposed = "\u110b\u1168\u1109\u1161\u11ab"

func TestScores(t *testing.T) {
	const longOpening = "Your parcel has left our warehouse and should be at your door on "
	suite.Run(t, []metrictest.Row{
		{"exact trims", "exact_match", "expected: Paris", " Paris\n", 1, ""},
		{"exact minds case", "exact_match", "expected: Paris", "paris", 0, `expected "Paris", got "paris"`},
		{"exact shows a late difference", "exact_match", "expected: " + longOpening + "Monday", longOpening + "Friday", 0, `on Friday"`},
		{"exact ignoring case", "{type: exact_match, ignore_case: true}", "expected: STRASSE", "straße", 1, ""},
		{"exact untrimmed", "{type: exact_match, normalize: none, value: a}", "", "a\n", 0, ""},
		{"exact takes any answer", "exact_match", "expected: [a, b]", "b", 1, ""},
		{"exact composes", "exact_match", "expected: 예산", decomposed, 1, ""},
		{"exact keeps a long number", "exact_match", "expected: 9007199254740993", "9007199254740992", 0, ""},
		{"exact zero", "exact_match", "expected: 0", "0", 1, ""},
		{"exact false", "exact_match", "expected: false", "false", 1, ""},
		{"exact empty", "exact_match", `expected: ""`, "", 1, ""},
		{"absent is not empty", "exact_match", "", "", metrictest.Refused, "expected"},
		{"exact by SQuAD", "{type: exact_match, normalize: squad}", "expected: The U.S. Army", "us army!", 1, ""},

		{"f1 partial", "f1", "expected: the red car", "a red bus", 0.5, `missing "car"`},
		{"f1 wordy", "f1", "expected: Paris", "It is Paris", 0.5, "3 tokens, against 1"},
		{"f1 misses negation", "f1", "expected: 환불이 가능합니다", "환불이 불가능합니다", 16.0 / 17, ""},
		{"f1 drops CJK punctuation", "f1", "expected: 火车早上出发。", "火车，早上出发", 1, ""},
		{"f1 of an article", "f1", "expected: A", "a", 1, ""},
		{"f1 of nothing for an article", "f1", "expected: A", "", 0, ""},

		{"classify folds", "classify", "expected: Refund", " refund\n", 1, ""},
		{"classify wrong", "classify", "expected: Refund", "refunds", 0, "Refund"},

		{"contains composes", "{type: contains, value: 예산}", "", "내년 " + decomposed + "안", 1, ""},
		{"contains a number", "{type: contains, value: 1.50}", "", "it is 1.50", 1, ""},
		{"contains all", "{type: contains, value: [a, b, c]}", "", "a c", 0, `does not contain "b"`},
		{"contains any", "{type: contains, value: [a, b], match: any}", "", "b", 1, ""},
		{"contains any answer", "contains", "expected: [Seoul, 서울]", "서울입니다", 1, ""},
		{"contains a field", "{type: contains, field: city, ignore_case: true}", "city: OSLO", "in Oslo", 1, ""},
		{"starts with", "{type: contains, value: Hi, at: start}", "", "Oh Hi", 0, "does not start with"},
		{"ends with", "{type: contains, value: Hi, at: end}", "", "Oh Hi", 1, ""},
		{"not contains", "{type: contains, value: [x, sorry], match: any, not: true}", "", "so sorry", 0, `found "sorry"`},
		{"contains nothing", "contains", `expected: ""`, "x", metrictest.Refused, "could never fail"},

		{"regex", `{type: regex, pattern: '^\d{3}$'}`, "", "123", 1, ""},
		{"regex fails", `{type: regex, pattern: '^\d{3}$'}`, "", "1234", 0, "no match"},
		{"regex ignoring case", "{type: regex, pattern: ok, ignore_case: true}", "", "OK", 1, ""},
		{"not regex", `{type: regex, pattern: '\d+-\d+', not: true}`, "", "call 555-0100", 0, `found "555-0100"`},
	})
}

func TestRefusals(t *testing.T) {
	suite.Refuses(t, map[string]string{
		"{type: regex, pattern: '(?=a)'}":        "RE2",
		"{type: contains, value: []}":            "empty",
		"{type: contains, value: [a, '']}":       "empty",
		"{type: contains, value: a, field: one}": "keep one",
	})
}

func TestEqualsSQuAD(t *testing.T) {
	exact, f1 := suite.Build(t, "{type: exact_match, normalize: squad}"), suite.Build(t, "f1")
	for _, system := range []string{"bert-ensemble", "logistic-regression"} {
		rows := testkit.Rows[struct {
			ID, Output string
			Expected   any
			Metrics    map[string]float64
		}](t, "qa/squad_"+system+".jsonl")
		if len(rows) != 1938 {
			t.Fatalf("%s has %d rows", system, len(rows))
		}
		for _, row := range rows {
			sample := metrictest.Pair(row.Expected, row.Output)
			for _, got := range append(suite.Score(t, exact, sample), suite.Score(t, f1, sample)...) {
				if want := row.Metrics[got.Name]; math.Abs(got.Value-want) > 1e-6 {
					t.Errorf("%s %s: %s = %v, want %v (%q against %q)", system, row.ID, got.Name, got.Value, want, row.Output, row.Expected)
				}
			}
		}
	}
}
