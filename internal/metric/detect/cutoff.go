package detect

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
)

func reportedCutOff(o *eval.Output) string {
	switch {
	case o.CutOff:
		return "the answer reached the token limit"
	case o.Ended == eval.EndMaxTurns:
		return "the conversation reached max_turns"
	case o.Ended == eval.EndMaxSteps:
		return "the run did not finish"
	}
	return ""
}

const (
	// minProseBytes keeps short answers, which need no full stop, from counting as cut off.
	minProseBytes = 40
	// tailBytes is how much of a line is examined.
	tailBytes = 400
)

// An answer with no full stop is cut off if it ends with one of openWords or openParticles, and whole if with one of closingSyllables.
var (
	openWords = strings.Fields(`a an the and or but because of to for with in on at by from as into about after before than that which who
		whose when while if is are was were be been has have had will would could its their his her your my our he she they we`)
	openParticles = strings.Fields("를 에서 으로 에게 하고 하며 지만 에는 が を に の へ と は て 、 ,")
)

const closingSyllables = "다요까죠줘봐니야지세래냐나어해음함임ㅎㅋㅠㅜすたるだいねよかんう"

var (
	// notProse matches a line that may end without a full stop: a heading, an entry of a list or a table, a label with its value, or code.
	notProse = lazy.Regexp(`^([-*•#>|]|\d+[.)]|[\p{L} ]{1,24}:)|://|[={};]|^\s`)
	// barelyBegun matches a sentence of a few words after a whole one, but not a signature, whose last word is a name.
	// It needs several letters before the full stop, so as to pass over initials and abbreviations.
	barelyBegun = lazy.Regexp(`\p{Ll}{3} ?[.!?]\s+\p{Lu}\S*( \S+){0,4} \p{Ll}+$`)
)

// abruptEnding finds an answer that stops in the middle of a sentence or of a block of code. A missing full stop alone does not show that,
// since people and models leave it off. inSentences says that the expected answer is written in whole sentences.
func abruptEnding(text string, inSentences bool) string {
	if strings.Contains(text, "```") && strings.Count("\n"+text, "\n```")%2 == 1 && strings.Count(text, "```")%2 == 1 {
		return "a code fence is never closed"
	}
	last, _ := utf8.DecodeLastRuneInString(text)
	if !unicode.IsLetter(last) && last != ',' && last != '、' || strings.ContainsRune(closingSyllables, last) {
		return ""
	}
	tail, line := text[max(0, len(text)-tailBytes):], text[strings.LastIndexByte(text, '\n')+1:]
	word := line[strings.LastIndexByte(line, ' ')+1:]
	// A Korean or Japanese sentence ends with its verb, so there the lack of one is enough.
	lacksVerb := unicode.In(last, unicode.Hangul, unicode.Hiragana, unicode.Katakana, unicode.Han) && utf8.RuneCountInString(text) >= 5 &&
		(inSentences || strings.Contains(line, "。") || strings.Contains(line, "다. ") || strings.Contains(line, "요. "))
	open := len(text) >= minProseBytes && (slices.Contains(openWords, word) || barelyBegun().MatchString(tail) ||
		slices.ContainsFunc(openParticles, func(particle string) bool { return strings.HasSuffix(word, particle) }))
	if !lacksVerb && !open || notProse().MatchString(line[:min(len(line), tailBytes)]) {
		return ""
	}
	characters := []rune(tail)
	return "it ends in the middle of a sentence: …" + string(characters[max(0, len(characters)-40):])
}

// isSentence reports whether a text ends as a sentence does.
func isSentence(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimSpace(text))
	return strings.ContainsRune(".!?。！？", last)
}
