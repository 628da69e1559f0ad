package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/pgtest"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// TestContract checks that both databases behave the same. Each part gets two
// handles on one store, as two processes would have.
func TestContract(t *testing.T) {
	t.Parallel()
	pgtest.OnBothStores(t, func(t *testing.T, location string) {
		handles := make([]*Store, 4)
		var opening sync.WaitGroup
		for i := range handles {
			opening.Go(func() {
				var err error
				if handles[i], err = Open(t.Context(), location); err != nil {
					t.Errorf("opening a new store beside others: %v", err)
				}
			})
		}
		if opening.Wait(); t.Failed() {
			return
		}
		for _, s := range handles {
			defer s.Close()
		}
		for _, part := range contract {
			t.Run(part.name, func(t *testing.T) { part.test(t, handles[0], handles[1]) })
		}
		testkit.Must(handles[0].writer.exec(t.Context(), `INSERT INTO assay_migrations (version_id, is_applied) VALUES (99, true)`))
		_, err := Open(t.Context(), location)
		if err == nil || !strings.Contains(err.Error(), handles[0].String()+" was written by a newer assay") {
			t.Errorf("opening a newer store: %v", err)
		}
	})
}

var contract = []struct {
	name string
	test func(t *testing.T, s, other *Store)
}{
	{"runs", testRuns},
	{"results", testResults},
	{"journal", testJournal},
	{"journal's bounds", testJournalBounds},
	{"shared journal", testSharedJournal},
	{"cache", testCache},
	{"limiter", testLimiter},
	{"documents and labels", testDocuments},
	{"events", testEvents},
	{"scores", testScores},
	{"spending", testAccounts},
	{"alerts", testAlerts},
	{"indexes", testIndexes},
	{"attachments", testAttachments},
}

func notFound[T any](_ T, err error) bool { return errors.Is(err, ErrNotFound) }

// eventually waits for something that a timer in the store brings about.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline, tick := time.Now().Add(30*time.Second), time.Tick(10*time.Millisecond); !done(); <-tick {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func testRuns(t *testing.T, s, other *Store) {
	ctx := t.Context()
	for i, suite := range []string{"환불", "b", "환불"} {
		testkit.Check(s.SaveRun(ctx, &eval.Run{ID: fmt.Sprint("r", i), Suite: suite, StartedAt: noon.Add(time.Duration(i) * time.Hour)}))
	}
	want := eval.Run{ID: "r0", Suite: "환불", StartedAt: noon, Status: eval.Complete}
	want.Setup.Params = map[string]any{"seed": json.Number("9007199254740993")}
	saved := want
	saved.Results = []eval.Result{{CaseID: "left out"}}
	testkit.Check(s.SaveRun(ctx, &saved))
	testkit.Equal(t, "run", *testkit.Must(other.Run(ctx, "r0")), want)
	testkit.Equal(t, "unknown run", notFound(s.Run(ctx, "r9")), true)
	ids := func(filter RunFilter) (ids []string) {
		for _, run := range testkit.Must(other.Runs(ctx, filter)) {
			ids = append(ids, run.ID)
		}
		return ids
	}
	testkit.Equal(t, "one suite", ids(RunFilter{Suite: "환불"}), []string{"r2", "r0"})
	testkit.Equal(t, "newest two", ids(RunFilter{Limit: 2}), []string{"r2", "r1"})
	testkit.Equal(t, "suites", testkit.Must(s.Suites(ctx)), []string{"환불", "b"})

	w := testkit.Must(s.WriteResults(ctx, "r0"))
	testkit.Check(errors.Join(w.Add(ctx, []byte("{}")), w.Close(ctx), s.SharedJournal("r0").Put(ctx, "k", []byte("v"))))
	testkit.Equal(t, "pruned", testkit.Must(s.PruneRuns(ctx, noon.Add(time.Minute))), 1)
	testkit.Equal(t, "runs left", ids(RunFilter{}), []string{"r2", "r1"})
	testkit.Equal(t, "pruned results", notFound(s.ResultLine(ctx, "r0", 0)), true)
	testkit.Equal(t, "pruned journal", contents(t, s.SharedJournal("r0"), ""), map[string]string{})
}

