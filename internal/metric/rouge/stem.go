package rouge

import "strings"

// stem is Porter's stemmer with NLTK's amendments, which rouge-score applies to
// ASCII words of over three letters.
func stem(word string) string {
	if len(word) <= 3 || strings.ContainsFunc(word, func(r rune) bool { return r > 'z' }) {
		return word
	}
	switch word {
	case "news", "howe", "proceed", "exceed", "succeed", "inning", "outing", "canning":
		return word
	case "innings", "outings", "cannings":
		return word[:len(word)-1]
	case "dying", "lying", "tying":
		return word[:1] + "ie"
	case "skies":
		return "sky"
	}
	word = dropTense(dropPlural(word))
	if base, ok := strings.CutSuffix(word, "y"); ok && len(base) > 1 && strings.HasSuffix(vowelPattern(base), "c") {
		word = base + "i"
	}
	return dropFinalLetter(dropEnding(replaceEnding(shortenCompound(word), 0, derivations)))
}

// vowelPattern spells a word as v for each vowel and c for each consonant.
func vowelPattern(word string) string {
	letters := []byte(word)
	for i, b := range letters {
		if strings.IndexByte("aeiou", b) >= 0 || b == 'y' && i > 0 && letters[i-1] == 'c' {
			letters[i] = 'v'
		} else {
			letters[i] = 'c'
		}
	}
	return string(letters)
}

// measure is Porter's m: roughly, the syllables that end in a consonant.
func measure(word string) int { return strings.Count(vowelPattern(word), "vc") }

// endsInShortSyllable reports whether a word ends like "hop", which takes back its e in "hoping".
func endsInShortSyllable(word string) bool {
	form := vowelPattern(word)
	return form == "vc" || strings.HasSuffix(form, "cvc") && !endsIn(word, "wxy")
}

func endsIn(word, letters string) bool {
	return word != "" && strings.IndexByte(letters, word[len(word)-1]) >= 0
}

func dropPlural(word string) string {
	switch {
	case strings.HasSuffix(word, "sses"), strings.HasSuffix(word, "ies") && len(word) > 4:
		return word[:len(word)-2]
	case strings.HasSuffix(word, "ss"):
		return word
	}
	return strings.TrimSuffix(word, "s")
}

func dropTense(word string) string {
	switch n := len(word); {
	case strings.HasSuffix(word, "ied") && n == 4:
		return word[:n-1]
	case strings.HasSuffix(word, "ied"):
		return word[:n-2]
	case strings.HasSuffix(word, "eed"):
		return replaceEnding(word, 0, [][2]string{{"eed", "ee"}})
	}
	base, ok := strings.CutSuffix(word, "ed")
	if !ok {
		base, ok = strings.CutSuffix(word, "ing")
	}
	if !ok || !strings.Contains(vowelPattern(base), "v") {
		return word
	}
	switch n := len(base); {
	case strings.HasSuffix(base, "at"), strings.HasSuffix(base, "bl"), strings.HasSuffix(base, "iz"):
		return base + "e"
	case n > 1 && base[n-1] == base[n-2] && strings.HasSuffix(vowelPattern(base), "c"):
		if endsIn(base, "lsz") {
			return base
		}
		return base[:n-1]
	case measure(base) == 1 && endsInShortSyllable(base):
		return base + "e"
	}
	return base
}

// Each table pairs an ending with its replacement, a longer ending before any that it ends in.
var (
	compounds = [][2]string{
		{"ational", "ate"}, {"tional", "tion"}, {"enci", "ence"}, {"anci", "ance"}, {"izer", "ize"}, {"bli", "ble"},
		{"entli", "ent"}, {"eli", "e"}, {"ousli", "ous"}, {"fulli", "ful"}, {"ization", "ize"}, {"ation", "ate"},
		{"ator", "ate"}, {"alism", "al"}, {"iveness", "ive"}, {"fulness", "ful"}, {"ousness", "ous"},
		{"aliti", "al"}, {"iviti", "ive"}, {"biliti", "ble"},
	}
	derivations = [][2]string{{"icate", "ic"}, {"ative"}, {"alize", "al"}, {"iciti", "ic"}, {"ical", "ic"}, {"ful"}, {"ness"}}
	endings     = [][2]string{
		{"al"}, {"ance"}, {"ence"}, {"er"}, {"ic"}, {"able"}, {"ible"}, {"ant"}, {"ement"}, {"ment"}, {"ent"},
		{"ou"}, {"ism"}, {"ate"}, {"iti"}, {"ous"}, {"ive"}, {"ize"},
	}
)

// replaceEnding applies the first rule whose ending fits, if what is left has a measure above minMeasure.
func replaceEnding(word string, minMeasure int, rules [][2]string) string {
	for _, rule := range rules {
		if base, ok := strings.CutSuffix(word, rule[0]); ok {
			if measure(base) > minMeasure {
				return base + rule[1]
			}
			break
		}
	}
	return word
}

func shortenCompound(word string) string {
	word = replaceEnding(word, 0, [][2]string{{"alli", "al"}})
	if strings.HasSuffix(word, "logi") {
		return replaceEnding(word, 0, [][2]string{{"ogi", "og"}})
	}
	return replaceEnding(word, 0, compounds)
}

func dropEnding(word string) string {
	if strings.HasSuffix(word, "sion") || strings.HasSuffix(word, "tion") {
		return replaceEnding(word, 1, [][2]string{{"ion"}})
	}
	return replaceEnding(word, 1, endings)
}

func dropFinalLetter(word string) string {
	if base, ok := strings.CutSuffix(word, "e"); ok {
		if m := measure(base); m > 1 || m == 1 && !endsInShortSyllable(base) {
			word = base
		}
	}
	if strings.HasSuffix(word, "ll") {
		return replaceEnding(word, 1, [][2]string{{"l"}})
	}
	return word
}
