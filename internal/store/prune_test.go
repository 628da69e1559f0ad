package store

import (
	"crypto/rand"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/pgtest"
)

func TestPruningKeepsWhatIsLiveOrNewAndFreesSpace(t *testing.T) {
	t.Parallel()
	pgtest.OnBothStores(t, func(t *testing.T, location string) {
		ctx, cutOff := t.Context(), noon.Add(time.Hour)
		s, other := testkit.Must(Open(ctx, location)), testkit.Must(Open(ctx, location))
		defer s.Close()
		defer other.Close()
		for _, id := range []string{"live", "old", "regated"} {
			testkit.Check(s.SaveRun(ctx, &eval.Run{ID: id, StartedAt: noon}))
			testkit.Check(s.SaveDocument(ctx, Document{Kind: "report", ID: id, CreatedAt: noon, Body: []byte("{}")}))
		}
		testkit.Check(s.SaveDocument(ctx, Document{Kind: "report", ID: "regated", CreatedAt: cutOff, Body: []byte("{}")}))
		testkit.Check(s.SaveLabel(ctx, Label{Suite: "s", Metric: "m", CreatedAt: noon, Row: []byte("{}")}))
		for id, lastCall := range map[string]int64{
			"compare-old": noon.UnixMicro(), "compare-new": cutOff.UnixMicro(), "compare-undated": 0,
		} {
			testkit.Check(s.SharedJournal(id).Put(ctx, "k", []byte("v")))
			testkit.Must(s.writer.exec(ctx, `INSERT INTO spending (suite, day, spent, held, held_at) VALUES ($1, '', 0, 0, $2)`, id,
				lastCall))
		}
		noise := make([]byte, 1<<20)
		_, _ = rand.Read(noise)
		w := testkit.Must(s.WriteResults(ctx, "old"))
		testkit.Check(w.Add(ctx, fmt.Appendf(nil, "%x", noise)))
		testkit.Check(w.Close(ctx))
		lock := testkit.Must(other.Lock(ctx, "live"))
		defer lock.Release() //nolint:errcheck // The store goes with the test.
		if s.pool == nil {
			testkit.Check(os.WriteFile(testkit.Must(s.lockPath("dead/run")), nil, 0o644))
		}

		p := testkit.Must(s.Prunable(ctx, cutOff))
		testkit.Equal(t, "the runs to delete", p.Runs, []string{"old", "regated"})
		testkit.Equal(t, "the runs that stay", p.Live, []string{"live"})
		testkit.Equal(t, "the documents to delete", p.Documents, map[string]int{"report": 1})
		testkit.Equal(t, "the journals to delete", p.Journals, []string{"compare-old"})
		full := testkit.Must(s.Size(ctx))
		testkit.Equal(t, "pruned", testkit.Must(s.PruneRuns(ctx, cutOff)), 2)
		testkit.Check(s.Compact(ctx))
		if size := testkit.Must(s.Size(ctx)); size > full-1<<20 {
			t.Errorf("the store went from %d bytes to %d", full, size)
		}
		for id, left := range map[string]int{"compare-old": 0, "compare-new": 1, "compare-undated": 1} {
			testkit.Equal(t, id, len(contents(t, other.SharedJournal(id), "")), left)
		}
		testkit.Equal(t, "the live run", notFound(other.Run(ctx, "live")), false)
		testkit.Equal(t, "its lock", testkit.Must(s.Locked(ctx, "live")), true)
		testkit.Equal(t, "reports", len(testkit.Must(other.Documents(ctx, "report", ""))), 2)
		testkit.Equal(t, "labels", len(testkit.Must(other.Labels(ctx, "s", "m"))), 1)
		if s.pool == nil {
			testkit.Equal(t, "lock files", fmt.Sprint(testkit.Must(os.ReadDir(location+"-locks"))), "[- live.lock]")
		}
	})
}
