package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/catalog"
	"github.com/assay/assay/internal/store"
)

// callUSD is what the world's usual reply costs: 100 tokens in at $1 a million and 50 out at $10.
const callUSD = 0.0006

// world is a provider, a journal and a cache that outlive the stacks of a test.
type world struct {
	*testing.T
	journal  *memoryJournal
	cache    memoryCache
	provider llm.Provider
	// store has the accounts of capped runs, and runs counts the runs so far.
	store *store.Store
	runs  int

	mu           sync.Mutex
	handle       func(llm.Request) (llm.Reply, error)
	calls        []llm.Request
	active, peak int
	batches      [][]result
	// held keeps batches open; polled, if set, decides each poll's error.
	held   bool
	polled func() error
}

type result struct {
	ID      string
	Text    string
	reply   llm.Reply
	failure error
}

// inWorld runs a test on a clock of its own, where each call takes a second.
func inWorld(t *testing.T, test func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		test(&world{T: t, journal: &memoryJournal{}, handle: echo, provider: llm.Provider{API: llm.OpenAI, BaseURL: "http://127.0.0.1:1"}})
	})
}

func echo(r llm.Request) (llm.Reply, error) {
	return llm.Reply{Text: r.Messages[0].Content, Finish: llm.Finished, Tokens: llm.Tokens{Input: 100, Output: 50}}, nil
}

// stack starts a process that goes on with the world's run.
func (w *world) stack(config Config) *Stack {
	prices := map[string]llm.Price{"local/acme-2": {Input: 1, Output: 10}, "local/small": {Input: 0.1, Output: 1}}
	config.Models = catalog.New(map[string]llm.Provider{"local": w.provider}, prices)
	if config.Dial == nil {
		config.Dial = func(llm.Endpoint) (llm.Asker, error) { return w, nil }
	}
	if config.Journal == nil {
		config.Journal = w.journal
	}
	config.Cache = &w.cache
	if config.MaxCostUSD != nil {
		config.Account = w.account()
	}
	s := New(config)
	w.equal("restoring", s.Restore(w.Context()), nil)
	if config.MaxCostUSD != nil {
		_, err := w.account().Open(w.Context())
		w.equal("opening the account", errors.Join(err, w.account().Raise(w.Context(), s.AtMostUSD(), 0)), nil)
	}
	return s
}

func (w *world) account() *store.Account {
	if w.store == nil {
		var err error
		if w.store, err = store.Open(w.Context(), filepath.Join(w.TempDir(), "assay.db")); err != nil {
			w.Fatal(err)
		}
		w.Cleanup(func() { w.store.Close() })
	}
	return w.store.Account(strconv.Itoa(w.runs), "")
}

// left returns what may still be spent under a stack's cap.
func (w *world) left(s *Stack) *float64 {
	balance, err := s.config.Account.Balance(w.Context(), time.Now())
	w.equal("reading the balance", err, nil)
	return new(*s.config.MaxCostUSD - balance.SpentUSD - balance.ReservedUSD)
}

// newRun starts a run with an empty journal.
func (w *world) newRun(config Config) *Stack {
	w.journal, w.runs = &memoryJournal{}, w.runs+1
	return w.stack(config)
}

func (w *world) answer(r llm.Request) (llm.Reply, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls = append(w.calls, r)
	return w.handle(r)
}

func (w *world) Ask(ctx context.Context, r llm.Request) (llm.Reply, error) {
	busy := func(change int) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.active += change
		w.peak = max(w.peak, w.active)
	}
	busy(1)
	defer busy(-1)
	if err := sleep(ctx, time.Second); err != nil {
		return llm.Reply{}, err
	}
	return w.answer(r)
}

var errMissing = errors.New("leave this result out")

func (w *world) BatchKind([]byte) string { return "" }

func (w *world) BatchLimits() (entries, bytes int) { return 10, 1000 }

