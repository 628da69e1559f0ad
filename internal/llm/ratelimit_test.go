package llm

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func headers(lines string) http.Header {
	header := http.Header{}
	for line := range strings.SplitSeq(lines, "; ") {
		name, value, _ := strings.Cut(line, ": ")
		header.Set(name, value)
	}
	return header
}

const (
	openAIHeaders = "x-ratelimit-limit-requests: 60; x-ratelimit-remaining-requests: 59; x-ratelimit-reset-requests: 20ms; " +
		"x-ratelimit-limit-tokens: 150000; x-ratelimit-remaining-tokens: 149984; x-ratelimit-reset-tokens: 6m0s"
	anthropicHeaders = "anthropic-ratelimit-requests-limit: 50; anthropic-ratelimit-requests-remaining: 0; " +
		"anthropic-ratelimit-requests-reset: 2040-01-01T00:00:59Z; anthropic-ratelimit-input-tokens-limit: 30000; " +
		"anthropic-ratelimit-input-tokens-remaining: 29000; anthropic-ratelimit-input-tokens-reset: 2039-12-31T23:59:00Z"
	plainHeaders = "x-ratelimit-limit: 20; x-ratelimit-remaining: 3; x-ratelimit-reset: "
)

func TestParseRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)))
		for lines, want := range map[string]RateLimit{
			"content-type: text/plain":     {},
			openAIHeaders:                  {Quota{60, 59, 20 * time.Millisecond}, Quota{150000, 149984, 6 * time.Minute}},
			anthropicHeaders:               {Quota{50, 0, 59 * time.Second}, Quota{30000, 29000, 0}},
			plainHeaders + "1.5":           {Requests: Quota{20, 3, 1500 * time.Millisecond}},
			plainHeaders + "2208988830":    {Requests: Quota{20, 3, 30 * time.Second}},
			plainHeaders + "2208988830000": {Requests: Quota{20, 3, 30 * time.Second}},
			plainHeaders + "NaN":           {Requests: Quota{20, 3, 0}},
			plainHeaders + "1e300":         {Requests: Quota{20, 3, 0}},
			"x-ratelimit-limit-tokens: 10": {},
			"x-ratelimit-limit-tokens: -1; x-ratelimit-remaining-tokens: -1": {},
		} {
			if got := ParseRateLimit(headers(lines)); got != want {
				t.Errorf("%s: got %v, want %v", lines, got, want)
			}
		}
	})
}

func TestParseRateLimitAllocatesNothing(t *testing.T) {
	for _, lines := range []string{"content-type: text/plain", openAIHeaders, anthropicHeaders} {
		header := headers(lines)
		if n := testing.AllocsPerRun(10, func() { ParseRateLimit(header) }); n > 0 {
			t.Errorf("%v allocations for %s", n, lines)
		}
	}
}
