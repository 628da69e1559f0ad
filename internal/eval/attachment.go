package eval

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/lazy"
)

// The most bytes that one attachment may have, and all those of a case together.
const (
	MaxAttachmentSize      = 20 << 20
	MaxCaseAttachmentsSize = 50 << 20
)

const pdfType = "application/pdf"

// Part is a piece of a message's content: a text, or else an attachment.
type Part struct {
	Text       string
	Attachment *Attachment
}

// Attachment is an image or a PDF in a message. One that comes from a dataset loads its bytes only
// when they are needed, so that many cases take little memory.
type Attachment struct {
	// MediaType is image/png, image/jpeg, image/gif, image/webp or application/pdf. It may be "" for a URL.
	MediaType string
	// Name is the file's name, if it has one.
	Name string
	// URL is set for an attachment that the provider is to fetch. assay has none of its bytes.
	URL string
	// Detail is OpenAI's setting for how closely the model looks at an image.
	Detail string
	// Path is the file as the dataset names it, and File is its absolute path if it was found on this machine.
	Path, File string
	AttachmentInfo
	// Data is the content, if that is in memory. Otherwise Load fetches it.
	Data []byte
	Load func() ([]byte, error)
}

// IsPDF tells a document from an image.
func (a *Attachment) IsPDF() bool { return a.MediaType == pdfType }

// Available reports whether the attachment can be sent. A run file names its attachments, and does not hold them.
func (a *Attachment) Available() bool { return a.URL != "" || a.Data != nil || a.Load != nil }

// Bytes returns the content of an attachment that has no URL. It fails if the content no longer matches SHA256.
func (a *Attachment) Bytes() ([]byte, error) {
	if a.Data != nil {
		return a.Data, nil
	}
	if a.Load == nil {
		return nil, fmt.Errorf("the content of %s is not available", a.Label())
	}
	data, err := a.Load()
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", a.Label(), err)
	}
	if sha256Hex(data) != a.SHA256 {
		return nil, fmt.Errorf("%s changed while it was in use", cmp.Or(a.File, a.Label()))
	}
	return data, nil
}

// Digest identifies the content: it is the SHA-256 of the bytes, or, if they are unknown, of the URL and path.
func (a *Attachment) Digest() string {
	switch {
	case a.SHA256 != "":
		return a.SHA256
	case a.Data != nil:
		return sha256Hex(a.Data)
	}
	return sha256Hex([]byte(a.URL + "\x00" + a.Path))
}

// Identity covers everything about an attachment that a model is sent; an image's name is not sent.
// Case hashes and cache keys include it, so it must never change.
func (a *Attachment) Identity() []string {
	if a.IsPDF() {
		return []string{a.Digest(), a.Detail, a.Name}
	}
	return []string{a.Digest(), a.Detail}
}

// Label names the attachment in words, such as "the image receipt.png".
func (a *Attachment) Label() string { return strings.TrimSpace("the " + a.Kind() + " " + a.Name) }

// Kind is "image" or "PDF".
func (a *Attachment) Kind() string {
	if a.IsPDF() {
		return "PDF"
	}
	return "image"
}

// Placeholder stands for the attachment in a transcript, as in "[image receipt.png #3fa9c1d2]".
// The digits tell one version of a file from another.
func (a *Attachment) Placeholder() string {
	name := strings.NewReplacer("[", "(", "]", ")").Replace(a.Name)
	return "[" + strings.Join(strings.Fields(a.Kind()+" "+name), " ") + " #" + a.Digest()[:8] + "]"
}

var placeholderPattern = lazy.Regexp(`\[(image|PDF) ([^\]\n]* )?#[0-9a-f]{8}\]`)

// HasPlaceholder reports whether a text is the transcript of a conversation with attachments.
func HasPlaceholder(text string) bool { return placeholderPattern().MatchString(text) }

// partType is the attachment's type as a dataset writes it.
func (a *Attachment) partType() string {
	if a.IsPDF() {
		return "file"
	}
	return "image"
}

// storedPart returns the message part that a run stores in the attachment's place.
func (a *Attachment) storedPart() any {
	part := nonEmptyObject("type", a.partType(), "name", a.Name, "path", a.Path, "url", a.URL, "detail", a.Detail, "sha256", a.SHA256)
	if a.SHA256 != "" {
		part["media_type"] = a.MediaType
	}
	for key, value := range map[string]int{"size": a.Size, "width": a.Width, "height": a.Height, "pages": a.Pages} {
		if value > 0 {
			part[key] = json.Number(strconv.Itoa(value))
		}
	}
	return part
}

// chatPart returns the attachment in the format of OpenAI's chat completions. Its content must be in Data.
func (a *Attachment) chatPart() any {
	url := a.URL
	if url == "" {
		url = "data:" + a.MediaType + ";base64," + base64.StdEncoding.EncodeToString(a.Data)
	}
	switch {
	case !a.IsPDF():
		return map[string]any{"type": "image_url", "image_url": nonEmptyObject("url", url, "detail", a.Detail)}
	case a.URL != "":
		return map[string]any{"type": "file", "file": nonEmptyObject("filename", a.Name, "file_url", url)}
	}
	return map[string]any{"type": "file", "file": nonEmptyObject("filename", cmp.Or(a.Name, "document.pdf"), "file_data", url)}
}

// nonEmptyObject makes a JSON object from alternating keys and values, and leaves out the empty values.
func nonEmptyObject(pairs ...string) map[string]any {
	object := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			object[pairs[i]] = pairs[i+1]
		}
	}
	return object
}
