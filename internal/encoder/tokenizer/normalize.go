package tokenizer

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/unicode/rangetable"
)

// normalizerSpec is the "normalizer" of a tokenizer.json.
type normalizerSpec struct {
	Type         string            `json:"type"`
	Steps        []*normalizerSpec `json:"normalizers"`
	Clean        bool              `json:"clean_text"`
	Han          bool              `json:"handle_chinese_chars"`
	StripAccents *bool             `json:"strip_accents"`
	Lowercase    bool              `json:"lowercase"`
	CharacterMap []byte            `json:"precompiled_charsmap"`
	StripLeft    bool              `json:"strip_left"`
	StripRight   bool              `json:"strip_right"`
	Pattern      struct {
		String, Regex string
	} `json:"pattern"`
	Content string `json:"content"`
}

func (t *Tokenizer) addNormalizer(s *normalizerSpec) error {
	if s == nil {
		return nil
	}
	add := func(wanted bool, step func(string) string) {
		if wanted {
			t.normalizers = append(t.normalizers, step)
		}
	}
	switch s.Type {
	case "Sequence":
		for _, step := range s.Steps {
			if err := t.addNormalizer(step); err != nil {
				return err
			}
		}
	case "BertNormalizer":
		add(s.Clean, clean)
		add(s.Han, spaceHan)
		add(s.StripAccents == nil && s.Lowercase || s.StripAccents != nil && *s.StripAccents, stripAccents)
		add(s.Lowercase, lowercase)
	case "Lowercase":
		add(true, lowercase)
	case "NFC", "NFD", "NFKC", "NFKD":
		add(true, map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}[s.Type].String)
	case "Strip":
		add(s.StripLeft, func(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) })
		add(s.StripRight, func(text string) string { return strings.TrimRightFunc(text, unicode.IsSpace) })
	case "Replace":
		pattern, err := regexp.Compile(s.Pattern.Regex + regexp.QuoteMeta(s.Pattern.String))
		if err != nil {
			return err
		}
		add(true, func(text string) string { return pattern.ReplaceAllLiteralString(text, s.Content) })
	case "Precompiled":
		characters, err := parseCharacterMap(s.CharacterMap)
		if err != nil {
			return err
		}
		add(true, characters.normalize)
	default:
		return unsupported("normalizer", s.Type)
	}
	return nil
}

// inCategory is unicode.In as the tokenizers library has it for BERT: its tables
// are Unicode 8's, so a later character is in no category.
func inCategory(r rune, categories ...*unicode.RangeTable) bool {
	return unicode.In(r, categories...) && unicode.Is(rangetable.Assigned("8.0.0"), r)
}

// clean drops control characters and makes every space a plain one.
func clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n' || r == '\r':
			return ' '
		case r == unicode.ReplacementChar || inCategory(r, unicode.Cc, unicode.Cf, unicode.Co):
			return -1
		case unicode.IsSpace(r):
			return ' '
		}
		return r
	}, text)
}

// spaceHan makes each ideograph a word.
func spaceHan(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if isHan(r) {
			out.WriteString(" " + string(r) + " ")
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// isHan has the blocks that the tokenizers library lists, which are not all of Unicode's.
func isHan(r rune) bool {
	within := func(low, high rune) bool { return low <= r && r <= high }
	return within(0x3400, 0x4DBF) || within(0x4E00, 0x9FFF) || within(0xF900, 0xFAFF) || within(0x20000, 0x2A6DF) ||
		within(0x2A700, 0x2B81F) || within(0x2B920, 0x2CEAF) || within(0x2F800, 0x2FA1F)
}

func stripAccents(text string) string {
	return strings.Map(func(r rune) rune {
		if inCategory(r, unicode.Mn) {
			return -1
		}
		return r
	}, norm.NFD.String(text))
}

// lowercase maps letter by letter, so a final sigma is not special. Only İ becomes two.
func lowercase(text string) string { return strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307")) }
