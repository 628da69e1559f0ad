package script

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

func TestAScorerWithSeveralValues(t *testing.T) {
	for interpreter, echo := range map[string]string{
		"python3": `type: python, code: '__import__("json").loads(output)'`, "node": "type: node, code: JSON.parse(output)",
	} {
		t.Run(interpreter, func(t *testing.T) {
			s := suiteFor(t, interpreter)
			built := s.Build(t, "{"+echo+", values: [short, polite]}")
			for returned, want := range map[string]string{
				`{"short": true, "polite": {"score": 0.25, "reason": "curt"}}`: "short scored 1 ; polite scored 0.25 curt",
				`{"short": 0, "polite": null, "reason": "long", "kind": 1}`:    "short scored 0 long; polite skipped 0 ",
				`{"skip": true}`:             "short skipped 0 ; polite skipped 0 ",
				`{"short": 1}`:               `short scored 1 ; polite errored 0 the scorer returned no "polite"`,
				`{"short": 1, "polite": -1}`: "short scored 1 ; polite errored -1 the scorer returned -1, outside its scale",
				`1`:                          "short errored 0 the scorer returned 1; return an object with the keys short, polite",
			} {
				var got []string
				for _, score := range s.Score(t, built, metrictest.Pair("", returned)) {
					got = append(got, fmt.Sprintf("%s %s %v %s", score.Name, score.Status, score.Value, score.Reason))
				}
				if !strings.HasPrefix(strings.Join(got, "; "), want) {
					t.Errorf("%s gives %q, want %q", returned, got, want)
				}
			}
			if warnings := built.Metric.(metric.Warner).Warnings(); len(warnings) != 1 ||
				!strings.Contains(warnings[0], `returned "kind";`) {
				t.Errorf("warnings: %q", warnings)
			}
			s.Run(t, []metrictest.Row{{"values is not set", "{" + echo + "}", "", `{"a": 1, "b": 0}`, errored, "add values: [a, b]"}})
		})
	}
}

func TestAScorerSeesHowTheAnswerCameAbout(t *testing.T) {
	s := suiteFor(t, "python3")
	sample := &eval.Sample{Case: metrictest.Case(t, ""), Output: eval.Output{Ended: eval.EndMaxTurns}}
	sample.SetTrace(eval.Trace{{Kind: eval.RetrievalStep, Documents: []eval.Document{{ID: "a"}}}})
	_, reason := s.Outcome(t, s.Build(t, `{type: python, code: '{"score": 0,
  "reason": sample["trace"][0]["kind"] + sample["documents"][0]["id"] + sample["ended"]}'}`), sample)
	testkit.Equal(t, "what it saw", reason, "retrievalamax_turns")
}
