package e2e

import "testing"

func TestARuleOnFirstTokenIsRefusedForAModelOnTheCommandLine(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 3, "providers: {openai: {stream: true}}\n"+
		"gate: {rules: [{metric: p95_first_token_ms, max: 800}]}\n")
	p.assay(2, "baseline", "--config", "suite.yaml", "--output", "baseline.json", "--model", "google/m").
		says("google/m is not set to stream")
	if fake.Count() != 0 {
		t.Errorf("%d calls were made", fake.Count())
	}
}