func testResults(t *testing.T, s, other *Store) {
	ctx := t.Context()
	line := func(i int) string { return fmt.Sprintf(`{"n":%d,"pad":%q}`, i, strings.Repeat("x", 1000)) }
	w := testkit.Must(s.WriteResults(ctx, "big"))
	for i := range 1000 {
		testkit.Check(w.Add(ctx, []byte(line(i)+strings.Repeat("\n", i%2))))
	}
	interrupted, cancel := context.WithCancel(ctx)
	cancel()
	testkit.Check(w.Close(interrupted))
	count := 0
	for got, err := range other.ResultLines(ctx, "big") {
		if err != nil || string(got) != line(count) {
			t.Fatalf("line %d = %.20s, %v", count, got, err)
		}
		count++
	}
	testkit.Equal(t, "lines", count, 1000)
	for _, i := range []int{0, 257, 999} {
		testkit.Equal(t, "one line", string(testkit.Must(other.ResultLine(ctx, "big", i))), line(i))
	}
	testkit.Equal(t, "past the end", notFound(s.ResultLine(ctx, "big", 1000)), true)

	testkit.Check(testkit.Must(s.WriteResults(ctx, "big")).Add(ctx, []byte("{}")))
	eventually(t, "a lone line is stored", func() bool { return !notFound(other.ResultLine(ctx, "big", 0)) })
	testkit.Equal(t, "replaced results", notFound(s.ResultLine(ctx, "big", 257)), true)
}

func testCache(t *testing.T, s, other *Store) {
	ctx := t.Context()
	for _, entry := range [][3]string{{"a", "m1", "old"}, {"a", "m1", "12345"}, {"b", "m1", "1"}, {"c", "m2", "\x00\xff"}} {
		testkit.Check(s.Cache().Put(ctx, entry[0], entry[1], []byte(entry[2])))
	}
	testkit.Must(s.writer.exec(ctx, `UPDATE cache SET used_at = $1`, noon.AddDate(-20, 0, 0).UnixMicro()))
	then := noon.AddDate(-20, 0, 0)
	testkit.Equal(t, "stats", testkit.Must(s.CacheStats(ctx)), []CacheStat{{"m1", 2, 6, then}, {"m2", 1, 2, then}})
	testkit.Equal(t, "hit", get(t, other.Cache(), "a"), "12345")
	testkit.Equal(t, "pruned by prefix", testkit.Must(s.PruneCache(ctx, "b", then.Add(time.Hour))), 1)
	testkit.Equal(t, "pruned", testkit.Must(s.PruneCache(ctx, "", then.Add(time.Hour))), 1)
	testkit.Equal(t, "used entry", get(t, s.Cache(), "a"), "12345")
	testkit.Equal(t, "unused entry", get(t, s.Cache(), "c"), absent)
}

func testLimiter(t *testing.T, s, other *Store) {
	start := time.Now()
	var calls sync.WaitGroup
	for i := range 10 {
		calls.Go(func() { testkit.Check([]*Store{s, other}[i%2].WaitForTurn(t.Context(), "fast", 3000)) })
	}
	calls.Wait()
	if took := time.Since(start); took < 175*time.Millisecond {
		t.Errorf("ten calls 20 ms apart took %v", took)
	}
	testkit.Check(s.WaitForTurn(t.Context(), "slow", 0.1))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := other.WaitForTurn(ctx, "slow", 0.1); err == nil {
		t.Error("a second call passed a limit of one in ten minutes")
	}
}

func testDocuments(t *testing.T, s, other *Store) {
	ctx := t.Context()
	first := Document{Kind: "gate", ID: "1", Suite: "a", CreatedAt: noon, Body: []byte(`{"v":2}`)}
	second := Document{Kind: "gate", ID: "2", Suite: "b", CreatedAt: noon.Add(time.Hour), Body: []byte(`{}`)}
	for _, d := range []Document{
		{Kind: "gate", ID: "1", Body: []byte("1")}, first, second, {Kind: "comparison", ID: "1", Body: []byte("1")},
	} {
		testkit.Check(s.SaveDocument(ctx, d))
	}
	testkit.Equal(t, "document", testkit.Must(other.Document(ctx, "gate", "1")), first)
	testkit.Equal(t, "unknown document", notFound(s.Document(ctx, "gate", "3")), true)
	first.Body, second.Body = nil, nil
	testkit.Equal(t, "one suite", testkit.Must(s.Documents(ctx, "gate", "a")), []Document{first})
	testkit.Equal(t, "every suite", testkit.Must(s.Documents(ctx, "gate", "")), []Document{second, first})

	label := Label{Suite: "a", Metric: "judge_score", Key: "k", Row: []byte(`{"label":4}`), CreatedAt: noon}
	for _, l := range []Label{
		{Suite: "a", Metric: "judge_score", Key: "k", Row: []byte("1")}, label, {Suite: "a", Metric: "safety", Key: "k", Row: []byte("1")},
	} {
		testkit.Check(s.SaveLabel(ctx, l))
	}
	testkit.Equal(t, "labels", testkit.Must(other.Labels(ctx, "a", "judge_score")), []Label{label})
}
