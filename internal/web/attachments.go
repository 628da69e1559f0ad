package web

import (
	"fmt"
	"html/template"
	"io"
	"net/http"

	"github.com/assay/assay/internal/eval"
)

// serveAttachment serves an image or a PDF from the store, by its hash. No page reads a file by its path.
func (s *site) serveAttachment(w http.ResponseWriter, r *http.Request) {
	data, err := s.Store.Attachment(r.Context(), r.PathValue("sha256"))
	mediaType, supported := eval.MediaType(data)
	if err == nil && !supported {
		err = httpError{http.StatusNotFound, "The attachment with this hash is not an image or a PDF."}
	}
	if err != nil {
		s.writeError(w, r, err)
		return
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	if mediaType == "application/pdf" {
		w.Header().Set("Content-Disposition", "attachment") // A PDF can hold scripts, so the browser must download it.
	}
	_, _ = w.Write(data) // This fails only if the client has disconnected.
}

// attachmentDetails describes an attachment for its caption, such as "640 × 480" and "52 kB".
func attachmentDetails(a *eval.Attachment) (details []string) {
	if a.Width > 0 {
		details = append(details, fmt.Sprintf("%d × %d", a.Width, a.Height))
	}
	if a.Pages > 0 {
		details = append(details, eval.Count(a.Pages, "page"))
	}
	if a.Size > 0 {
		details = append(details, eval.Thousands((a.Size+999)/1000)+" kB")
	}
	return details
}

// Embedder returns the content of an attachment to embed in an HTML file. If it returns nil, the file only names the attachment.
type Embedder func(a *eval.Attachment) ([]byte, error)

// embeddedAttachment is an attachment inside an HTML file. file.js inserts it when the reader opens a case that has it.
type embeddedAttachment struct {
	Type string `json:"type"`
	Data []byte `json:"data"`
}

// writeAttachments calls embed once for each attachment of the cases, in their order, and writes what it returns.
func writeAttachments(w io.Writer, cases []packedCase, embed Embedder) error {
	seen := map[string]bool{"": true} // An attachment given by URL has no hash, and is skipped.
	for _, c := range cases {
		for _, a := range c.attachments {
			if seen[a.SHA256] {
				continue
			}
			seen[a.SHA256] = true
			data, err := embed(a)
			if mediaType, supported := eval.MediaType(data); supported && err == nil {
				err = writeData(w, "attachment-"+template.HTMLEscapeString(a.SHA256), embeddedAttachment{mediaType, data})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// attachments lists the input's images and PDFs.
func (q inputsView) attachments() (all []*eval.Attachment) {
	for _, turn := range q.Turns {
		for _, part := range turn.Parts {
			if part.Attachment != nil {
				all = append(all, part.Attachment)
			}
		}
	}
	return all
}
