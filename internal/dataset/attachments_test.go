package dataset

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/media"
	"github.com/assay/assay/internal/yamltree"
)

func imageAt(path string) string { return `{"type": "image", "path": ` + yamltree.ToJSON(path) + `}` }

func writeCaseWithParts(t *testing.T, dir string, parts ...string) string {
	return testkit.Write(t, dir, "cases.jsonl", "\n"+`{"id": "a", "input": `+media.UserMessage(parts...)+"}\n")
}

func TestEveryFormatHoldsAttachments(t *testing.T) {
	dir, picture := t.TempDir(), media.PNG(8, 8, 1)
	testkit.Write(t, dir, "영수증/a 1.jpg", picture)
	input := media.UserMessage(`"Total?"`, imageAt("영수증/a 1.jpg"))
	want := mustRead(t, writeCaseWithParts(t, dir, `"Total?"`, imageAt(`영수증\a 1.jpg`)), "")[0]
	files := []string{
		testkit.Write(t, dir, "typed.yaml", `- id: a
  input:
    - role: user
      content: ["Total?", {type: image, path: 영수증/a 1.jpg}]`),
		testkit.Write(t, dir, "python.csv", "id,input\na,\""+strings.ReplaceAll(input, `"`, "'")+"\"\n"),
		testkit.Write(t, dir, "other/moved.jsonl", `{"id": "a", "messages": `+media.UserMessage(`"Total?"`, imageAt("../영수증/a 1.jpg"))+"}"),
	}
	for _, name := range []string{"new.jsonl", "new.json", "new.csv", "new.tsv", "new.yaml", "new.xlsx"} {
		files = append(files, filepath.Join(dir, name))
		if _, err := (Source{Path: filepath.Join(dir, name)}).Append([]map[string]any{want.Fields}); err != nil {
			t.Fatal(err)
		}
	}
	for _, file := range files {
		c := mustRead(t, file, "")[0]
		a := c.Attachments()[0]
		data, err := a.Bytes()
		if err != nil || string(data) != picture || c.Hash != want.Hash || a.MediaType != "image/png" || a.Name != "a 1.jpg" {
			t.Errorf("%s gives %+v, %v", file, a, err)
		}
	}
}

func TestAnEditedFileIsAnotherCase(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, "a.png", media.PNG(8, 8, 1))
	path := writeCaseWithParts(t, dir, imageAt("a.png"))
	before := mustRead(t, path, "")[0]
	testkit.Write(t, dir, "a.png", media.PNG(8, 8, 2))
	if after := mustRead(t, path, "")[0]; after.Hash == before.Hash || after.HasInput(before.StoredInput()) {
		t.Error("the hash did not change")
	}
	if _, err := before.Attachments()[0].Bytes(); err == nil || !strings.Contains(err.Error(), "a.png changed") {
		t.Errorf("the new bytes were given for the old case: %v", err)
	}
}

// writePaddedPNG writes a PNG file that is padded to a size.
func writePaddedPNG(t *testing.T, dir, name string, size int64) {
	if err := os.Truncate(testkit.Write(t, dir, name, media.PNG(8, 8, 1)), size); err != nil {
		t.Fatal(err)
	}
}

func TestFilesThatCannotBeSentAreRefusedWithTheirLine(t *testing.T) {
	dir := t.TempDir()
	writePaddedPNG(t, dir, "empty.png", 0)
	writePaddedPNG(t, dir, "full.png", eval.MaxAttachmentSize)
	writePaddedPNG(t, dir, "over.png", eval.MaxAttachmentSize+1)
	testkit.Write(t, dir, "folder/drawing.png", `<?xml version="1.0"?><svg onload="alert(1)"/>`)
	testkit.Write(t, dir, "lfs.png", "version https://git-lfs.github.com/spec/v1\n")
	full := imageAt("full.png")
	for part, want := range map[string]string{
		imageAt("absent.png"):                `the attachment "absent.png", which is not at `,
		imageAt("empty.png"):                 "is empty",
		imageAt("over.png"):                  "is larger than 20 MiB",
		imageAt("folder"):                    "is not a regular file",
		imageAt("folder/drawing.png"):        "its content is text/xml",
		imageAt("lfs.png"):                   "git lfs pull",
		imageAt("https://example.com/a.png"): `write "url" in place of "path"`,
		full + "," + full + "," + full:       "past 50 MiB",

		`{"type": "image", "sha256": "` + strings.Repeat("a", 64) + `"}`: "is named only by its hash",
	} {
		_, problems := readAll(writeCaseWithParts(t, dir, part), "")
		if !strings.Contains(problems, `cases.jsonl:2: case "a"`) || !strings.Contains(problems, want) {
			t.Errorf("%s gives %q, want %q", part, problems, want)
		}
	}
	mustRead(t, writeCaseWithParts(t, dir, full, full), "")
}

func TestAnOversizedFileIsNotRead(t *testing.T) {
	dir := t.TempDir()
	writePaddedPNG(t, dir, "over.png", 5*eval.MaxAttachmentSize)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := readAttachment(filepath.Join(dir, "over.png"))
	if runtime.ReadMemStats(&after); err == nil || after.TotalAlloc-before.TotalAlloc > eval.MaxAttachmentSize {
		t.Errorf("%d bytes were allocated, and the error is %v", after.TotalAlloc-before.TotalAlloc, err)
	}
}

func TestAppendedTextNeverBecomesAnAttachment(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, "private.png", media.PNG(8, 8, 1))
	rows := []map[string]any{{"input": media.UserMessage(imageAt("private.png"))}}
	for _, name := range []string{"cases.csv", "cases.xlsx"} {
		_, err := (Source{Path: filepath.Join(dir, name)}).Append(rows)
		_, absent := os.Stat(filepath.Join(dir, name))
		if err == nil || !strings.Contains(err.Error(), "conversation with attachments") || absent == nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	path := filepath.Join(dir, "cases.jsonl")
	if _, err := (Source{Path: path}).Append(rows); err != nil || mustRead(t, path, "")[0].Attachments() != nil {
		t.Errorf("as JSONL the text must stay text: %v", err)
	}
}
