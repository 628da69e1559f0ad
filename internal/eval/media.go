package eval

import (
	"bytes"
	"compress/zlib"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"image"
	_ "image/gif" // each registers its header with image.DecodeConfig
	_ "image/jpeg"
	_ "image/png"
	"io"
	"net/http"
	"strings"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
)

// AttachmentInfo holds the hash and the dimensions of an attachment's content. Width, Height and Pages are 0 where they are unknown.
type AttachmentInfo struct {
	SHA256                     string
	Size, Width, Height, Pages int
}

// MediaType returns the type of an attachment's bytes, and whether it is one that models take.
func MediaType(data []byte) (mediaType string, supported bool) {
	mediaType, _, _ = strings.Cut(http.DetectContentType(data), ";")
	switch mediaType {
	case "image/png", "image/jpeg", "image/gif", "image/webp", pdfType:
		return mediaType, true
	}
	return mediaType, false
}

// CheckAttachmentSize refuses an empty or oversized attachment. The error is a problem.Problem whose
// Cause, such as "is empty", is meant to follow the attachment's name.
func CheckAttachmentSize(size int64) error {
	switch {
	case size == 0:
		return problem.New("is empty", "save the file again")
	case size > MaxAttachmentSize:
		return problem.New(fmt.Sprintf("is larger than %d MiB, the limit for an attachment: it has %d bytes", MaxAttachmentSize>>20, size),
			"scale the image down, or split the PDF")
	}
	return nil
}

// Measure sets an attachment's MediaType and AttachmentInfo from its content, which it does not keep.
// Its error is like CheckAttachmentSize's.
func (a *Attachment) Measure(data []byte) error {
	if err := CheckAttachmentSize(int64(len(data))); err != nil {
		return err
	}
	mediaType, supported := MediaType(data)
	switch {
	case bytes.HasPrefix(data, []byte("version https://git-lfs.")):
		return problem.New("is a Git LFS pointer, not the file itself", "run git lfs pull")
	case !supported:
		return problem.New("is not a PNG, JPEG, GIF, WebP or PDF file: its content is "+mediaType,
			"convert it to one of those, or put its text in a text part")
	}
	a.MediaType, a.AttachmentInfo = mediaType, AttachmentInfo{SHA256: sha256Hex(data), Size: len(data)}
	if a.IsPDF() {
		a.Pages = countPages(data)
	} else if header, _, err := image.DecodeConfig(bytes.NewReader(data)); err == nil {
		a.Width, a.Height = header.Width, header.Height
	}
	return nil
}

func sha256Hex(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

var pageObjectPattern = lazy.Regexp(`/Type\s*/Page\b`)

// countPages counts a PDF's page objects, also those in compressed object streams. It is for
// estimates: a page that was edited may count twice, and an encrypted file may give 0.
func countPages(pdf []byte) int {
	pages := len(pageObjectPattern().FindAllIndex(pdf, -1))
	for room := int64(MaxAttachmentSize); room > 0; {
		_, rest, _ := bytes.Cut(pdf, []byte("/ObjStm"))
		_, rest, found := bytes.Cut(rest, []byte("stream"))
		if !found {
			break
		}
		pdf = bytes.TrimLeft(rest, "\r\n")
		if stream, err := zlib.NewReader(bytes.NewReader(pdf)); err == nil {
			objects, _ := io.ReadAll(io.LimitReader(stream, room)) // What was read before an error still counts.
			pages, room = pages+len(pageObjectPattern().FindAllIndex(objects, -1)), room-int64(len(objects))
		}
	}
	return pages
}
