package pipeline

import (
	"context"
	"unicode"

	"github.com/assay/assay/internal/llm"
)

const (
	// truncationPrefix starts the journal's key for a model's Truncation.
	truncationPrefix = "truncation:"
	// maxBytesPerToken is more bytes a token than ordinary text has under any tokenizer.
	maxBytesPerToken = 7
	// minMissingTokens prevents false alarms on short prompts, which no context window truncates.
	minMissingTokens = 200
	// minContextWindow is the fewest tokens that a server keeps of a prompt that it truncates.
	minContextWindow = 256
)

// Truncation is the longest prompt for which a model's server counted far too few tokens.
type Truncation struct {
	Model   string `json:"model"`
	AtLeast int    `json:"at_least"`
	Counted int    `json:"counted"`
}

// promptTexts returns the texts that every server counts as input. Some servers do not count tools and schemas.
func promptTexts(r *llm.Request) []string {
	texts := append([]string{r.System}, r.Embed...)
	for _, m := range r.Messages {
		texts = append(texts, m.Content)
	}
	return texts
}

func promptBytes(r *llm.Request) (n int) {
	for _, text := range promptTexts(r) {
		n += len(text)
	}
	return n
}

// minPromptTokens returns a lower bound: a token for each word, and for every third character of scripts that have no spaces.
// Padding and separator lines are not counted, since one token can hold a long run of them.
func minPromptTokens(r *llm.Request) int {
	words, unspaced := 0, 0
	for _, text := range promptTexts(r) {
		inWord := false
		for _, char := range text {
			letter := unicode.IsLetter(char) || unicode.IsDigit(char) || unicode.IsMark(char)
			if char > unicode.MaxLatin1 && unicode.In(char, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
				unspaced++
			} else if letter && !inWord {
				words++
			}
			inWord = letter
		}
	}
	return min(words+unspaced/3, promptBytes(r)/maxBytesPerToken)
}

// truncation reports whether a reply counts far fewer input tokens than its prompt must have had.
func (c *call) truncation(reply *llm.Reply) (Truncation, bool) {
	counted := reply.Tokens.Input
	// The last condition avoids counting the words for an ordinary reply.
	if reply.Uncounted || counted == 0 || counted+minMissingTokens > promptBytes(&c.Request)/maxBytesPerToken {
		return Truncation{}, false
	}
	found := Truncation{Model: c.Model, AtLeast: minPromptTokens(&c.Request), Counted: counted}
	return found, counted+minMissingTokens <= found.AtLeast
}

// promptWasTruncated reports whether the server truncated the prompt. Such a reply is not cached, or it would still be served after
// the user enlarges the context window. A count below minContextWindow is more likely a bug in the server's counting.
func (c *call) promptWasTruncated(reply *llm.Reply) bool {
	found, cut := c.truncation(reply)
	return cut && found.Counted >= minContextWindow
}

// recordTruncation keeps a model's worst truncation. It goes in the journal too, since a resumed run keeps the affected samples.
func (s *Stack) recordTruncation(ctx context.Context, c *call, reply *llm.Reply) error {
	found, cut := c.truncation(reply)
	if !cut || !s.keepWorstTruncation(&found) {
		return nil
	}
	return s.writeJournal(ctx, truncationPrefix+found.Model, &found)
}

func (s *Stack) keepWorstTruncation(found *Truncation) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	worse := found.AtLeast > s.truncations[found.Model].AtLeast
	if worse {
		s.truncations[found.Model] = *found
	}
	return worse
}
