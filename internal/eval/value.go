package eval

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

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
// part does. Fingerprints are stored in baselines, so the algorithm must never change.
func Fingerprint(parts ...any) string {
	sum := sha256.Sum256([]byte(Text(parts)))
	return hex.EncodeToString(sum[:8])
}

// Source is text that a suite gives either in place or as {file: path}. The
// suite loader fills Text in both cases.
type Source struct {
	Text string `json:"text"`
	// Position is where the text starts: in the suite, or in the named file.
	Position problem.Position `json:"-"`
}

// DecodeJSON decodes a value as cases hold them, with numbers as json.Number so that none loses digits.
func DecodeJSON(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// MapLeaves copies a JSON value, and replaces everything in it that is neither a list nor a map with what replace returns.
// It visits a map's entries in the order of their keys.
func MapLeaves(value any, replace func(leaf any) any) any {
	switch v := value.(type) {
	case []any:
		list := make([]any, len(v))
		for i, entry := range v {
			list[i] = MapLeaves(entry, replace)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			object[key] = MapLeaves(v[key], replace)
		}
		return object
	}
	return replace(value)
}

// IsNested reports whether a JSON value is a list or a map.
func IsNested(value any) bool {
	switch value.(type) {
	case []any, map[string]any:
		return true
	}
	return false
}
