package store

import (
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
)

func testIndexes(t *testing.T, s, other *Store) {
	ctx, long := t.Context(), noon.AddDate(-10, 0, 0)
	testkit.Check(s.SaveRun(ctx, &eval.Run{ID: "indexed", StartedAt: long}))
	testkit.Check(s.SaveDocument(ctx, Document{Kind: "comparison", ID: "compared", CreatedAt: long, Body: []byte("{}")}))
	cases, verdict := IndexKey{"indexed", "cases"}, IndexKey{"indexed", "verdict"}
	matches, recent := IndexKey{"compared", "matches"}, IndexKey{"recent", "cases"}
	for _, key := range []IndexKey{cases, verdict, matches, recent} {
		testkit.Check(s.SaveIndex(ctx, key, map[string][]byte{"head": []byte("old\x00"), "rows": []byte("1")}))
	}

	testkit.Check(s.SaveIndex(ctx, cases, map[string][]byte{"head": []byte("new"), "empty": nil}))
	testkit.Equal(t, "a replaced part", string(testkit.Must(other.IndexPart(ctx, cases, "head"))), "new")
	testkit.Equal(t, "an empty part", len(testkit.Must(other.IndexPart(ctx, cases, "empty"))), 0)
	testkit.Equal(t, "a part that the new index lacks", notFound(other.IndexPart(ctx, cases, "rows")), true)
	testkit.Equal(t, "the owner's other index", string(testkit.Must(other.IndexPart(ctx, verdict, "head"))), "old\x00")

	testkit.Equal(t, "the mark with no results", testkit.Must(s.ResultsVersion(ctx, "indexed")), -1)
	w := testkit.Must(s.WriteResults(ctx, "indexed"))
	for want := range int64(2) {
		testkit.Check(w.Add(ctx, []byte("{}")))
		testkit.Check(w.Close(ctx))
		testkit.Equal(t, "the mark", testkit.Must(other.ResultsVersion(ctx, "indexed")), want)
	}

	testkit.Must(s.PruneRuns(ctx, long.Add(time.Hour)))
	for key, gone := range map[IndexKey]bool{cases: true, verdict: true, matches: true, recent: false} {
		testkit.Equal(t, "pruned: "+key.Owner, notFound(s.IndexPart(ctx, key, "head")), gone)
	}
}
