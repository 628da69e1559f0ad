package llm

import (
	"net/http"
	"strconv"
	"time"
)

// RateLimit is what a response's headers say of the account's rate limit. The zero value means that they said nothing.
type RateLimit struct{ Requests, Tokens Quota }

// Quota is an allowance of requests or tokens. Its period is not stated: most providers count by the minute, and some by the day.
type Quota struct {
	// Limit is 0 if the server did not describe this quota.
	Limit, Remaining int
	// Reset is how long the quota takes to refill, or 0 if that is unknown.
	Reset time.Duration
}

// quotaHeaders are in canonical form, so that looking one up allocates nothing.
type quotaHeaders struct{ limit, remaining, reset string }

var (
	requestHeaders = [...]quotaHeaders{
		{"X-Ratelimit-Limit-Requests", "X-Ratelimit-Remaining-Requests", "X-Ratelimit-Reset-Requests"},
		{"Anthropic-Ratelimit-Requests-Limit", "Anthropic-Ratelimit-Requests-Remaining", "Anthropic-Ratelimit-Requests-Reset"},
		{"X-Ratelimit-Limit", "X-Ratelimit-Remaining", "X-Ratelimit-Reset"},
	}
	tokenHeaders = [...]quotaHeaders{
		{"X-Ratelimit-Limit-Tokens", "X-Ratelimit-Remaining-Tokens", "X-Ratelimit-Reset-Tokens"},
		{"Anthropic-Ratelimit-Input-Tokens-Limit", "Anthropic-Ratelimit-Input-Tokens-Remaining", "Anthropic-Ratelimit-Input-Tokens-Reset"},
		{"Anthropic-Ratelimit-Tokens-Limit", "Anthropic-Ratelimit-Tokens-Remaining", "Anthropic-Ratelimit-Tokens-Reset"},
	}
)

// ParseRateLimit reads the rate-limit headers of a response.
func ParseRateLimit(header http.Header) RateLimit {
	return RateLimit{Requests: parseQuota(header, requestHeaders[:]), Tokens: parseQuota(header, tokenHeaders[:])}
}

func parseQuota(header http.Header, dialects []quotaHeaders) Quota {
	for _, names := range dialects {
		if len(header[names.limit]) == 0 {
			continue
		}
		limit, _ := strconv.Atoi(header[names.limit][0])
		if remaining, err := strconv.Atoi(header.Get(names.remaining)); err == nil && limit > 0 {
			return Quota{Limit: limit, Remaining: min(max(0, remaining), limit), Reset: max(0, parseReset(header.Get(names.reset)))}
		}
	}
	return Quota{}
}

// parseReset reads "6m0s" (OpenAI), an RFC 3339 time (Anthropic), seconds, or a Unix time in seconds or milliseconds.
func parseReset(text string) time.Duration {
	if text == "" {
		return 0
	}
	if text[len(text)-1] == 's' {
		reset, _ := time.ParseDuration(text)
		return reset
	}
	if len(text) > len(time.DateTime) {
		if at, err := time.Parse(time.RFC3339, text); err == nil {
			return time.Until(at)
		}
	}
	switch n, _ := strconv.ParseFloat(text, 64); {
	case n > 0 && n < 1e9:
		return time.Duration(n * float64(time.Second))
	case n >= 1e9 && n < 1e11:
		return time.Until(time.UnixMilli(int64(n * 1000)))
	case n >= 1e11 && n < 1e14:
		return time.Until(time.UnixMilli(int64(n)))
	}
	return 0
}
