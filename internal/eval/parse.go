package eval

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
)

// Duration is a length of time written as text, such as "10s" or "720h".
type Duration time.Duration

// MarshalText writes the duration as time.Duration does.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText reads what ParseDuration accepts.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, ok := ParseDuration(string(text))
	if !ok {
		return problem.New(fmt.Sprintf("%q is not a length of time", text), "write a number and a unit, such as 30s, 5m or 720h")
	}
	*d = Duration(parsed)
	return nil
}

var durationTerm = lazy.Regexp(`([0-9.]+)([^0-9.]*)`)

// ParseDuration is time.ParseDuration with four more units: d, w, mo (30 days) and y (365 days). It refuses a negative duration.
func ParseDuration(text string) (d time.Duration, ok bool) {
	hours := map[string]float64{"d": 24, "w": 7 * 24, "mo": 30 * 24, "y": 365 * 24}
	d, err := time.ParseDuration(durationTerm().ReplaceAllStringFunc(text, func(written string) string {
		parts := durationTerm().FindStringSubmatch(written)
		if n, err := strconv.ParseFloat(parts[1], 64); err == nil && hours[parts[2]] > 0 {
			return fmt.Sprintf("%fh", n*hours[parts[2]])
		}
		return written
	}))
	return d, err == nil && d >= 0
}

// ParseBool reads yes or no as people type it.
func ParseBool(text string) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "y", "on", "1", "1.0":
		return true, true
	case "false", "no", "n", "off", "0", "0.0":
		return false, true
	}
	return false, false
}

// ParseHTTPURL parses an http or https URL that has a host. For any other text it returns nil and false.
func ParseHTTPURL(text string) (u *url.URL, ok bool) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, false
	}
	return u, true
}
