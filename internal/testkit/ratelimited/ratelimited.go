// Package ratelimited simulates a provider's rate limit, for tests and benchmarks.
// It decides which requests to reject, and with what headers.
package ratelimited

import (
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// Algorithm is how a server counts.
type Algorithm string

// The usual algorithms.
const (
	Bucket  Algorithm = "bucket"
	Fixed   Algorithm = "fixed"
	Sliding Algorithm = "sliding"
)

// Hint is how a 429 says when to retry.
type Hint string

// The hints that providers give.
const (
	Seconds Hint = "seconds"
	Millis  Hint = "ms"
	NoHint  Hint = "none"
)

// Dialect names a family of rate-limit headers. The zero value sends none.
type Dialect string

// The families of headers.
const (
	OpenAI    Dialect = "openai"
	Anthropic Dialect = "anthropic"
)

// Limit allows Quota requests, or tokens, in each Window.
type Limit struct {
	Algorithm Algorithm
	Quota     int
	Window    time.Duration
	Tokens    bool
	Hint      Hint
	Headers   Dialect
}

// Server applies a Limit. It is safe for concurrent use.
type Server struct {
	Limit

	mu                sync.Mutex
	level             float64 // of the bucket, as of filled
	filled            time.Time
	recent            []reservation
	spent             int
	allowed, rejected int
}

type reservation struct {
	expires time.Time
	cost    int
}

// Allow reports whether a request of this many tokens is within the limit, and adds the headers of its response.
func (s *Server) Allow(tokens int, header http.Header) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	cost, take := 1, s.takeFromWindow
	if s.Tokens {
		cost = tokens
	}
	if s.Algorithm == Bucket {
		take = s.takeFromBucket
	}
	now := time.Now()
	wait, remaining, reset := take(now, cost)
	s.setHeaders(header, now, remaining, reset)
	if wait == 0 {
		s.allowed, s.spent = s.allowed+1, s.spent+cost
		return true
	}
	s.rejected++
	switch s.Hint {
	case Seconds:
		header.Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	case Millis:
		header.Set("Retry-After-Ms", strconv.Itoa(int(math.Ceil(wait.Seconds()*1000))))
	case NoHint:
	}
	return false
}

func (s *Server) takeFromBucket(now time.Time, cost int) (wait time.Duration, remaining int, reset time.Duration) {
	refillInterval := float64(s.Window) / float64(s.Quota)
	s.level, s.filled = min(float64(s.Quota), s.level+float64(now.Sub(s.filled))/refillInterval), now
	if s.level >= float64(cost) {
		s.level -= float64(cost)
	} else {
		wait = 1 + time.Duration((float64(cost)-s.level)*refillInterval)
	}
	return wait, int(s.level), time.Duration((float64(s.Quota) - s.level) * refillInterval)
}

func (s *Server) takeFromWindow(now time.Time, cost int) (wait time.Duration, remaining int, reset time.Duration) {
	for len(s.recent) > 0 && !s.recent[0].expires.After(now) {
		s.recent = s.recent[1:]
	}
	remaining = s.Quota
	for _, u := range s.recent {
		remaining, reset = remaining-u.cost, u.expires.Sub(now)
	}
	if remaining >= cost {
		expires := now.Add(s.Window)
		if s.Algorithm == Fixed {
			expires = expires.Truncate(s.Window)
		}
		s.recent = append(s.recent, reservation{expires, cost})
		return 0, remaining - cost, expires.Sub(now)
	}
	wait = s.Window
	for i, free := 0, remaining; free < cost && i < len(s.recent); i++ {
		free, wait = free+s.recent[i].cost, s.recent[i].expires.Sub(now)
	}
	return wait, remaining, reset
}

func (s *Server) setHeaders(header http.Header, now time.Time, remaining int, reset time.Duration) {
	unit := "requests"
	if s.Tokens {
		unit = "tokens"
	}
	switch s.Headers {
	case OpenAI:
		header.Set("X-Ratelimit-Limit-"+unit, strconv.Itoa(s.Quota))
		header.Set("X-Ratelimit-Remaining-"+unit, strconv.Itoa(remaining))
		header.Set("X-Ratelimit-Reset-"+unit, reset.Round(time.Millisecond).String())
	case Anthropic:
		header.Set("Anthropic-Ratelimit-"+unit+"-Limit", strconv.Itoa(s.Quota))
		header.Set("Anthropic-Ratelimit-"+unit+"-Remaining", strconv.Itoa(remaining))
		header.Set("Anthropic-Ratelimit-"+unit+"-Reset", now.Add(reset+time.Second-1).UTC().Format(time.RFC3339))
	}
}

// Stats returns the throughput over elapsed as a fraction of the limit, and the rejections for each
// success. The fraction can pass 1 in a short run, since a server starts with a full quota.
func (s *Server) Stats(elapsed time.Duration) (utilization, rejections float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return float64(s.spent) / float64(s.Quota) * float64(s.Window) / float64(elapsed), float64(s.rejected) / float64(s.allowed)
}
