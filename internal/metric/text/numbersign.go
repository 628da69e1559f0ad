package text

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// currencyCodes may touch their amount, as in USD5.
var currencyCodes = strings.Fields("USD EUR GBP JPY CNY RMB INR KRW CHF CAD AUD NOK SEK DKK BRL Rs Rp RM R kr")

// isWordLetter is false for the scripts that put no space before a number.
func isWordLetter(r rune) bool { return unicode.IsLetter(r) && !IsSingleCharToken(r) }

// endsInWord reports whether digits that follow this text are part of a word or a unit.
func endsInWord(before string) bool {
	before = strings.TrimSuffix(before, "-")
	rest := strings.TrimRightFunc(before, isWordLetter)
	word := before[len(rest):]
	// The x of 4x5 and the h of 2h30 stand between numbers.
	afterNumber := strings.TrimRight(rest, "0123456789") != rest && !endsInWord(strings.TrimRight(rest, "0123456789"))
	return strings.HasSuffix(before, "^") || word != "" && !afterNumber && !slices.Contains(currencyCodes, word)
}

// endsWithMinus reports whether a number that follows this text is negative. A dash after another number makes a range or a difference.
func endsWithMinus(before string) bool {
	isMarkup := func(r rune) bool { return r == '*' || r == '`' || r == '_' || unicode.Is(unicode.Sc, r) }
	before = strings.TrimRightFunc(before, isMarkup)
	if strings.HasSuffix(before, "egative ") {
		return true
	}
	dash, size := utf8.DecodeLastRuneInString(before)
	if dash != '-' && dash != '–' {
		return false
	}
	before = before[:len(before)-size]
	if touching, _ := utf8.DecodeLastRuneInString(before); isWordLetter(touching) || touching == ')' {
		return false
	}
	if earlier, doubled := strings.CutSuffix(before, "-"); doubled {
		return strings.TrimRight(earlier, "0123456789") != earlier // -5--3 is a range, and otherwise two hyphens are a dash.
	}
	if strings.HasSuffix(before, "*") && strings.Count(before[strings.LastIndexByte(before, '\n')+1:], "*") == 1 {
		return true // as in 5*-3
	}
	// What may stand between a range's first number and its dash: 10% - 12%, **10**-**12**, 10€-12€, 3時-5時.
	before = strings.TrimRightFunc(before, func(r rune) bool { return isMarkup(r) || strings.ContainsRune(" %％°", r) })
	if unit, size := utf8.DecodeLastRuneInString(before); IsSingleCharToken(unit) {
		before = before[:len(before)-size]
	}
	previous, _ := utf8.DecodeLastRuneInString(before)
	return !unicode.IsDigit(previous)
}
