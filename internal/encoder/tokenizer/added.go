package tokenizer

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// addedToken is a token, such as [MASK], that is looked for before a text is cut into words.
type addedToken struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	TrimLeft   bool   `json:"lstrip"`
	TrimRight  bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
}

// addedTokens lists tokens by their first byte, the longest first.
type addedTokens [256][]addedToken

func (a *addedTokens) add(token addedToken) {
	if token.Content == "" {
		return
	}
	list := &a[token.Content[0]]
	at, _ := slices.BinarySearchFunc(*list, token, func(x, y addedToken) int { return len(y.Content) - len(x.Content) })
	*list = slices.Insert(*list, at, token)
}

// split passes the tokens in text to found and what lies between them to rest, in order.
func (a *addedTokens) split(text string, found func(id int32), rest func(string)) {
	start := 0
	for i := 0; i < len(text); i++ {
		token, ok := a.at(text, i)
		if !ok {
			continue
		}
		before, after := text[start:i], text[i+len(token.Content):]
		if token.TrimLeft {
			before = strings.TrimRightFunc(before, unicode.IsSpace)
		}
		if token.TrimRight {
			after = strings.TrimLeftFunc(after, unicode.IsSpace)
		}
		if before != "" {
			rest(before)
		}
		found(token.ID)
		start = len(text) - len(after)
		i = start - 1
	}
	if start < len(text) {
		rest(text[start:])
	}
}

func (a *addedTokens) at(text string, i int) (addedToken, bool) {
	for _, token := range a[text[i]] {
		if after, ok := strings.CutPrefix(text[i:], token.Content); ok {
			left, _ := utf8.DecodeLastRuneInString(text[:i])
			right, _ := utf8.DecodeRuneInString(after)
			return token, !token.SingleWord || !inWord(left) && !inWord(right)
		}
	}
	return addedToken{}, false
}

func inWord(r rune) bool { return unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Pc) }
