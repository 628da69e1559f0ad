package store

import (
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
)

func testAttachments(t *testing.T, s, other *Store) {
	ctx, then := t.Context(), noon.AddDate(-10, 0, 0)
	shared, own := &eval.Attachment{Data: []byte("\x00shared")}, &eval.Attachment{Data: []byte("own")}
	testkit.Check(s.SaveRun(ctx, &eval.Run{ID: "older", Suite: "attached", StartedAt: then}))
	testkit.Check(s.SaveRun(ctx, &eval.Run{ID: "newer", Suite: "attached", StartedAt: then.AddDate(0, 0, 2)}))
	testkit.Check(s.SaveAttachment(ctx, "older", shared))
	testkit.Check(s.SaveAttachment(ctx, "older", own))
	testkit.Check(s.SaveAttachment(ctx, "older", own))
	// This one has no content to read, so saving it works only because the store has that already.
	testkit.Check(other.SaveAttachment(ctx, "newer", &eval.Attachment{AttachmentInfo: eval.AttachmentInfo{SHA256: shared.Digest()}}))
	testkit.Equal(t, "content", string(testkit.Must(other.Attachment(ctx, own.Digest()))), "own")

	testkit.Must(s.PruneRuns(ctx, then.AddDate(0, 0, 1)))
	testkit.Equal(t, "pruned with its only run", notFound(s.Attachment(ctx, own.Digest())), true)
	testkit.Equal(t, "kept for the newer run", string(testkit.Must(s.Attachment(ctx, shared.Digest()))), "\x00shared")
	testkit.Must(s.PruneRuns(ctx, then.AddDate(0, 0, 3)))
	testkit.Equal(t, "pruned with its last run", notFound(s.Attachment(ctx, shared.Digest())), true)
}
