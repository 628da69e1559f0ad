package eval

import (
	"slices"
	"strconv"
	"strings"
)

// NoEnding is the UnknownEnding of an answer whose server did not say why it ended.
const NoEnding = "none given"

// maxEndings limits Words, in case a server gives a different word for each reply.
const maxEndings = 5

// UnknownEndings counts replies that have an UnknownEnding.
type UnknownEndings struct {
	Count int `json:"count"`
	// Words are the first few distinct endings, in alphabetical order.
	Words []string `json:"words"`
}

// Add adds the count and the words of more.
func (e *UnknownEndings) Add(more UnknownEndings) {
	words := slices.Concat(e.Words, more.Words)
	slices.Sort(words)
	words = slices.Compact(words)
	e.Count, e.Words = e.Count+more.Count, words[:min(len(words), maxEndings)]
}

// List names the endings, for a warning.
func (e *UnknownEndings) List() string {
	words := slices.Clone(e.Words)
	for i, word := range words {
		if word != NoEnding {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, ", ")
}
