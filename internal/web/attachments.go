package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/store"
)

// serveAttachment serves an image or a PDF from the store, by its hash. No page reads a file by its path.
func (s *site) serveAttachment(w http.ResponseWriter, r *http.Request) {
	data, err := s.Store.Attachment(r.Context(), r.PathValue("sha256"))
	mediaType, supported := eval.MediaType(data)
	if err == nil && !supported {
		err = refusal{http.StatusNotFound, "What the store has under this hash is no image or PDF."}
	}
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	if mediaType == "application/pdf" {
		w.Header().Set("Content-Disposition", "attachment") // A PDF can hold scripts, so it does not open among the pages.
	}
	_, _ = w.Write(data) // A reader who has gone needs no answer.
}

// attachmentDetails says what is known of an attachment, such as "640 × 480" and "52 kB".
func attachmentDetails(a *eval.Attachment) (details []string) {
	if a.Width > 0 {
		details = append(details, fmt.Sprintf("%d × %d", a.Width, a.Height))
	}
	if a.Pages > 0 {
		details = append(details, report.Count(a.Pages, "page"))
	}
	if a.Size > 0 {
		details = append(details, report.Thousands((a.Size+999)/1000)+" kB")
	}
	return details
}

// matchInputs returns what a match's two outputs answer. A comparison keeps
// that as a transcript, so its attachments come from one of the runs, if the store has any.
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

// Embedder gives the content of an attachment for an HTML file to hold, or nil to have it only named.
type Embedder func(a *eval.Attachment) ([]byte, error)

// embeddedAttachment is an attachment in a file. The file's script puts it in its place when a case is opened.
type embeddedAttachment struct {
	Type string `json:"type"`
	Data []byte `json:"data"`
}

// embedAttachments asks for each attachment once, for those of the worst cases first.
func (f *fileCases) embedAttachments(embed Embedder) error {
	seen := map[string]bool{"": true} // One with a URL has no hash.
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

// attachments lists the question's images and PDFs.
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
