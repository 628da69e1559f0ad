package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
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

// matchInputs returns the input that a match's two outputs answer. A comparison stores only a
// transcript of it, so attachments are read from one of the compared runs, if that is still in the store.
func (s *site) matchInputs(ctx context.Context, c storedComparison, m match) (inputsView, error) {
	if !eval.HasPlaceholder(m.Input) {
		return inputsView{Input: m.Input}, nil
	}
	for _, candidate := range c.Candidates {
		input, err := s.caseInput(ctx, candidate.RunID, m.CaseID)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil || eval.InputText(input) == m.Input {
			return newInputsView(input, nil, nil), err
		}
	}
	return inputsView{Input: m.Input}, nil
}

func (s *site) caseInput(ctx context.Context, runID, caseID string) (any, error) {
	run, err := s.openRun(ctx, runID)
	if err != nil {
		return nil, err
	}
	position, err := run.cases.Position(ctx, caseID)
	if err != nil {
		return nil, err
	}
	c, err := s.readCase(ctx, run.cases, position, nil, run.Run)
	if err != nil {
		return nil, err
	}
	return c.firstSample().Input, nil
}

// Embedder returns the content of an attachment to embed in an HTML file. If it returns nil, the file only names the attachment.
type Embedder func(a *eval.Attachment) ([]byte, error)

// embeddedAttachment is an attachment inside an HTML file. file.js inserts it when the reader opens a case that has it.
type embeddedAttachment struct {
	Type string `json:"type"`
	Data []byte `json:"data"`
}

// embedAttachments calls embed once for each attachment, starting with those of the worst cases.
func (f *fileCases) embedAttachments(embed Embedder) error {
	seen := map[string]bool{"": true} // An attachment given by URL has no hash, and is skipped.
	f.Attachments = map[string]embeddedAttachment{}
	for _, item := range worstFirst(f.Items) {
		for _, a := range item.attachments {
			if seen[a.SHA256] {
				continue
			}
			seen[a.SHA256] = true
			data, err := embed(a)
			if err != nil {
				return err
			}
			if mediaType, supported := eval.MediaType(data); supported {
				f.Attachments[a.SHA256] = embeddedAttachment{mediaType, data}
			}
		}
	}
	return nil
}

func worstFirst(items []fileCase) []fileCase {
	return slices.SortedStableFunc(slices.Values(items), func(a, b fileCase) int { return cmp.Compare(a.Keys[worstKey], b.Keys[worstKey]) })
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
