package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// splitter passes the words of a text to word, in order. None is empty.
type splitter func(text string, word func(string))

// splitterSpec is the "pre_tokenizer" of a tokenizer.json.
type splitterSpec struct {
	Type        string          `json:"type"`
	Steps       []*splitterSpec `json:"pretokenizers"`
	PrefixSpace *bool           `json:"add_prefix_space"`
	UseRegex    *bool           `json:"use_regex"`
	Replacement string          `json:"replacement"`
	Prepend     string          `json:"prepend_scheme"`
	Split       *bool           `json:"split"`
}

func (t *Tokenizer) addSplitter(s *splitterSpec) error {
	if s == nil {
		return nil
	}
	on := func(setting *bool) bool { return setting == nil || *setting }
	switch {
	case s.Type == "Sequence":
		for _, step := range s.Steps {
			if err := t.addSplitter(step); err != nil {
				return err
			}
		}
	case s.Type == "WhitespaceSplit":
		t.splitters = append(t.splitters, splitSpaces)
	case s.Type == "BertPreTokenizer":
		t.splitters = append(t.splitters, splitSpaces, splitPunctuation)
	case s.Type == "ByteLevel" && on(s.UseRegex):
		t.ByteLevel = true
		t.splitters = append(t.splitters, splitByClass(on(s.PrefixSpace)))
	case s.Type == "Metaspace" && s.Replacement != "" && s.Prepend != "first" && on(s.Split):
		t.splitters = append(t.splitters, splitAtMarks(s.Replacement, on(s.PrefixSpace) && s.Prepend != "never"))
	default:
		return unsupported("pre_tokenizer", s.Type)
	}
	return nil
}

func splitSpaces(text string, word func(string)) {
	for field := range strings.FieldsSeq(text) {
		word(field)
	}
}

// splitPunctuation makes each mark a word. BERT counts ASCII's symbols as marks.
func splitPunctuation(text string, word func(string)) {
	for text != "" {
		end := strings.IndexFunc(text, func(r rune) bool { return inCategory(r, unicode.P) || r < utf8.RuneSelf && unicode.IsSymbol(r) })
		switch end {
		case -1:
			end = len(text)
		case 0:
			_, end = utf8.DecodeRuneInString(text)
		}
		word(text[:end])
		text = text[end:]
	}
}

// splitAtMarks writes each space as mark, and starts a word at each.
func splitAtMarks(mark string, prefix bool) splitter {
	return func(text string, word func(string)) {
		for i, part := range strings.Split(strings.ReplaceAll(text, " ", mark), mark) {
			if i > 0 || prefix && part != "" {
				part = mark + part
			}
			if part != "" {
				word(part)
			}
		}
	}
}

// splitByClass cuts as GPT-2's pattern does, whose look-ahead Go's regexp lacks:
//
//	's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
func splitByClass(prefix bool) splitter {
	return func(text string, word func(string)) {
		if prefix && !strings.HasPrefix(text, " ") {
			text = " " + text
		}
		for text != "" {
			end := classRun(text)
			word(text[:end])
			text = text[end:]
		}
	}
}

// classRun returns the length of the pattern's match at the start of text.
func classRun(text string) int {
	for _, ending := range [...]string{"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"} {
		if strings.HasPrefix(text, ending) {
			return len(ending)
		}
	}
	body := text
	if len(text) > 1 && text[0] == ' ' {
		body = text[1:]
	}
	first, _ := utf8.DecodeRuneInString(body)
	kind := classOf(first)
	end := len(text) - len(strings.TrimLeftFunc(body, func(r rune) bool { return classOf(r) == kind }))
	// A run of spaces leaves its last one to the word that follows.
	if _, last := utf8.DecodeLastRuneInString(text[:end]); kind == space && end < len(text) && end > last {
		return end - last
	}
	return end
}

type class int

const (
	letter class = iota
	number
	space
	other
)

func classOf(r rune) class {
	switch {
	case unicode.IsLetter(r):
		return letter
	case unicode.IsNumber(r):
		return number
	case unicode.IsSpace(r):
		return space
	}
	return other
}
