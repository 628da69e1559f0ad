package detect

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/eval"
)

const (
	// A text repeats itself if a phrase of at least minPhraseBytes comes minRepeats times in a row, or a shorter one minWordRepeats times.
	minPhraseBytes, minRepeats, minWordRepeats = 16, 3, 5
	// minLoopBytes lets "no no no" and a laugh pass.
	minLoopBytes = 40
	// minMarkRepeats is more than any rule or row of numbers has.
	minMarkRepeats = 200
)

// repetition finds an answer that says one thing over and over.
func repetition(text string) string {
	if len(text) < minLoopBytes {
		return ""
	}
	// Code and data have reasons to repeat.
	if text, _, _ = strings.Cut(text, "```"); strings.IndexAny(text, "{[") == 0 {
		return ""
	}
	phrase, times := consecutiveRepeats(text + " ") // with the space that trimming took from the last repeat
	if times == 0 {
		phrase, times = scatteredRepeats(text)
	}
	if times == 0 {
		return ""
	}
	return fmt.Sprintf("%s comes %d times", eval.Quote(strings.TrimSpace(strings.ToValidUTF8(phrase, ""))), times)
}

// consecutiveRepeats finds a phrase that is repeated back to back, in one pass. The distance to the last place that had the
// same eight bytes is a candidate for the phrase's length, and is tested by comparing onwards.
func consecutiveRepeats(text string) (phrase string, times int) {
	const window, tableBits = 8, 10
	var lastSeen [1 << tableBits]int32
	for i := 0; i+window <= len(text); i++ {
		slot := &lastSeen[binary.LittleEndian.Uint64([]byte(text[i:i+window]))*0x9e3779b97f4a7c15>>(64-tableBits)]
		earlier := int(*slot) - 1
		if *slot = int32(i + 1); earlier < 0 || text[earlier] != text[i] {
			continue
		}
		period, start, end := i-earlier, earlier, i
		for end < len(text) && sameByte(text[end], text[end-period]) {
			end++
		}
		if end-i < period {
			i = max(i, end-window) // Without this skip the work would grow with the square of the length.
			continue
		}
		for start > 0 && sameByte(text[start-1], text[start-1+period]) {
			start--
		}
		phrase, times = text[start:start+period], (end-start+1)/period // The last repeat may lack the separator.
		enough := times >= minWordRepeats || times >= minRepeats && period >= minPhraseBytes
		if enough && end-start >= minLoopBytes && (isWords(phrase) || times >= minMarkRepeats && strings.TrimSpace(phrase) != "") {
			return phrase, times
		}
		i = max(i, end-window)
	}
	return "", 0
}

func sameByte(a, b byte) bool { return a == b || a <= ' ' && b <= ' ' }

// isWords tells a phrase from a rule, a row of zeros or one character that is held down.
func isWords(phrase string) bool {
	letters := 0
	for _, r := range phrase {
		if unicode.IsLetter(r) {
			letters++
		}
	}
	return letters >= 2 && !strings.Contains(phrase, "|")
}

// scatteredRepeats finds a sentence that makes up half of a text, as in a numbered list whose entries are all the same.
func scatteredRepeats(text string) (sentence string, times int) {
	if strings.Count(text, "\n")+strings.Count(text, ". ")+strings.Count(text, "。") < minRepeats-1 {
		return "", 0
	}
	counts := map[string]int{}
	for s := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '.' || r == '。' }) {
		if label, rest, found := strings.Cut(s, ": "); found && strings.TrimRight(label, "0123456789") != label { // as in "Step 2: "
			s = rest
		}
		if s = strings.TrimSpace(s); len(s) >= minPhraseBytes {
			if counts[s]++; counts[s] > times {
				sentence, times = s, counts[s]
			}
		}
	}
	if times < minRepeats || 2*times*len(sentence) < len(text) || !isWords(sentence) {
		return "", 0
	}
	return sentence, times
}
