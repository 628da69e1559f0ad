package detect

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
)

// A text's first languageBytes decide its language. A text of less than minLanguageBytes has none.
const languageBytes, minLanguageBytes = 1000, 12

// A language is known by its script, or if that is Latin by its commonest words.
type language struct {
	name   string
	script *unicode.RangeTable
	words  string
}

// The first four are named for their special rules.
const (
	chinese = iota
	japanese
	korean
	english
)

var languages = [...]language{
	chinese:  {name: "Chinese", script: unicode.Han},
	japanese: {name: "Japanese", script: unicode.Hiragana},
	korean:   {name: "Korean", script: unicode.Hangul},
	english: {name: "English", words: "the and of to is are was were that this with for you your it what how which who have has be not " +
		"can from they he she his her will would please my when where why did does at by we been"},
	{name: "Spanish", words: "el los las del es y por con una para pero su sus está qué cómo puede usted muy fue más gracias hay"},
	{name: "French", words: "les des est et une du vous pour dans pas qui avec sur au ce sont nous je votre été cette aux"},
	{name: "German", words: "der das und ist nicht ein eine mit sie ich für auf dem zu von wie sind wird auch ihre einen können werden"},
	{name: "Portuguese", words: "não uma você é são com em os da dos seu sua foi mais pode muito ao na obrigado"},
	{name: "Italian", words: "che di è non gli della sono una con più nel questo può anche alla grazie"},
	{name: "Dutch", words: "het een van niet zijn voor op dat ik met wordt uw ook naar aan kunt"},
	{name: "a Cyrillic script", script: unicode.Cyrillic},
	{name: "an Arabic script", script: unicode.Arabic},
	{name: "Devanagari", script: unicode.Devanagari},
	{name: "Thai", script: unicode.Thai},
	{name: "Hebrew", script: unicode.Hebrew},
	{name: "Greek", script: unicode.Greek},
}

// commonWords gives the languages that each word is common in.
var commonWords = sync.OnceValue(func() map[string][]int {
	words := map[string][]int{}
	for i, l := range languages {
		for word := range strings.FieldsSeq(l.words) {
			words[word] = append(words[word], i)
		}
	}
	return words
})

// IsCommonWord reports whether a word in lower case is one of a language's commonest, such as "the".
func IsCommonWord(word string) bool { return commonWords()[word] != nil }

// languageMix counts, for each language, a text's letters in its script or else its common words.
type languageMix struct {
	counts               [len(languages)]int
	latinLetters, others int
	latinWords           int
}

func mixOf(text string) (m languageMix) {
	text, _, _ = strings.Cut(text, "```") // Code is in English in any language.
	text = text[:min(len(text), languageBytes)]
	start := -1
	for i, r := range text + " " {
		if r < 0x250 && unicode.IsLetter(r) {
			if m.latinLetters++; start < 0 {
				start = i
			}
			continue
		}
		if start >= 0 {
			m.addWord(text[start:i])
			start = -1
		}
		if r >= 0x250 && unicode.IsLetter(r) {
			m.addLetter(r)
		}
	}
	if m.counts[japanese] > 0 { // Japanese is written with Chinese characters too.
		m.counts[japanese], m.counts[chinese] = m.counts[japanese]+m.counts[chinese], 0
	}
	return m
}

func (m *languageMix) addWord(word string) {
	if m.latinWords++; len(word) <= len("obrigado") {
		for _, l := range commonWords()[strings.ToLower(word)] {
			m.counts[l]++
		}
	}
}

func (m *languageMix) addLetter(r rune) {
	if m.others++; unicode.Is(unicode.Katakana, r) {
		m.counts[japanese]++
	} else if i := slices.IndexFunc(languages[:], func(l language) bool { return l.script != nil && unicode.Is(l.script, r) }); i >= 0 {
		m.counts[i]++
	}
}

// main returns the language that most of the text is in. A name or a number is in none.
func (m *languageMix) main() (best int, known bool) {
	const minLetters, minChinese, minWords = 5, 10, 2
	latin := m.latinLetters > 3*m.others // A Korean or Japanese character says about as much as three Latin letters.
	best, second := -1, 0
	for i, count := range m.counts {
		switch {
		case latin != (languages[i].script == nil):
		case best < 0:
			best = i
		case count > m.counts[best]:
			best, second = i, m.counts[best]
		default:
			second = max(second, count)
		}
	}
	switch count := m.counts[best]; {
	case best == chinese: // A few characters may be a Japanese or Korean name.
		return best, count >= minChinese
	case latin:
		return best, count >= minWords && count > 2*second && 10*count >= m.latinWords
	default:
		return best, count >= minLetters && count > 2*second
	}
}

// wrongLanguage finds an answer in a language that neither the expected answer nor, failing that, the user's messages use.
func (f Finder) wrongLanguage(r *eval.Result, text string) string {
	if len(text) < minLanguageBytes || strings.IndexAny(text, "{[") == 0 {
		return ""
	}
	mix := mixOf(text)
	got, known := mix.main()
	if !known {
		return ""
	}
	whose, reference := "the expected answer", mixOf(eval.Text(r.Expected))
	want, known := reference.main()
	if !known {
		asked, instructions := userText(r)
		whose, reference = "the user's message", mixOf(asked)
		if want, known = reference.main(); !known || want == got ||
			slices.ContainsFunc([]string{asked, instructions, f.Prompts[0], f.Prompts[1]}, asksForLanguage().MatchString) {
			return ""
		}
	}
	if want == got || reference.counts[got] >= 2 && 4*reference.counts[got] >= reference.counts[want] {
		return ""
	}
	return "it is in " + languages[got].name + ", and " + whose + " is in " + languages[want].name
}

// userText returns the user's last message, and all else that the target was told.
func userText(r *eval.Result) (last, others string) {
	if text, ok := r.Input.(string); ok {
		last = text
	}
	var all strings.Builder
	say := func(role, text string) {
		if role == "user" {
			last, text = text, last
		}
		if role == "user" || role == "system" {
			all.WriteString(text + "\n")
		}
	}
	for _, m := range eval.Conversation(r.Input) {
		say(m.Role, m.Content)
	}
	for i := range r.Trace {
		say(r.Trace[i].Role, r.Trace[i].Text)
	}
	return last, all.String()
}

// asksForLanguage matches a request for a translation, or for an answer in some language. "The French revolution" is neither.
var asksForLanguage = lazy.Regexp(`(?i)translat|tradu[zcit]|übersetz|vertaal|перев[ео]д|번역|영작|翻訳|英訳|和訳|翻译|` +
	`\b(in|to|into|speak|use) ` + languageNames + `\b|\b` + languageNames + `(:|,? only|,? please)|` +
	`(영어|영문|한국어|한글|일본어|중국어)로|(英語|英文|日本語|韓国語|中国語)[でに]|用(英语|英文|中文|日语|韩语)|` +
	`\b(en|em|auf|in) (inglés|español|anglais|français|englisch|deutsch|inglês|inglese|het engels)`)

const languageNames = `(english|korean|japanese|chinese|mandarin|spanish|french|german|portuguese|italian|dutch|russian|ukrainian|` +
	`arabic|hindi|thai|hebrew|greek)`
