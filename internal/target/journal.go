package target

import (
	"context"

	"github.com/assay/assay/internal/eval"
)

// Journal keeps the steps of one sample that do not pass through the Asker, so that a resumed conversation or tool loop repeats none.
// llm.MustPropagate is true for the errors of its store.
type Journal interface {
	Get(ctx context.Context, key string) (value string, found bool, err error)
	Put(ctx context.Context, key, value string) error
	// Flush commits the sample's steps so far, those of the Asker too.
	Flush(ctx context.Context) error
	// Answer returns the application's answer that is stored under key. If there is none, it calls ask under the cost cap and stores that.
	Answer(ctx context.Context, key string, ask func() (eval.Output, string, error)) (output eval.Output, prompt string, err error)
}

func (call Call) journal() Journal {
	if call.Journal == nil {
		return noJournal{}
	}
	return call.Journal
}

// noJournal keeps nothing.
type noJournal struct{}

func (noJournal) Get(context.Context, string) (string, bool, error) { return "", false, nil }
func (noJournal) Put(context.Context, string, string) error         { return nil }
func (noJournal) Flush(context.Context) error                       { return nil }

func (noJournal) Answer(_ context.Context, _ string, ask func() (eval.Output, string, error)) (eval.Output, string, error) {
	return ask()
}
