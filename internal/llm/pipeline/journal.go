package pipeline

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/assay/assay/internal/llm"
)

// The journal's keys start with one of these.
const (
	replyPrefix = "reply:"
	batchPrefix = "batch:"
	avoidedKey  = "spared:"
)

// replyEntry is the journal's record of one call.
type replyEntry struct {
	Reply      llm.Reply `json:"reply"`
	Latency    int64     `json:"latency_ns,omitzero"`
	FirstToken int64     `json:"first_token_ns,omitzero"`
	// Charges ends with this reply's charge. Earlier ones are for the unusable replies that it replaced, which were also paid for.
	Charges    []charge `json:"charges"`
	Resumption int      `json:"redo,omitzero"`
	ProcessID  uint32   `json:"session"`
	Batch      string   `json:"batch,omitempty"`
}

// lenientJSON accepts what a model may write: invalid UTF-8, and tool arguments that repeat a key.
// This library decodes a reply two to four times as fast as encoding/json, which counts when a run is resumed or served from the cache.
var lenientJSON = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

func (s *Stack) writeJournal(ctx context.Context, key string, value any) error {
	if s.config.Journal == nil {
		return nil
	}
	data, err := json.Marshal(value, lenientJSON)
	if err == nil {
		// What has been paid for is written even while the run is being interrupted.
		err = s.config.Journal.Put(context.WithoutCancel(ctx), key, data)
	}
	return storeError("writing the journal", err)
}

func (s *Stack) flushJournal(ctx context.Context) error {
	return storeError("writing the journal", s.config.Journal.Flush(context.WithoutCancel(ctx)))
}

// readEntry returns the journal's entry for a call, or nil.
func (s *Stack) readEntry(ctx context.Context, key string) (*replyEntry, error) {
	if s.config.Journal == nil {
		return nil, nil
	}
	data, found, err := s.config.Journal.Get(context.WithoutCancel(ctx), replyPrefix+key)
	if err != nil || !found {
		return nil, storeError("reading the journal", err)
	}
	var e replyEntry
	if err := json.Unmarshal(data, &e, lenientJSON); err != nil {
		return nil, storeError("reading the journal", err)
	}
	return &e, nil
}

// replay answers a call from its entry.
func (s *Stack) replay(ctx context.Context, c *call, e *replyEntry) (llm.Reply, error) {
	reply := e.Reply
	reply.Latency, reply.FirstToken = time.Duration(e.Latency), time.Duration(e.FirstToken)
	if e.Batch != "" {
		// Only the request can say whether a reply is usable, so RunBatches could not cache it.
		return reply, s.writeCache(ctx, c, reply)
	}
	// A batched run makes every request again in each round, and a resumed run makes those of the earlier process again.
	// Neither counts as a saving.
	if e.ProcessID == s.processID && !s.config.Batch {
		s.countDuplicates(c.charge(reply, live), 1)
	}
	return reply, nil
}

// saveReply prices a new reply, adds it to the bill and writes it to the journal.
func (s *Stack) saveReply(ctx context.Context, c *call, reply llm.Reply, from source, earlier *replyEntry) (llm.Reply, error) {
	reply.CostUSD = c.route.listCostUSD(reply)
	e := replyEntry{Reply: reply, Latency: int64(reply.Latency), FirstToken: int64(reply.FirstToken), Resumption: c.Resumption}
	return reply, s.saveEntry(ctx, c.key, e, c.charge(reply, from), earlier)
}

func (s *Stack) saveEntry(ctx context.Context, key string, e replyEntry, paid charge, earlier *replyEntry) error {
	paid.ReportedUSD = e.Reply.ReportedUSD // A batched call's charge is created before its reply arrives.
	s.bill.add(paid)
	if earlier != nil {
		e.Charges = earlier.Charges
	}
	e.Charges, e.ProcessID = append(e.Charges, paid), s.processID
	return s.writeJournal(ctx, replyPrefix+key, &e)
}

// Restore loads the bill so far, the diagnostics and the open batches from the journal, to resume a run. Call it before any Ask.
func (s *Stack) Restore(ctx context.Context) error {
	journal := s.config.Journal
	if journal == nil {
		return nil
	}
	type paidReply struct {
		Charges    []charge `json:"charges"`
		Resumption int      `json:"redo"`
	}
	restoreCharges := func(e *paidReply) {
		s.lastResumption = max(s.lastResumption, e.Resumption)
		for _, paid := range e.Charges {
			s.bill.add(paid)
		}
	}
	if err := cmp.Or(
		eachRecord(ctx, journal, replyPrefix, restoreCharges),
		eachRecord(ctx, journal, avoidedKey, s.bill.avoided.add),
		eachRecord(ctx, journal, batchPrefix, s.restoreBatch),
		eachRecord(ctx, journal, endingPrefix, s.countEnding),
		eachRecord(ctx, journal, truncationPrefix, func(found *Truncation) { s.keepWorstTruncation(found) }),
	); err != nil {
		return err
	}
	for _, b := range s.batches.open {
		// Reserve the batch again, since the process that submitted it may have had no price for it.
		if err := errors.Join(s.finalizeBatch(ctx, b, 0), s.reserveBatch(ctx, b, nil)); err != nil {
			return err
		}
	}
	return nil
}

// NextResumption returns a Request.Resumption above that of every reply which Restore found.
func (s *Stack) NextResumption() int { return s.lastResumption + 1 }

func eachRecord[T any](ctx context.Context, journal Journal, prefix string, fn func(*T)) error {
	return storeError("reading the journal", journal.Each(ctx, prefix, func(_ string, data []byte) error {
		var value T
		if err := json.Unmarshal(data, &value, lenientJSON); err != nil {
			return err
		}
		fn(&value)
		return nil
	}))
}
