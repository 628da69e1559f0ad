package web

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/media"
)

func attachedRow(id, output string, parts ...string) fields {
	return fields{"id": id, "input": json.RawMessage(media.UserMessage(parts...)), "expected": "yes", "output": output}
}

func TestACasesAttachmentsAreServedFromTheStoreAlone(t *testing.T) {
	f, picture := newFixture(t), media.PNG(64, 48, 1)
	testkit.Write(t, f.dir, "a.png", picture)
	testkit.Write(t, f.dir, "c.pdf", media.PDF(2))
	run := f.scoreRun("metrics: [exact_match]", attachedRow("a", "yes", `"Total?"`, `{"type": "image", "path": "a.png"}`,
		`{"type": "file", "path": "c.pdf", "name": "\"><b id=injected>"}`, `{"type": "image", "url": "https://example.com/far.png"}`))
	testkit.Write(t, f.dir, "a.png", media.PNG(64, 48, 2))

	page := f.get(runURL(run.ID).child("case").with("id", "a")).
		contains("Total? a.png 64 × 48", "c.pdf 2 pages", "Open the image on its own site")
	images, links := page.findAll(`<img src="([^"]*)"`), page.findAll(`href="([^"]*)" download`)
	if len(images) != 1 || len(links) != 1 || strings.Contains(page.Body.String(), "<b id=injected") {
		t.Fatalf("images %q and links %q in %s", images, links, page.text())
	}
	if got := f.get(images[0]); got.Body.String() != picture || got.Header().Get("Content-Type") != "image/png" {
		t.Errorf("the image is not the one that was run: %v", got.Header())
	}
	if got := f.get(links[0]).Header(); got.Get("Content-Disposition") != "attachment" || got.Get("X-Content-Type-Options") != "nosniff" {
		t.Errorf("the PDF would open among the pages: %v", got)
	}
	markup := &eval.Attachment{Data: []byte("<html><script>alert(1)</script>")}
	testkit.Check(f.Store.SaveAttachment(t.Context(), run.ID, markup))
	for _, name := range []string{"a.png", strings.ReplaceAll(f.dir, "/", "%2F") + "%2Fa.png", strings.Repeat("0", 64), markup.Digest()} {
		f.send(http.StatusNotFound, http.MethodGet, "/attachments/"+name, nil)
	}
	f.Token = "secret"
	f.restart()
	f.send(http.StatusSeeOther, http.MethodGet, images[0], nil)
}

func TestAFileEmbedsEachAttachmentOnceWorstCaseFirst(t *testing.T) {
	f := newFixture(t)
	testkit.Write(t, f.dir, "good.png", media.PNG(8, 8, 1))
	testkit.Write(t, f.dir, "bad.png", media.PNG(8, 8, 2))
	const good, bad = `{"type": "image", "path": "good.png"}`, `{"type": "image", "path": "bad.png"}`
	run := f.scoreRun("metrics: [exact_match]", attachedRow("a", "yes", good), attachedRow("b", "yes", good), attachedRow("c", "no", bad))
	var requested []string
	var file strings.Builder
	testkit.Check(WriteFile(&file, run, nil, nil, func(a *eval.Attachment) ([]byte, error) {
		requested = append(requested, a.Name)
		return f.Store.Attachment(t.Context(), a.SHA256)
	}))
	copies := strings.Count(file.String(), media.Base64(media.PNG(8, 8, 1)))
	if copies != 1 || !slices.Equal(requested, []string{"bad.png", "good.png"}) {
		t.Errorf("asked for %q, and the file has %d copies", requested, copies)
	}
}
