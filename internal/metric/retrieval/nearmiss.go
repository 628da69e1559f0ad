package retrieval

import (
	"slices"
	"strings"
	"unicode"
)

// nearMiss returns a retrieved id that nobody judged and a relevant id that was not retrieved, if they may be one id written in two
// ways. Otherwise it returns empty texts.
func nearMiss(ids []string, known grades, relevant []string) (retrieved, wanted string) {
	found, unjudged := make(map[string]bool, len(ids)), map[string]string{}
	for _, id := range ids {
		found[id] = true
		if _, judged := known[id]; !judged {
			for _, reading := range readings(id) {
				unjudged[reading] = id
			}
		}
	}
	for _, id := range relevant {
		if found[id] {
			continue
		}
		for _, reading := range readings(id) {
			// Ids that only share a part, as "doc:1" and "doc:2" do, are no near miss.
			if other := unjudged[reading]; other != "" && (reading == strings.ToLower(id) || reading == strings.ToLower(other)) {
				return other, id
			}
		}
	}
	return "", ""
}

// readings returns what may be meant by an id, in lower case: the id itself, and its parts if it looks like several ids or like an id
// with a grade. A title such as "Oslo Airport" has no parts.
func readings(id string) []string {
	id = strings.ToLower(id)
	parts := strings.FieldsFunc(id, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;:=()", r) })
	if len(parts) < 2 || slices.ContainsFunc(parts, func(part string) bool { return !strings.ContainsAny(part, "0123456789._") }) {
		return []string{id}
	}
	return append(parts, id)
}
