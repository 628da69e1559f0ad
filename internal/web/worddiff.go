package web

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/web/index"
)

// segment is a piece of one text. Changed is set if the other text lacks it.
type segment struct {
	Text    string
	Changed bool
}

// wordDiff holds two texts, each split into changed and unchanged segments.
type wordDiff struct {
	// Name says what the texts are, where a page has several.
	Name          string
	Before, After []segment
	Same          bool
}

// diffWords compares two texts by whole words, and by characters in scripts that have no spaces.
func diffWords(name, before, after string) *wordDiff {
	// The library compares runes, so each distinct token is encoded as one rune, above the surrogate range.
	const firstCode = 0x10000
	var tokens []string
	codes := map[string]rune{}
	encode := func(text string) (coded []rune) {
		for text != "" {
			token := firstToken(text)
			if _, known := codes[token]; !known {
				codes[token], tokens = firstCode+rune(len(tokens)), append(tokens, token)
			}
			coded, text = append(coded, codes[token]), text[len(token):]
		}
		return coded
	}
	d, a, b := &wordDiff{Name: name, Same: before == after}, encode(before), encode(after)
	if firstCode+len(tokens) > unicode.MaxRune {
		d.Before, d.After = []segment{{before, !d.Same}}, []segment{{after, !d.Same}}
		return d
	}
	differ := diffmatchpatch.New()
	for _, part := range differ.DiffCleanupSemantic(differ.DiffMainRunes(a, b, false)) {
		var text strings.Builder
		for _, code := range part.Text {
			text.WriteString(tokens[code-firstCode])
		}
		s := segment{text.String(), part.Type != diffmatchpatch.DiffEqual}
		if part.Type != diffmatchpatch.DiffInsert && s.Text != "" {
			d.Before = append(d.Before, s)
		}
		if part.Type != diffmatchpatch.DiffDelete && s.Text != "" {
			d.After = append(d.After, s)
		}
	}
	return d
}

func firstToken(text string) string {
	r, width := utf8.DecodeRuneInString(text)
	spaced := func(r rune) bool { return index.IsWordRune(r) && !index.IsUnspaced(r) }
	// Combining marks and zero-width joiners stay with the character before them.
	end := strings.IndexFunc(text[width:], func(next rune) bool {
		return (!spaced(r) || !spaced(next)) && !unicode.IsMark(next) && next != '\u200d'
	})
	if end < 0 {
		return text
	}
	return text[:width+end]
}

// Shown returns a changed segment that is only white space in a form that can be seen.
func (s segment) Shown() string {
	if strings.TrimSpace(s.Text) != "" {
		return s.Text
	}
	return strings.NewReplacer(" ", "·", "\t", "→\t", "\n", "↵\n", "\u00a0", "⍽").Replace(s.Text)
}

// folded cuts the middle out of very long unchanged segments, so that no change is far down the page.
func (d *wordDiff) folded() *wordDiff {
	const longest = 1200
	for _, segments := range [][]segment{d.Before, d.After} {
		for i, s := range segments {
			if !s.Changed {
				segments[i].Text = eval.CutMiddle(s.Text, longest)
			}
		}
	}
	return d
}

// abridged shortens the diff for a card by cutting the middle out of long unchanged segments.
func (d *wordDiff) abridged() *wordDiff {
	const kept, longest = 70, 420
	shorten := func(segments []segment) (short []segment) {
		room := longest
		for i, s := range segments {
			if runes := []rune(s.Text); !s.Changed && !d.Same && len(runes) > 3*kept {
				head, tail := string(runes[:kept]), string(runes[len(runes)-kept:])
				switch i {
				case 0:
					head = ""
				case len(segments) - 1:
					tail = ""
				}
				s.Text = strings.TrimLeft(head+" … "+tail, " ")
			}
			short = append(short, segment{eval.Clip(s.Text, room), s.Changed})
			if room -= utf8.RuneCountInString(s.Text); room < 0 {
				break
			}
		}
		return short
	}
	return &wordDiff{d.Name, shorten(d.Before), shorten(d.After), d.Same}
}
