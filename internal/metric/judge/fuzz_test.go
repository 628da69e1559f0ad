package judge_test

import (
	"context"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// FuzzJudges gives each kind of judge any reply. Its scores must lie on their
// scales, or else all be errors that keep the reply and keep it out of the cache.
func FuzzJudges(f *testing.F) {
	for _, reply := range []string{
		`{"reason": "fine", "score": 4}`, `{"accuracy": 5, "completeness": "4", "conciseness": 0.5}`, "Not sure. 합격입니다", `{"claims": []}`,
		`{"claims": ["a", "b"], "verdicts": [{"claim": 2, "supported": false}, {"claim": 1, "reason": "said", "supported": "true"}]}`,
	} {
		f.Add(reply)
	}
	var judges []*metric.Built
	for _, entry := range []string{
		"llm_judge", "summary_quality", "groundedness",
		`{type: llm_judge, prompt: "{{ output }}", choices: {합격: 1, not sure: 0.5, "no": 0}}`,
	} {
		judges = append(judges, build(f, entry))
	}
	graded := sample(f, paris)
	f.Fuzz(func(t *testing.T, text string) {
		for _, b := range judges {
			cached := false
			asker := fakellm.AskerFunc(func(_ context.Context, request llm.Request) (llm.Reply, error) {
				reply := llm.Reply{Text: text, Finish: llm.Finished}
				cached = request.Usable(reply)
				return reply, nil
			})
			scores := score(t, b, &metric.Input{Sample: graded, Asker: asker})
			errored := scores[0].Status == eval.Errored
			if errored == cached || errored && scores[0].Raw != text {
				t.Errorf("%s on %q: %+v, cached %v", b.Name(), text, scores[0], cached)
			}
			for i, s := range scores {
				d := b.Definitions[i]
				onScale := d.Min <= s.Value && s.Value <= d.Max
				if errored != (s.Status == eval.Errored) || s.Status == eval.Scored && !onScale {
					t.Errorf("%s on %q: %+v", d.Name, text, s)
				}
			}
		}
	})
}
