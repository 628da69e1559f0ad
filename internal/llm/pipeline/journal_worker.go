package pipeline

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/go-json-experiment/json"
)

// workerAvoidedPrefix starts the key of each guest's own count of spared calls.
const workerAvoidedPrefix = "spared-by:"

// SharedJournal is a journal that several processes write at once.
type SharedJournal interface {
	Journal
	// Add is Put unless the key has another value, and reports whether it was.
	Add(ctx context.Context, key string, value []byte) (bool, error)
}

// Guest returns the journal for a Stack that helps with another process's run.
// It writes over nothing that Audit counts.
func Guest(journal SharedJournal) Journal { return workerJournal{journal, rand.Text()} }

type workerJournal struct {
	SharedJournal
	name string
}

func (j workerJournal) Put(ctx context.Context, key string, value []byte) error {
	var e replyEntry
	switch {
	case key == avoidedKey:
		key = workerAvoidedPrefix + j.name
	case strings.HasPrefix(key, replyPrefix) && json.Unmarshal(value, &e) == nil && len(e.Charges) == 1:
		// This reply replaces none, so one that is there came of an equal request
		// that another guest made at the same moment. Both were paid for.
		if added, err := j.Add(ctx, key, value); added || err != nil {
			return err
		}
		key += ":" + j.name
	}
	return j.SharedJournal.Put(ctx, key, value)
}

// Audit returns a stack whose Usage and Savings are those of s and all its
// guests, as journal has them now. It is not for asking.
func (s *Stack) Audit(ctx context.Context, journal Journal) (*Stack, error) {
	if err := s.flushJournal(ctx); err != nil {
		return nil, err
	}
	whole := New(Config{Models: s.config.Models, Journal: journal})
	if err := whole.Restore(ctx); err != nil {
		return nil, err
	}
	return whole, eachRecord(ctx, journal, workerAvoidedPrefix, whole.bill.avoided.add)
}
