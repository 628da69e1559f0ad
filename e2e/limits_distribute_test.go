//go:build unix

package e2e

import "testing"

func TestThrottledWorkersGiveOneWarning(t *testing.T) {
	t.Parallel()
	p, fake := newPostgresQuiz(t, 20, exactQuiz)
	fake.Handle(rateLimitFirst(anyCall, wrongBelow(0)))
	p.startWorkers(2)
	p.assay(0, distributed()...).says("openai/quiz was throttled: the provider refused 3 of ")
	p.wantWarning("run.json", "was throttled")
}
