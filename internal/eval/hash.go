package eval

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// contentHash is XXH64 over the content fields in the order of their names.
// Baselines store it, so it must never change. It leaves out what a spreadsheet
// cannot keep, so that converting a dataset changes no case: whether 42 is a
// number or text, how a column's name is capitalised, whether an empty field is
// there at all (except for expected), and whether one passage stands in a list.
func contentHash(fields map[string]any) string {
	type field struct{ folded, name string }
	content := make([]field, 0, 16)
	for name, value := range fields {
		list, isList := value.([]any)
		empty := value == "" || isList && len(list) == 0
		if value != nil && (!empty || name == "expected") && !IsBookkeeping(name) {
			content = append(content, field{Fold(name), name})
		}
	}
	slices.SortFunc(content, func(a, b field) int {
		return cmp.Or(strings.Compare(a.folded, b.folded), strings.Compare(a.name, b.name))
	})
	digest := xxhash.New()
	for _, f := range content {
		value := fields[f.name]
		if list, _ := value.([]any); f.name == "context" && len(list) == 1 {
			value = list[0]
		}
		hashText(digest, f.folded)
		hashText(digest, Text(value))
	}
	return hex.EncodeToString(digest.Sum(make([]byte, 0, 8)))
}

// DefaultID returns the id of a case that has this hash and no id of its own.
func DefaultID(hash string) string { return hash[:min(12, len(hash))] }

// hashFields hashes the named fields. As in contentHash, an empty field is the same as none. Baselines store it too.
func (c *Case) hashFields(names ...string) string {
	digest := xxhash.New()
	for _, name := range names {
		if text := c.Text(name); text != "" && text != "[]" {
			hashText(digest, name)
			hashText(digest, text)
		}
	}
	return hex.EncodeToString(digest.Sum(make([]byte, 0, 8))[:6])
}

// hashText writes the length first, so that "ab", "c" and "a", "bc" hash differently.
func hashText(digest *xxhash.Digest, text string) {
	_, _ = digest.Write(binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(len(text))))
	_, _ = digest.WriteString(text)
}
