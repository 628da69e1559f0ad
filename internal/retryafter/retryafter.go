// Package retryafter reads how long a response's headers ask the client to wait.
// Whether to wait that long is left to the caller.
package retryafter

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// maxWait keeps an absurd wait from overflowing.
const maxWait = 365 * 24 * time.Hour

// Parse returns the wait, from 0 to a year, and whether the headers ask for one. It reads the first of these that is valid:
// Retry-After-Ms, Retry-After in seconds or as a date, and the reset time of a spent quota in RateLimit.
func Parse(header http.Header) (wait time.Duration, ok bool) {
	if wait, ok := parseWait(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait, true
	}
	if wait, ok := parseWait(header.Get("Retry-After"), time.Second); ok {
		return wait, true
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return min(max(0, time.Until(date)), maxWait), true
	}
	return parseRateLimitReset(strings.Join(header.Values("Ratelimit"), ","))
}

// parseRateLimitReset reads the IETF's RateLimit header, which the Hugging Face hub sends: "api";r=0;t=55 means that no request
// remains for 55 seconds. Of several spent quotas, the last to reset counts.
func parseRateLimitReset(quotas string) (wait time.Duration, ok bool) {
	for quota := range strings.SplitSeq(quotas, ",") {
		params := map[string]string{}
		for param := range strings.SplitSeq(quota, ";") {
			name, value, _ := strings.Cut(strings.TrimSpace(param), "=")
			params[name] = value
		}
		if reset, valid := parseWait(params["t"], time.Second); valid && params["r"] == "0" {
			wait, ok = max(wait, reset), true
		}
	}
	return wait, ok
}

func parseWait(text string, unit time.Duration) (time.Duration, bool) {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 0 {
		return time.Duration(min(n*float64(unit), float64(maxWait))), true
	}
	return 0, false
}
