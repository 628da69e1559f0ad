package eval

import (
	"testing"
	"time"
)

func TestParseDuration(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"0": 0, "250ms": 250 * time.Millisecond, "6m": 6 * time.Minute, "1h30m": 90 * time.Minute,
		"1.5d": 36 * time.Hour, "2w1d": 15 * day, "6mo": 180 * day, "1y1s": 365*day + time.Second,
	} {
		if got, ok := ParseDuration(text); !ok || got != want {
			t.Errorf("%q gives %v and %v, want %v", text, got, ok, want)
		}
	}
	for _, text := range []string{"", "10", "d", "-1d", "-5s", "6M", "1.2.3d", "3days", "999y"} {
		if got, ok := ParseDuration(text); ok {
			t.Errorf("%q gives %v, want it refused", text, got)
		}
	}
}

func TestParseHTTPURL(t *testing.T) {
	t.Parallel()
	for text, host := range map[string]string{
		"https://example.com/a?b=1": "example.com", "HTTP://user:key@localhost:8080": "localhost:8080", "http://[::1]:80/": "[::1]:80",
	} {
		if u, ok := ParseHTTPURL(text); !ok || u.Host != host {
			t.Errorf("%q gives %v, want the host %s", text, u, host)
		}
	}
	for _, text := range []string{"", "example.com/a", "//example.com", "http:///a", "https:a", "ftp://example.com", "http://a b/"} {
		if u, ok := ParseHTTPURL(text); ok || u != nil {
			t.Errorf("%q gives %v, want it refused", text, u)
		}
	}
}
