package rouge

import (
	"strings"

	"github.com/assay/assay/internal/metric/text"
)

// units is a text as a sequence of words or characters, laid out so that each n-gram is a substring.
type units struct {
	joined string
	// starts holds where each unit begins, and then the end.
	starts []int
}

func (u units) len() int { return len(u.starts) - 1 }

func (u units) grams(n int) map[string]int {
	counts := make(map[string]int, min(u.len(), 1024))
	for i := 0; i+n <= u.len(); i++ {
		counts[u.joined[u.starts[i]:u.starts[i+n]]]++
	}
	return counts
}

// shared counts the n-grams of u that are in available, and subtracts them from it.
func (u units) shared(n int, available map[string]int) (count int) {
	for i := 0; i+n <= u.len(); i++ {
		if gram := u.joined[u.starts[i]:u.starts[i+n]]; available[gram] > 0 {
			available[gram]--
			count++
		}
	}
	return count
}

func spacedWords(s string) units {
	var joined strings.Builder
	starts := []int{0}
	for word := range strings.FieldsFuncSeq(s, text.IsSpace) {
		joined.WriteString(word)
		joined.WriteByte(' ')
		starts = append(starts, joined.Len())
	}
	return units{joined.String(), starts}
}

func characters(s string) units {
	joined := strings.Join(strings.FieldsFunc(s, text.IsSpace), "")
	starts := make([]int, 0, len(joined)+1)
	for i := range joined {
		starts = append(starts, i)
	}
	return units{joined, append(starts, len(joined))}
}

// normal returns a text in NFC, and with ignoreCase in lower case, as sacrebleu makes it.
func normal(s string, ignoreCase bool) string {
	if ignoreCase {
		s = strings.ToLower(s)
	}
	return text.NFC(s)
}
