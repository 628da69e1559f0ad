package judgekit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// textKeys are the keys under which retrievers' records hold the passage itself.
var textKeys = []string{"text", "page_content", "content", "passage", "chunk", "body"}

// Passages returns a context as a judge reads it. An entry that is a retriever's record, as JSON, becomes a line for each of its other
// fields and then its text, with no quotes or escapes. Its score is left out, which would sway the judge and defeat the cache.
func Passages(context []string) []string {
	passages := slices.Clone(context)
	for i, entry := range passages {
		var record map[string]any
		if !strings.HasPrefix(entry, "{") || !json.Valid([]byte(entry)) || eval.DecodeJSON([]byte(entry), &record) != nil {
			continue
		}
		keys := slices.Sorted(maps.Keys(record))
		textKey := findTextKey(record, keys)
		if textKey == "" {
			continue
		}
		var lines []string
		for _, key := range keys {
			if value := eval.Text(record[key]); key != textKey && key != "score" && value != "" && value != "{}" {
				lines = append(lines, key+": "+value)
			}
		}
		passages[i] = strings.Join(append(lines, eval.Text(record[textKey])), "\n")
	}
	return passages
}

func findTextKey(record map[string]any, keys []string) string {
	for _, known := range textKeys {
		for _, key := range keys {
			if _, isText := record[key].(string); isText && eval.Fold(key) == known {
				return key
			}
		}
	}
	return ""
}
