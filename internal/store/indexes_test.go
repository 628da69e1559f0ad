package store

import (
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
)

func testIndexes(t *testing.T, s, other *Store) {
	ctx, long := t.Context(), noon.AddDate(-10, 0, 0)
	check(s.SaveRun(ctx, &eval.Run{ID: "indexed", StartedAt: long}))
	check(s.SaveDocument(ctx, Document{Kind: "comparison", ID: "compared", CreatedAt: long, Body: []byte("{}")}))
	cases, verdict := IndexKey{"indexed", "cases"}, IndexKey{"indexed", "verdict"}
	matches, recent := IndexKey{"compared", "matches"}, IndexKey{"recent", "cases"}
	for _, key := range []IndexKey{cases, verdict, matches, recent} {
		check(s.SaveIndex(ctx, key, map[string][]byte{"head": []byte("old\x00"), "rows": []byte("1")}))
	}

	check(s.SaveIndex(ctx, cases, map[string][]byte{"head": []byte("new"), "empty": nil}))
	equal(t, "a replaced part", string(must(other.IndexPart(ctx, cases, "head"))), "new")
	equal(t, "an empty part", len(must(other.IndexPart(ctx, cases, "empty"))), 0)
	equal(t, "a part that the new index lacks", notFound(other.IndexPart(ctx, cases, "rows")), true)
	equal(t, "the owner's other index", string(must(other.IndexPart(ctx, verdict, "head"))), "old\x00")

	equal(t, "the mark with no results", must(s.ResultsMark(ctx, "indexed")), -1)
	w := must(s.WriteResults(ctx, "indexed"))
	for want := range int64(2) {
		check(w.Add(ctx, []byte("{}")))
		check(w.Close(ctx))
		equal(t, "the mark", must(other.ResultsMark(ctx, "indexed")), want)
	}

	must(s.PruneRuns(ctx, long.Add(time.Hour)))
	for key, gone := range map[IndexKey]bool{cases: true, verdict: true, matches: true, recent: false} {
		equal(t, "pruned: "+key.Owner, notFound(s.IndexPart(ctx, key, "head")), gone)
	}
}
