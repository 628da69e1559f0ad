package eval

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit/media"
)

var (
	picture  = media.PNG(40, 30, 1)
	contract = media.PDF(3)
)

// withFiles writes the two files in base64 where a text has PNG64 and PDF64.
func withFiles(text string) string {
	return strings.NewReplacer("PNG64", media.Base64(picture), "PDF64", media.Base64(contract)).Replace(text)
}

func parseInputJSON(t *testing.T, input string) (*Case, error) {
	t.Helper()
	var value any
	if err := json.Unmarshal([]byte(withFiles(input)), &value); err != nil {
		t.Fatal(err)
	}
	return NewCase(map[string]any{"input": value}, problem.Position{})
}

func mustParseInput(t *testing.T, input string) *Case {
	t.Helper()
	c, err := parseInputJSON(t, input)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// layout writes a message's parts with a bar between them, and an attachment as its type.
func layout(m Message) string {
	var parts []string
	for _, part := range m.Parts {
		if part.Attachment != nil {
			part.Text = "<" + part.Attachment.MediaType + ">"
		}
		parts = append(parts, part.Text)
	}
	return strings.Join(parts, "|")
}

const inlineImage = `{"type": "image_url", "image_url": "data:image/png;base64,PNG64"}`

func TestEveryFormOfAFileGivesItsBytesAndOneHash(t *testing.T) {
	for file, parts := range map[string][]string{
		picture: {
			inlineImage,
			`{"type": "image_url", "image_url": {"url": "data:image/jpeg;base64,PNG64"}}`,
			`{"type": "input_image", "image_url": "data:image/png;base64,PNG64", "file_id": null}`,
			`{"type": "image", "source": {"type": "base64", "media_type": "image/gif", "data": "PNG64\n"},
				"cache_control": {"type": "ephemeral"}}`,
			`{"type": "file", "file": {"filename": "mislabelled.pdf", "file_data": "PNG64"}}`,
		},
		contract: {
			`{"type": "file", "file": {"filename": "c.pdf", "file_data": "data:application/pdf;base64,PDF64"}}`,
			`{"type": "input_file", "filename": "c.pdf", "file_data": "PDF64"}`,
			`{"type": "document", "title": "c.pdf", "source": {"type": "base64", "media_type": "application/pdf", "data": "PDF64"}}`,
		},
	} {
		for _, part := range parts {
			c := mustParseInput(t, media.UserMessage(`"What is this?"`, part))
			a := c.Attachments()[0]
			data, err := a.Bytes()
			want := map[string]string{picture: "What is this?|<image/png> 40x30 0", contract: "What is this?|<application/pdf> 0x0 3"}[file]
			got := fmt.Sprintf("%s %dx%d %d", layout(c.Messages[0]), a.Width, a.Height, a.Pages)
			if err != nil || string(data) != file || got != want {
				t.Errorf("%s gives %s, %d bytes, %v", part, got, len(data), err)
			}
			first := mustParseInput(t, media.UserMessage(`"What is this?"`, parts[0]))
			if c.Hash != first.Hash || !c.HasInput(first.StoredInput()) {
				t.Errorf("%s is another case than %s", part, parts[0])
			}
			stored := Text(NewResult(&Sample{Case: c}).Input)
			if strings.Contains(stored, media.Base64(file)[:20]) || InputText(c.StoredInput()) != c.Input() {
				t.Errorf("%s is stored as %s", part, stored)
			}
		}
	}
}

func TestWhatAModelIsSentChangesTheHash(t *testing.T) {
	seen := map[string]string{}
	for _, parts := range []string{
		`"q"`, `"q", ` + inlineImage, inlineImage + `, "q"`, `"q", ` + inlineImage + ", " + inlineImage,
		`"q", {"type": "image_url", "image_url": {"url": "data:image/png;base64,PNG64", "detail": "low"}}`,
		`"q", {"type": "image_url", "image_url": "data:;base64,` + media.Base64(media.PNG(40, 30, 2)) + `"}`,
		`"q", {"type": "image", "url": "https://example.com/a.png"}`, `"q", {"type": "image", "url": "https://example.com/a.png?v=2"}`,
		`"q", {"type": "input_file", "filename": "a.pdf", "file_data": "PDF64"}`,
		`"q", {"type": "input_file", "filename": "b.pdf", "file_data": "PDF64"}`,
	} {
		c := mustParseInput(t, media.UserMessage(parts))
		if other, taken := seen[c.Hash]; taken {
			t.Errorf("one hash for\n%s\n%s", parts, other)
		}
		seen[c.Hash] = parts
	}
}

func TestAURLIsPassedOn(t *testing.T) {
	for part, want := range map[string]string{
		`{"type": "image_url", "image_url": {"url": "https://example.com/a%20b.JPG?s=1", "detail": "high"}}`: "image/jpeg,a b.JPG,high",
		`{"type": "image", "source": {"type": "url", "url": "http://example.com/"}}`:                         ",,",
		`{"type": "input_file", "file_url": "https://example.com/terms"}`:                                    "application/pdf,terms,",
		`{"type": "document", "source": {"type": "url", "url": "https://example.com/c.pdf"}}`:                "application/pdf,c.pdf,",
	} {
		c := mustParseInput(t, media.UserMessage(part))
		a := c.Attachments()[0]
		got := a.MediaType + "," + a.Name + "," + a.Detail
		if got != want || a.URL == "" || !strings.Contains(part, a.URL) || !c.HasInput(c.StoredInput()) {
			t.Errorf("%s gives %s at %s, want %s", part, got, a.URL, want)
		}
	}
}

func TestInvalidAttachmentsAreRefused(t *testing.T) {
	for input, want := range map[string]string{
		media.UserMessage(`{"type": "file", "file": {"file_id": "file-abc"}}`):                    `names a provider's upload, "file-abc"`,
		media.UserMessage(`{"type": "image", "source": {"type": "file", "file_id": "file_01"}}`):  `names a provider's upload, "file_01"`,
		media.UserMessage(`{"type": "image"}`):                                                    "names no file",
		media.UserMessage(`{"type": "image", "pth": "a.png"}`):                                    `whose "pth" cannot be used`,
		media.UserMessage(`{"type": "image", "path": "a.png", "text": "a caption"}`):              `whose "text" cannot be used`,
		media.UserMessage(`{"type": "document", "source": {"type": "text", "data": "Hello"}}`):    "text goes in a part of its own",
		media.UserMessage(`{"type": "image", "path": "a.png", "url": "https://example.com/a"}`):   `with both "path" and "url"`,
		media.UserMessage(`{"type": "image", "path": "a.png", "detail": "best"}`):                 `whose "detail" is "best"`,
		media.UserMessage(`{"type": "image", "sha256": "../a"}`):                                  "is not 64 hex digits",
		media.UserMessage(`{"type": "image_url", "image_url": "receipt.png"}`):                    "is not an http, https or data URL",
		media.UserMessage(`{"type": "image_url", "image_url": "file:///receipt.png"}`):            "is not an http, https or data URL",
		media.UserMessage(`{"type": "image_url", "image_url": "data:image/png;base64,!!"}`):       "is not valid base64",
		media.UserMessage(`{"type": "image_url", "image_url": "data:image/png;base64,"}`):         "is empty",
		media.UserMessage(`{"type": "image_url", "image_url": "data:image/png;base64,SGVsbG8="}`): "its content is text/plain",
		media.UserMessage(`{"type": "input_audio", "input_audio": {"data": "AAAA"}}`):             "only text, images, PDFs and tool turns",

		`[{"role": "system", "content": [` + inlineImage + `]}]`:    `message 1 has an attachment and the role "system"`,
		`[{"role": "assistant", "content": [` + inlineImage + `]}]`: `message 1 has an attachment and the role "assistant"`,
	} {
		if _, err := parseInputJSON(t, input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", input, err, want)
		}
	}
}

func TestAToolsResultHoldsAttachmentsOrPlainJSON(t *testing.T) {
	for _, input := range []string{
		`[{"role": "tool", "tool_call_id": "1", "content": [{"type": "text", "text": "Done"}, ` + inlineImage + `]}]`,
		`[{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1",
			"content": [{"type": "text", "text": "Done"}, ` + inlineImage + `]}]}]`,
	} {
		c := mustParseInput(t, input)
		m := c.Messages[0]
		if len(c.Messages) != 1 || m.Role != "tool" || layout(m) != "Done|<image/png>" || InputText(c.StoredInput()) != c.Input() {
			t.Errorf("%s gives %+v", input, c.Messages)
		}
	}
	beside := mustParseInput(t, media.UserMessage(`{"type": "tool_result", "tool_use_id": "1", "content": "Done"}`, inlineImage))
	if len(beside.Messages) != 2 || layout(beside.Messages[1]) != "<image/png>" {
		t.Errorf("an image beside a tool's result gives %+v", beside.Messages)
	}
	for _, listing := range []string{
		`[{"path":"main.go","type":"file"}]`, `[{"path":"a.pdf","size":7,"type":"file"}]`,
		`[{"path":"a.png","type":"file"},{"path":"src","type":"dir"}]`,
		`{"path":"main.go","type":"file"}`, `[{"file":"a.txt","type":"file"}]`, `[{"source":"wiki","type":"document"}]`,
	} {
		c := mustParseInput(t, `[{"role": "tool", "tool_call_id": "1", "content": `+listing+`}]`)
		if c.Attachments() != nil || c.Messages[0].Content != listing {
			t.Errorf("%s gives %+v", listing, c.Messages)
		}
	}
}

func TestNewCaseOpensNoFile(t *testing.T) {
	c := mustParseInput(t, media.UserMessage(`{"type": "file", "path": "attachment_test.go"}`))
	if _, err := c.Attachments()[0].Bytes(); err == nil || c.Attachments()[0].Available() {
		t.Errorf("the file was read: %v", err)
	}
}

func TestSetTextKeepsAttachmentsInPlace(t *testing.T) {
	const image = inlineImage
	for _, row := range []struct{ parts, text, want string }{
		{`"q", ` + image, "Say: q", "Say: q|<image/png>"},
		{image + `, "q"`, "Other", "<image/png>|Other"},
		{image + `, ""`, "Describe it", "<image/png>|Describe it"},
		{
			`"Old:", ` + image + `, "New:", ` + image,
			"Compare. Old:\nNew: Be brief.", "Compare. Old:|<image/png>|New: Be brief.|<image/png>",
		},
		{`"Old:", ` + image + `, "New:", ` + image, "Other", "<image/png>|<image/png>|Other"},
	} {
		c := mustParseInput(t, media.UserMessage(row.parts))
		m, before := c.Messages[0], layout(c.Messages[0])
		if m.SetText(row.text); layout(m) != row.want || m.Content != row.text || layout(c.Messages[0]) != before {
			t.Errorf("%q over %s gives %s and %q, want %s", row.text, before, layout(m), m.Content, row.want)
		}
	}
}

func TestACaseIsEncodedWithoutItsAttachmentBytes(t *testing.T) {
	c := mustParseInput(t, media.UserMessage(`"q"`, inlineImage))
	sent, err := json.Marshal(c)
	var back Case
	if err == nil {
		err = json.Unmarshal(sent, &back)
	}
	if err != nil || bytes.Contains(sent, []byte(media.Base64(picture)[:20])) ||
		back.Hash != c.Hash || layout(back.Messages[0]) != "q|<image/png>" {
		t.Fatalf("%s, %v", sent, err)
	}
	held := map[string]string{c.Attachments()[0].SHA256: picture}
	back.LoadAttachmentsFrom(t.Context(), func(_ context.Context, sha256 string) ([]byte, error) { return []byte(held[sha256]), nil })
	if data, err := back.Attachments()[0].Bytes(); err != nil || string(data) != picture {
		t.Errorf("got %d bytes, %v", len(data), err)
	}
}

func TestListsNameAttachmentsBeforeTheQuestion(t *testing.T) {
	c := mustParseInput(t, media.UserMessage(`"Total?"`, inlineImage, `{"type": "input_file", "filename": "c.pdf", "file_data": "PDF64"}`))
	if got := LastTurn(c.StoredInput()); got != "[image] [PDF c.pdf] Total?" {
		t.Errorf("got %q", got)
	}
	if !HasPlaceholder(c.Input()) || HasPlaceholder("See [image 1] and #deadbeef]") {
		t.Errorf("placeholders are not told from other text: %q", c.Input())
	}
}

func TestPagesAreCountedInCompressedStreams(t *testing.T) {
	var packed bytes.Buffer
	zipper := zlib.NewWriter(&packed)
	_, _ = zipper.Write([]byte("<</Type/Pages>>" + strings.Repeat("<</Type/Page/Parent 1 0 R>>", 50)))
	_ = zipper.Close()
	stream := "<</Type/ObjStm/Filter/FlateDecode>>stream\r\n" + packed.String() + "\nendstream\n"
	if got := countPages([]byte(media.PDF(2) + stream + stream + "<</Type/ObjStm>>stream\nencrypted")); got != 102 {
		t.Errorf("got %d pages, want 102", got)
	}
}
