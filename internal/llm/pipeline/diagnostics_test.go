package pipeline

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm"
)

func TestTheSuggestedRateCoversAllOfAProvidersModels(t *testing.T) {
	f := Diagnostics{Traffic: map[string]Traffic{
		"a/judge": {"a", 200, 20, 52, false}, "a/target": {"a", 100, 0, 0, false}, "b/slow": {"b", 9, 3, 0.5, true},
		"c/busy": {"c", 500, 1, 0, false}, "d/paused": {"d", 500, 1, 0, true},
	}}
	want := []string{
		"a/judge was throttled: the provider refused 20 of 220 attempts with HTTP 429 and allowed about 52 a minute; " +
			"to stay under its limit, set requests_per_minute: 74 under providers.a",
		"b/slow was throttled: the provider refused 3 of 12 attempts with HTTP 429 and allowed about 0.50 a minute; " +
			"to stay under its limit, set requests_per_minute: 0.47 under providers.b",
		"d/paused was throttled: the provider refused 1 of 501 attempts with HTTP 429; " +
			"to avoid its waits, set requests_per_minute under providers.d to your account's limit",
	}
	if got := f.Warnings(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// reportInputTokens makes the fixture's server report this many input tokens.
func (f *fixture) reportInputTokens(tokens int) {
	f.handle = func(llm.Request) (llm.Reply, error) {
		return llm.Reply{Finish: llm.Finished, Tokens: llm.Tokens{Input: tokens}}, nil
	}
}

var prose = strings.Repeat("The parcel left our warehouse on Monday and should arrive this week. ", 500) // about 7,000 tokens

func TestWhichPromptsCountAsTruncated(t *testing.T) {
	withFixture(t, func(f *fixture) {
		for name, tc := range map[string]struct {
			prompt  string
			counted int
			warns   bool
		}{
			"prose, cut":            {prose, 4096, true},
			"prose, whole":          {prose, 6500, false},
			"Chinese, cut":          {strings.Repeat("包裹已于星期一离开仓库，", 1500), 4096, true},
			"Chinese, whole":        {strings.Repeat("包裹已于星期一离开仓库，", 1500), 9000, false},
			"compact JSON, cut":     {strings.Repeat(`{"id":12,"state":"sent"},`, 1000), 2050, true},
			"long words":            {strings.Repeat("internationalization ", 2000), 2000, false},
			"padding and rules":     {strings.Repeat("| a"+strings.Repeat(" ", 80)+"|"+strings.Repeat("-", 80)+"\n", 500), 2500, false},
			"four bytes a token":    {strings.Repeat("a ", 20_000), 10_000, false},
			"a short prompt":        {prose[:1000], 12, false},
			"a server with no sums": {prose, 0, false},
		} {
			f.reportInputTokens(tc.counted)
			s := f.newRun(Config{CacheMode: "none"})
			f.ask(s, judgeRequest(tc.prompt))
			f.equal(name, len(s.Diagnostics().Warnings()) == 1, tc.warns)
		}
	})
}

func TestATruncatedPromptIsReportedAndNotCached(t *testing.T) {
	withFixture(t, func(f *fixture) {
		want := []string{"local/acme-2 counted 2050 input tokens for a prompt of at least 4928, so it probably read only part of it; " +
			"raise the server's context window (for Ollama, set OLLAMA_CONTEXT_LENGTH) and run again"}
		requests := []llm.Request{judgeRequest(prose), judgeRequest(prose[:20_000])}
		f.reportInputTokens(2050)
		for _, config := range []Config{{}, {Batch: true, Dial: newBoundedQueue(f).config().Dial}} {
			s := f.newRun(config)
			for _, r := range requests {
				_, _, _ = f.askInBatches(s, []llm.Request{r})
			}
			f.equal("the worst", s.Diagnostics().Warnings(), want)
			resumed := f.newStack(Config{})
			f.equal("after a resume", resumed.Diagnostics().Warnings(), want)
		}

		f.reportInputTokens(7000)
		s := f.newRun(Config{})
		f.equal("a larger window is used", []any{f.ask(s, requests[0]).Tokens.Input, s.Diagnostics().Warnings()}, []any{7000, []string{}})
	})
}
