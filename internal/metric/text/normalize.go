package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/eval"
)

// NFC composes s, so that text which looks the same compares the same.
func NFC(s string) string { return norm.NFC.String(s) }

// Fold composes s and removes differences of letter case.
func Fold(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	return NFC(cases.Fold().String(NFC(s)))
}

// NormalizeLabel is the form in which two class labels are compared.
func NormalizeLabel(s string) string { return Fold(strings.TrimSpace(s)) }

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// IsSingleCharToken reports whether r is a token by itself. That holds for the scripts that put no spaces between words, and for
// Hangul, since Korean attaches particles and endings to its words.
func IsSingleCharToken(r rune) bool {
	const prolongedSound, halfwidthProlongedSound = 'ー', 'ｰ' // kana in all but Unicode's script table
	switch {
	case r < 0xE00:
		return false
	case r >= 0xAC00 && r <= 0xD7A3, r >= 0x4E00 && r <= 0x9FFF, r == prolongedSound, r == halfwidthProlongedSound:
		return true
	}
	return unicode.In(r, unicode.Hiragana, unicode.Katakana, unicode.Han, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar) && unicode.In(r, unicode.L, unicode.M, unicode.N)
}

// IsSpace reports whether Python counts r as white space. The reference scorers split words there.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1C && r <= 0x1F }

// maxQuoted is how many texts a reason shows.
const maxQuoted = 4

// QuoteAll shows the first few of some texts in a reason, each once.
func QuoteAll(texts []string) string {
	var distinct []string
	seen := map[string]bool{}
	for _, text := range texts {
		if !seen[text] {
			distinct, seen[text] = append(distinct, text), true
		}
	}
	return eval.ListFirst(distinct, maxQuoted, eval.Quote)
}

// JoinFirst joins the first limit reasons, and counts the rest.
func JoinFirst(reasons []string, limit int) string {
	if len(reasons) > limit {
		reasons = append(reasons[:limit:limit], "and "+strconv.Itoa(len(reasons)-limit)+" more")
	}
	return strings.Join(reasons, "; ")
}

// List returns a value that is one text or a list of them as a list.
func List(value any) []string {
	entries, ok := value.([]any)
	if !ok && value != nil {
		entries = []any{value}
	}
	texts := make([]string, len(entries))
	for i, entry := range entries {
		texts[i] = eval.Text(entry)
	}
	return texts
}
