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
	// minMissingTokens keeps short prompts, which no context window cuts, from raising an alarm.
	minMissingTokens = 200
	// minContextWindow is the fewest tokens that a server leaves of a prompt which it cuts.
	minContextWindow = 256
)

// Truncation is the longest prompt for which a model's server counted far too few tokens.
type Truncation struct {
	Model   string `json:"model"`
	AtLeast int    `json:"at_least"`
	Counted int    `json:"counted"`
}

// promptTexts yields the texts that every server counts as input. Some leave out tools and schemas.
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

// minPromptTokens counts a token for each word, and for every third character of the scripts that have no spaces.
// Padding and rules count for nothing, since one token can hold a long run of them.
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
	// The last test spares an ordinary reply the count of words.
	if reply.Uncounted || counted == 0 || counted+minMissingTokens > promptBytes(&c.Request)/maxBytesPerToken {
		return Truncation{}, false
	}
	found := Truncation{Model: c.Model, AtLeast: minPromptTokens(&c.Request), Counted: counted}
	return found, counted+minMissingTokens <= found.AtLeast
}

// promptWasTruncated keeps the answer to a cut prompt from the cache, where it would outlive a larger context window.
// A count below any window's size is more likely a fault in the server's counting.
func (c *call) promptWasTruncated(reply *llm.Reply) bool {
	found, cut := c.truncation(reply)
	return cut && found.Counted >= minContextWindow
}

// recordTruncation keeps a model's worst truncation, in the journal too, since a resumed run keeps the samples that it spoiled.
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

// RestoreTruncations reads what the journal's earlier processes found of prompts and replies that may have been cut.
func (s *Stack) RestoreTruncations(ctx context.Context) error {
	if err := eachRecord(ctx, s.config.Journal, endingPrefix, s.countEnding); err != nil {
		return err
	}
	return eachRecord(ctx, s.config.Journal, truncationPrefix, func(found *Truncation) { s.keepWorstTruncation(found) })
}