func (w *world) BatchEntry(id string, r llm.Request) ([]byte, error) {
	return json.Marshal(result{ID: id, Text: r.Messages[0].Content})
}

func (w *world) SubmitBatch(_ context.Context, entries [][]byte) (string, error) {
	results := make([]result, len(entries))
	for i, entry := range entries {
		if err := json.Unmarshal(entry, &results[i]); err != nil {
			return "", err
		}
		results[i].reply, results[i].failure = w.answer(judge(results[i].Text))
	}
	w.batches = append(w.batches, results)
	return strconv.Itoa(len(w.batches) - 1), nil
}

func (w *world) PollBatch(_ context.Context, id string) (state llm.BatchState, err error) {
	if w.polled != nil {
		err = w.polled()
	}
	return llm.BatchState{Ended: !w.held, Files: []string{id}}, err
}

// BatchResults gives each result twice, backwards, and one that nobody asked for.
func (w *world) BatchResults(_ context.Context, state llm.BatchState, fn func(string, llm.Reply, error) error) error {
	index, _ := strconv.Atoi(state.Files[0])
	for _, r := range slices.Backward(slices.Concat(w.batches[index], w.batches[index], []result{{ID: "stray"}})) {
		if !errors.Is(r.failure, errMissing) {
			if err := fn(r.ID, r.reply, r.failure); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *world) batchSizes() (sizes []int) {
	for _, b := range w.batches {
		sizes = append(sizes, len(b))
	}
	return sizes
}

type memoryCache struct{ memoryJournal }

func (m *memoryCache) Put(ctx context.Context, key, _ string, value []byte) error {
	return m.memoryJournal.Put(ctx, key, value)
}

func judge(text string) llm.Request {
	return llm.Request{Model: "local/acme-2", Role: eval.JudgeRole, MaxTokens: 100, Messages: []eval.Message{{Role: "user", Content: text}}}
}

func target(caseID string) llm.Request {
	r := judge("the same prompt")
	r.Role, r.CaseID = eval.TargetRole, caseID
	return r
}

func questions(n int) (all []llm.Request) {
	for i := range n {
		all = append(all, judge(strconv.Itoa(i)))
	}
	return all
}

func (w *world) ask(s *Stack, r llm.Request) llm.Reply {
	w.Helper()
	reply, err := s.Ask(w.Context(), r)
	if err != nil {
		w.Fatal(err)
	}
	return reply
}

// askAll asks everything at once.
func (w *world) askAll(s *Stack, requests []llm.Request) ([]llm.Reply, []error) {
	replies, errs := make([]llm.Reply, len(requests)), make([]error, len(requests))
	var asking sync.WaitGroup
	for i, r := range requests {
		asking.Go(func() { replies[i], errs[i] = s.Ask(w.Context(), r) })
	}
	asking.Wait()
	return replies, errs
}

// settleAll asks and settles in rounds, as a batched run does.
func (w *world) settleAll(s *Stack, requests []llm.Request) ([]llm.Reply, []error, error) {
	for {
		replies, errs := w.askAll(s, requests)
		if s.Pending() == 0 {
			return replies, errs, nil
		}
		if err := s.Settle(w.Context(), nil); err != nil {
			return replies, errs, err
		}
	}
}

// equal compares by text, with money to a billionth of a dollar.
func (w *world) equal(what string, got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func usd(p *float64) any {
	if p == nil {
		return "unknown"
	}
	return math.Round(*p*1e9) / 1e9
}

func savings(s *Stack) (all []any) {
	for _, saving := range s.Savings() {
		all = append(all, saving.By, saving.Calls, usd(saving.CostUSD))
	}
	return all
}

func isStop(err error) bool {
	_, ok := errors.AsType[*llm.Stop](err)
	return ok
}

func countIf(errs []error, is func(error) bool) int {
	return len(slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return !is(err) }))
}

func isNil(err error) bool { return err == nil }
