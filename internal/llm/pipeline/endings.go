package pipeline

import (
	"context"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// endingPrefix starts the journal's key for a judge's call whose reply had an unknown ending.
const endingPrefix = "ending:"

type unknownEnding struct {
	Model string `json:"model"`
	Word  string `json:"word"`
}

// recordUnknownEnding counts a judge's reply that has an unknown ending. A journal record keeps a replayed reply from counting twice.
func (s *Stack) recordUnknownEnding(ctx context.Context, c *call, reply *llm.Reply) error {
	if reply.UnknownEnding == "" || c.Role != eval.JudgeRole {
		return nil
	}
	if s.config.Journal != nil {
		if _, counted, err := s.config.Journal.Get(context.WithoutCancel(ctx), endingPrefix+c.key); counted || err != nil {
			return storeError("reading the journal", err)
		}
	}
	found := &unknownEnding{c.Model, reply.UnknownEnding}
	s.countEnding(found)
	return s.writeJournal(ctx, endingPrefix+c.key, found)
}

func (s *Stack) countEnding(found *unknownEnding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	addEndings(s.endings, found.Model, eval.UnknownEndings{Count: 1, Words: []string{found.Word}})
}

func addEndings(byModel map[string]eval.UnknownEndings, name string, more eval.UnknownEndings) {
	sum := byModel[name]
	sum.Add(more)
	byModel[name] = sum
}
