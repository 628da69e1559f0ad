package eval

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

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

// ParseDuration is time.ParseDuration with four more units: d, w, mo (30 days) and y (365 days). It refuses a negative duration.
func ParseDuration(text string) (d time.Duration, ok bool) {
	hours := map[string]float64{"d": 24, "w": 7 * 24, "mo": 30 * 24, "y": 365 * 24}
	term := regexp.MustCompile(`([0-9.]+)([^0-9.]*)`)
	d, err := time.ParseDuration(term.ReplaceAllStringFunc(text, func(written string) string {
		parts := term.FindStringSubmatch(written)
		if n, err := strconv.ParseFloat(parts[1], 64); err == nil && hours[parts[2]] > 0 {
			return fmt.Sprintf("%fh", n*hours[parts[2]])
		}
		return written
	}))
	return d, err == nil && d >= 0
}
