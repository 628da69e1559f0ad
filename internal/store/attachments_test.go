package store

import (
	"testing"

	"github.com/assay/assay/internal/eval"
)

func testAttachments(t *testing.T, s, other *Store) {
	ctx, then := t.Context(), noon.AddDate(-10, 0, 0)
	shared, own := &eval.Attachment{Data: []byte("\x00shared")}, &eval.Attachment{Data: []byte("own")}
	check(s.SaveRun(ctx, &eval.Run{ID: "older", Suite: "attached", StartedAt: then}))
	check(s.SaveRun(ctx, &eval.Run{ID: "newer", Suite: "attached", StartedAt: then.AddDate(0, 0, 2)}))
	check(s.SaveAttachment(ctx, "older", shared))
	check(s.SaveAttachment(ctx, "older", own))
	check(s.SaveAttachment(ctx, "older", own))
	// This one has no content to read, so saving it works only because the store has that already.
	check(other.SaveAttachment(ctx, "newer", &eval.Attachment{Measures: eval.Measures{SHA256: shared.Digest()}}))
	equal(t, "content", string(must(other.Attachment(ctx, own.Digest()))), "own")

	must(s.PruneRuns(ctx, then.AddDate(0, 0, 1)))
	equal(t, "pruned with its only run", notFound(s.Attachment(ctx, own.Digest())), true)
	equal(t, "kept for the newer run", string(must(s.Attachment(ctx, shared.Digest()))), "\x00shared")
	must(s.PruneRuns(ctx, then.AddDate(0, 0, 3)))
	equal(t, "pruned with its last run", notFound(s.Attachment(ctx, shared.Digest())), true)
}
