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
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/catalog"
	"github.com/assay/assay/internal/store"
)

// callUSD is what the fixture's usual reply costs: 100 tokens in at $1 a million and 50 out at $10.
const callUSD = 0.0006

// fixture is a provider, a journal and a cache that outlive the stacks of a test.
type fixture struct {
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
	batches      [][]batchResult
	// keepOpen keeps batches open; polled, if set, decides each poll's error.
	keepOpen  bool
	pollError func() error
}

type batchResult struct {
	ID      string
	Text    string
	reply   llm.Reply
	failure error
}

// withFixture runs a test on a clock of its own, where each call takes a second.
func withFixture(t *testing.T, test func(*fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		test(&fixture{
			T: t, journal: &memoryJournal{}, handle: echo, provider: llm.Provider{API: llm.OpenAI, BaseURL: "http://127.0.0.1:1"},
		})
	})
}

func echo(r llm.Request) (llm.Reply, error) {
	return llm.Reply{Text: r.Messages[0].Content, Finish: llm.Finished, Tokens: llm.Tokens{Input: 100, Output: 50}}, nil
}

// newStack starts a process that resumes the fixture's run.
func (f *fixture) newStack(config Config) *Stack {
	prices := map[string]llm.Price{"local/acme-2": {Input: 1, Output: 10}, "local/small": {Input: 0.1, Output: 1}}
	config.Models = catalog.New(map[string]llm.Provider{"local": f.provider}, prices)
	if config.Dial == nil {
		config.Dial = func(llm.Endpoint) (llm.Asker, error) { return f, nil }
	}
	if config.Journal == nil {
		config.Journal = f.journal
	}
	config.Cache = &f.cache
	if config.MaxCostUSD != nil {
		config.Account = f.account()
	}
	s := New(config)
	f.equal("restoring", s.Restore(f.Context()), nil)
	if config.MaxCostUSD != nil {
		_, err := f.account().Open(f.Context())
		f.equal("opening the account", errors.Join(err, f.account().SetAtLeast(f.Context(), s.WorstCaseUSD(), 0)), nil)
	}
	return s
}

func (f *fixture) account() *store.Account {
	if f.store == nil {
		var err error
		if f.store, err = store.Open(f.Context(), filepath.Join(f.TempDir(), "assay.db")); err != nil {
			f.Fatal(err)
		}
		f.Cleanup(func() { f.store.Close() })
	}
	return f.store.Account(strconv.Itoa(f.runs), "")
}

// remainingUSD returns what may still be spent under a stack's cap.
func (f *fixture) remainingUSD(s *Stack) *float64 {
	balance, err := s.config.Account.Balance(f.Context(), time.Now())
	f.equal("reading the balance", err, nil)
	return new(*s.config.MaxCostUSD - balance.SpentUSD - balance.ReservedUSD)
}

// newRun starts a run with an empty journal.
func (f *fixture) newRun(config Config) *Stack {
	f.journal, f.runs = &memoryJournal{}, f.runs+1
	return f.newStack(config)
}

func (f *fixture) answer(r llm.Request) (llm.Reply, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, r)
	return f.handle(r)
}

func (f *fixture) Ask(ctx context.Context, r llm.Request) (llm.Reply, error) {
	busy := func(change int) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.active += change
		f.peak = max(f.peak, f.active)
	}
	busy(1)
	defer busy(-1)
	if err := interrupt.Sleep(ctx, time.Second); err != nil {
		return llm.Reply{}, err
	}
	return f.answer(r)
}

var errMissing = errors.New("leave this result out")

func (f *fixture) BatchKind([]byte) string { return "" }

func (f *fixture) BatchLimits() (entries, bytes int) { return 10, 1000 }

func (f *fixture) BatchEntry(id string, r llm.Request) ([]byte, error) {
	return json.Marshal(batchResult{ID: id, Text: r.Messages[0].Content})
}

func (f *fixture) ListBatches(context.Context) ([]llm.ListedBatch, error) { return nil, nil }

func (f *fixture) SubmitBatch(_ context.Context, entries [][]byte) (string, error) {
	results := make([]batchResult, len(entries))
	for i, entry := range entries {
		if err := json.Unmarshal(entry, &results[i]); err != nil {
			return "", err
		}
		results[i].reply, results[i].failure = f.answer(judgeRequest(results[i].Text))
	}
	f.batches = append(f.batches, results)
	return strconv.Itoa(len(f.batches) - 1), nil
}

