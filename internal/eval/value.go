package eval

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/assay/assay/internal/problem"
)

// Text returns a JSON value as text: a string as it is, nil as "", and
// anything else as compact JSON with numbers as they were written.
func Text(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case json.Number:
		return string(v)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// Fingerprint returns 16 hex digits that change whenever the JSON form of any
// part does. Fingerprints are stored in baselines, so the recipe is fixed.
func Fingerprint(parts ...any) string {
	sum := sha256.Sum256([]byte(Text(parts)))
	return hex.EncodeToString(sum[:8])
}

// Duration is a length of time written as text, such as "10s" or "720h".
type Duration time.Duration

// MarshalText writes the duration as time.Duration does.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText reads a duration that has a unit and is not negative.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return problem.Problem{Cause: fmt.Sprintf("%q is not a length of time", text), Fix: "write a number and a unit, such as 30s, 5m or 720h"}
	}
	*d = Duration(parsed)
	return nil
}

// Source is text that a suite gives either in place or as {file: path}. The
// suite loader fills Text in both cases.
type Source struct {
	Text string `json:"text"`
	// Position is where the text starts: in the suite, or in the named file.
	Position problem.Position `json:"-"`
}
