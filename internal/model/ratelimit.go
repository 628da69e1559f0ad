package model

import (
	"net/http"
	"strconv"
)

// RateLimit is what a response's headers say of the account's rate limit. The zero value says nothing.
type RateLimit struct {
	// Requests is the number of requests that the limit allows.
	Requests int
}

// ParseRateLimit reads the rate-limit headers of a response.
func ParseRateLimit(header http.Header) RateLimit {
	requests, _ := strconv.Atoi(header.Get("X-Ratelimit-Limit-Requests"))
	return RateLimit{Requests: requests}
}
