package pipeline

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/go-json-experiment/json"
)

// workerAvoidedPrefix starts the key under which each worker keeps its own avoidedCalls.
const workerAvoidedPrefix = "spared-by:"

// SharedJournal is a journal that several processes write at once.
type SharedJournal interface {
	Journal
	// Add stores the value unless the key has a different one, and reports whether it did.
	Add(ctx context.Context, key string, value []byte) (bool, error)
}

// WorkerJournal returns the journal for a worker's Stack in a distributed run. It never overwrites another worker's charges or savings.
func WorkerJournal(journal SharedJournal) Journal { return workerJournal{journal, rand.Text()} }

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
		// This reply is not meant to replace one. If the key is taken, another worker made an equal request at the same moment.
		// Both were paid for, so both are kept.
		if added, err := j.Add(ctx, key, value); added || err != nil {
			return err
		}
		key += ":" + j.name
	}
	return j.SharedJournal.Put(ctx, key, value)
}

// IncludingWorkers returns a stack whose Usage and Savings cover s and all the run's workers, read from journal. Do not call its Ask.
func (s *Stack) IncludingWorkers(ctx context.Context, journal Journal) (*Stack, error) {
	if err := s.flushJournal(ctx); err != nil {
		return nil, err
	}
	whole := New(Config{Models: s.config.Models, Journal: journal})
	if err := whole.Restore(ctx); err != nil {
		return nil, err
	}
	return whole, eachRecord(ctx, journal, workerAvoidedPrefix, whole.bill.avoided.add)
}
