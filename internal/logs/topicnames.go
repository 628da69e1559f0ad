package logs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay/internal/metric/detect"
)

// nameTopics names each topic by the words that are common in its texts and rare in the others.
func nameTopics(texts []string, topicOf []int, topics int) []string {
	const nameWords = 3
	inAll, inTopic, sizes := map[string]float64{}, make([]map[string]float64, topics), make([]float64, topics)
	for t := range inTopic {
		inTopic[t] = map[string]float64{}
	}
	for i, text := range texts {
		sizes[topicOf[i]]++
		for _, word := range topicWords(text) {
			inAll[word]++
			inTopic[topicOf[i]][word]++
		}
	}
	names := make([]string, topics)
	for t, counts := range inTopic {
		weight := func(word string) float64 {
			share := counts[word] / sizes[t]
			return share * counts[word] / inAll[word]
		}
		words := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
			return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a, b))
		})
		if names[t] = strings.Join(words[:min(len(words), nameWords)], " "); names[t] == "" || slices.Contains(names[:t], names[t]) {
			names[t] = strings.TrimSpace(fmt.Sprint(names[t], " ", t+1))
		}
	}
	return names
}

// topicWords returns the different words of a text that could name a topic. In Japanese, hiragana stand between those.
func topicWords(text string) []string {
	const maxLetters = 16
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsMark(r) || unicode.Is(unicode.Hiragana, r)
	})
	words = slices.DeleteFunc(words, func(word string) bool {
		return len(word) < 4 || utf8.RuneCountInString(word) > maxLetters || word == "redacted" || detect.IsCommonWord(word)
	})
	slices.Sort(words)
	return slices.Compact(words)
}
