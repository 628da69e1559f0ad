package store

import (
	"crypto/rand"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit/pgtest"
)

func TestPruningSparesWhatIsLiveOrNewAndGivesSpaceBack(t *testing.T) {
	t.Parallel()
	pgtest.Both(t, func(t *testing.T, location string) {
		ctx, cutOff := t.Context(), noon.Add(time.Hour)
		s, other := must(Open(ctx, location)), must(Open(ctx, location))
		defer s.Close()
		defer other.Close()
		for _, id := range []string{"live", "old", "regated"} {
			check(s.SaveRun(ctx, &eval.Run{ID: id, StartedAt: noon}))
			check(s.SaveDocument(ctx, Document{Kind: "report", ID: id, CreatedAt: noon, Body: []byte("{}")}))
		}
		check(s.SaveDocument(ctx, Document{Kind: "report", ID: "regated", CreatedAt: cutOff, Body: []byte("{}")}))
		check(s.SaveLabel(ctx, Label{Suite: "s", Metric: "m", CreatedAt: noon, Row: []byte("{}")}))
		for id, lastCall := range map[string]int64{"compare-old": noon.UnixMicro(), "compare-new": cutOff.UnixMicro(), "compare-undated": 0} {
			check(s.SharedJournal(id).Put(ctx, "k", []byte("v")))
			must(s.writer.exec(ctx, `INSERT INTO spending (suite, day, spent, held, held_at) VALUES ($1, '', 0, 0, $2)`, id, lastCall))
		}
		noise := make([]byte, 1<<20)
		_, _ = rand.Read(noise)
		w := must(s.WriteResults(ctx, "old"))
		check(w.Add(ctx, fmt.Appendf(nil, "%x", noise)))
		check(w.Close(ctx))
		lock := must(other.Lock(ctx, "live"))
		defer lock.Release() //nolint:errcheck // The store goes with the test.
		if s.pool == nil {
			check(os.WriteFile(must(s.lockPath("dead/run")), nil, 0o644))
		}

		p := must(s.Prunable(ctx, cutOff))
		equal(t, "the runs to delete", p.Runs, []string{"old", "regated"})
		equal(t, "the runs that stay", p.Live, []string{"live"})
		equal(t, "the documents to delete", p.Documents, map[string]int{"report": 1})
		equal(t, "the journals to delete", p.Journals, []string{"compare-old"})
		full := must(s.Size(ctx))
		equal(t, "pruned", must(s.PruneRuns(ctx, cutOff)), 2)
		check(s.Compact(ctx))
		if size := must(s.Size(ctx)); size > full-1<<20 {
			t.Errorf("the store went from %d bytes to %d", full, size)
		}
		for id, left := range map[string]int{"compare-old": 0, "compare-new": 1, "compare-undated": 1} {
			equal(t, id, len(contents(t, other.SharedJournal(id), "")), left)
		}
		equal(t, "the live run", notFound(other.Run(ctx, "live")), false)
		equal(t, "its lock", must(s.Locked(ctx, "live")), true)
		equal(t, "reports", len(must(other.Documents(ctx, "report", ""))), 2)
		equal(t, "labels", len(must(other.Labels(ctx, "s", "m"))), 1)
		if s.pool == nil {
			equal(t, "lock files", fmt.Sprint(must(os.ReadDir(location+"-locks"))), "[- live.lock]")
		}
	})
}