func (f *fixture) PollBatch(_ context.Context, id string) (state llm.BatchState, err error) {
	if f.pollError != nil {
		err = f.pollError()
	}
	return llm.BatchState{Ended: !f.keepOpen, Files: []string{id}}, err
}

// BatchResults gives each result twice, backwards, and one that nobody asked for.
func (f *fixture) BatchResults(_ context.Context, state llm.BatchState, fn func(string, llm.Reply, error) error) error {
	index, _ := strconv.Atoi(state.Files[0])
	for _, r := range slices.Backward(slices.Concat(f.batches[index], f.batches[index], []batchResult{{ID: "stray"}})) {
		if !errors.Is(r.failure, errMissing) {
			if err := fn(r.ID, r.reply, r.failure); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *fixture) batchSizes() (sizes []int) {
	for _, b := range f.batches {
		sizes = append(sizes, len(b))
	}
	return sizes
}

// memoryJournal is a Journal that needs no store.
type memoryJournal struct{ entries sync.Map }

func (m *memoryJournal) Get(_ context.Context, key string) ([]byte, bool, error) {
	value, ok := m.entries.Load(key)
	data, _ := value.([]byte)
	return data, ok, nil
}

func (m *memoryJournal) Put(_ context.Context, key string, value []byte) error {
	m.entries.Store(key, value)
	return nil
}

func (m *memoryJournal) Flush(context.Context) error { return nil }

func (m *memoryJournal) Each(_ context.Context, prefix string, fn func(string, []byte) error) error {
	for key, value := range m.entries.Range {
		if name := key.(string); strings.HasPrefix(name, prefix) {
			if err := fn(name, value.([]byte)); err != nil {
				return err
			}
		}
	}
	return nil
}

type memoryCache struct{ memoryJournal }

func (m *memoryCache) Put(ctx context.Context, key, _ string, value []byte) error {
	return m.memoryJournal.Put(ctx, key, value)
}

func judgeRequest(text string) llm.Request {
	return llm.Request{Model: "local/acme-2", Role: eval.JudgeRole, MaxTokens: 100, Messages: []eval.Message{{Role: "user", Content: text}}}
}

func targetRequest(caseID string) llm.Request {
	r := judgeRequest("the same prompt")
	r.Role, r.CaseID = eval.TargetRole, caseID
	return r
}

func judgeRequests(n int) (all []llm.Request) {
	for i := range n {
		all = append(all, judgeRequest(strconv.Itoa(i)))
	}
	return all
}

func (f *fixture) ask(s *Stack, r llm.Request) llm.Reply {
	f.Helper()
	reply, err := s.Ask(f.Context(), r)
	if err != nil {
		f.Fatal(err)
	}
	return reply
}

// askAll asks everything at once.
func (f *fixture) askAll(s *Stack, requests []llm.Request) ([]llm.Reply, []error) {
	replies, errs := make([]llm.Reply, len(requests)), make([]error, len(requests))
	var asking sync.WaitGroup
	for i, r := range requests {
		asking.Go(func() { replies[i], errs[i] = s.Ask(f.Context(), r) })
	}
	asking.Wait()
	return replies, errs
}

// askInBatches makes the requests and runs batches in rounds, as a batched run does.
func (f *fixture) askInBatches(s *Stack, requests []llm.Request) ([]llm.Reply, []error, error) {
	for {
		replies, errs := f.askAll(s, requests)
		if s.Pending() == 0 {
			return replies, errs, nil
		}
		if err := s.RunBatches(f.Context(), ignoreProgress); err != nil {
			return replies, errs, err
		}
	}
}

// equal compares by text, with money to a billionth of a dollar.
func (f *fixture) equal(what string, got, want any) {
	f.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.Errorf("%s: got %v, want %v", what, got, want)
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
	_, ok := errors.AsType[*llm.StopError](err)
	return ok
}

func countIf(errs []error, is func(error) bool) int {
	return len(slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return !is(err) }))
}

func isNil(err error) bool { return err == nil }

func ignoreProgress(int, int) {}
