package rouge

import (
	"strings"

	"github.com/assay/assay/internal/metric/text"
)

// sequence is a text as a sequence of words or characters, laid out so that each n-gram is a substring.
type sequence struct {
	joined string
	// starts holds where each unit begins, and then the end.
	starts []int
}

func (u sequence) len() int { return len(u.starts) - 1 }

func (u sequence) ngrams(n int) map[string]int {
	counts := make(map[string]int, min(u.len(), 1024))
	for i := 0; i+n <= u.len(); i++ {
		counts[u.joined[u.starts[i]:u.starts[i+n]]]++
	}
	return counts
}

// countShared counts the n-grams of u that are in available, and subtracts them from it.
func (u sequence) countShared(n int, available map[string]int) (count int) {
	for i := 0; i+n <= u.len(); i++ {
		if gram := u.joined[u.starts[i]:u.starts[i+n]]; available[gram] > 0 {
			available[gram]--
			count++
		}
	}
	return count
}

func spacedWords(s string) sequence {
	var joined strings.Builder
	starts := []int{0}
	for word := range strings.FieldsFuncSeq(s, text.IsSpace) {
		joined.WriteString(word)
		joined.WriteByte(' ')
		starts = append(starts, joined.Len())
	}
	return sequence{joined.String(), starts}
}

func characters(s string) sequence {
	joined := strings.Join(strings.FieldsFunc(s, text.IsSpace), "")
	starts := make([]int, 0, len(joined)+1)
	for i := range joined {
		starts = append(starts, i)
	}
	return sequence{joined, append(starts, len(joined))}
}

// normalize returns a text in NFC, and with ignoreCase in lower case, as sacrebleu makes it.
func normalize(s string, ignoreCase bool) string {
	if ignoreCase {
		s = strings.ToLower(s)
	}
	return text.NFC(s)
}
