package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// rateLimitFirst answers the first three calls that match with 429, however slowly they come.
func rateLimitFirst(matches func(fakellm.Call) bool, next fakellm.Handler) fakellm.Handler {
	var calls atomic.Int64
	return func(c fakellm.Call) fakellm.Reply {
		if matches(c) && calls.Add(1) <= 3 {
			return fakellm.Reply{Status: http.StatusTooManyRequests}
		}
		return next(c)
	}
}

func anyCall(fakellm.Call) bool { return true }

func (p *project) wantWarning(name, phrase string) {
	p.t.Helper()
	if warnings := p.json(name).Get("warnings").Raw; strings.Count(warnings, phrase) != 1 {
		p.t.Errorf("%s should warn once of %q, and has %s", name, phrase, warnings)
	}
}

func TestAThrottledRunSaysSo(t *testing.T) {
	skipIfShort(t, "waits between retries")
	t.Parallel()
	const warning = "openai/quiz was throttled: the provider refused 3 of "
	p, fake := newQuiz(t, 10, exactQuiz)
	fake.Handle(rateLimitFirst(anyCall, wrongBelow(0)))
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "base.json").says(warning)
	p.wantWarning("base.json", warning)

	fake.Handle(rateLimitFirst(anyCall, wrongBelow(0)))
	p.runQuiz(0, "--baseline", "base.json").says(warning)
	p.wantWarning("run.json", warning)
	p.runQuiz(0).omits("throttled")
}

func TestAThrottledComparisonSaysSo(t *testing.T) {
	skipIfShort(t, "waits between retries")
	t.Parallel()
	p, fake := newComparison(t, "")
	isOld, isJudge := func(c fakellm.Call) bool { return c.Model == "old" }, func(c fakellm.Call) bool { return c.Schema != "" }
	fake.Handle(rateLimitFirst(isOld, rateLimitFirst(isJudge, comparisonModels)))
	p.assay(0, compareArgs...).says("openai/old was throttled", "claude-opus-4-6 was throttled")
	p.wantWarning("compared.json", "claude-opus-4-6 was throttled")
}

func TestATruncatedPromptIsWarnedOf(t *testing.T) {
	t.Parallel()
	const warning = "openai/quiz counted 2050 input tokens for a prompt of at least"
	p, fake := newQuiz(t, 0, exactQuiz)
	p.writeRows("cases.jsonl", 2, func(i int) map[string]any {
		ticket := strings.Repeat(" A line of a long ticket.", 2000*(1-i))
		return map[string]any{"id": i, "input": fmt.Sprint("q", i, ticket), "expected": "yes"}
	})
	p.runQuiz(0).omits("context window")

	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if c.Prompt() == "q1" {
			return fakellm.Reply{Status: http.StatusBadRequest}
		}
		return fakellm.Reply{Text: "yes", Tokens: llm.Tokens{Input: 2050, Output: 1}}
	})
	p.runQuiz(3).says(warning)
	fake.Handle(wrongBelow(0))
	p.runQuiz(0, "--resume").says(warning, "context window", "OLLAMA_CONTEXT_LENGTH")
	p.wantWarning("run.json", warning)
}

func TestABatchOverTheEnqueuedLimitIsSplit(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 8, exactQuiz)
	fake.SetBatchFailures(fakellm.BatchFailures{Invalid: "Enqueued token limit reached for quiz. Limit: 100 enqueued tokens."})
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		fake.SetBatchFailures(fakellm.BatchFailures{}) // only the first batch is refused
		return wrongBelow(0)(c)
	})
	p.runQuiz(0, "--batch")
	p.want("run.json", "metrics.exact_match", "1", "usage.0.calls", "8")
	wantBatches(t, fake, 8, 4, 4)
}
