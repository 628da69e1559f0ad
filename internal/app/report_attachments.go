package app

import (
	"cmp"
	"context"
	"errors"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// maxEmbedded is how many bytes of attachments an HTML report holds, so that a browser still opens it.
const maxEmbedded = 64 << 20

// reportAttachments finds the content of the attachments that a run file names. It
// goes by their hashes and never by their paths, since a run file may come from anyone.
type reportAttachments struct {
	app       *App
	ctx       context.Context
	inDataset map[string]*eval.Attachment // by SHA-256
	// store is opened only for a run that has attachments. It stays nil if there is none.
	store *store.Store

	embedded           int // bytes
	missing, overLimit []string
}

// newReportAttachments takes a suite, or nil.
func (a *App) newReportAttachments(ctx context.Context, s *suite.Suite) *reportAttachments {
	r := &reportAttachments{app: a, ctx: ctx, inDataset: map[string]*eval.Attachment{}}
	if s == nil {
		return r
	}
	for _, c := range suiteCases(s) {
		for _, attachment := range c.Attachments() {
			r.inDataset[attachment.SHA256] = attachment
		}
	}
	return r
}

// embed is ReportContent.Attachment.
func (r *reportAttachments) embed(a *eval.Attachment) ([]byte, error) {
	if r.embedded+a.Size > maxEmbedded {
		r.overLimit = append(r.overLimit, a.Label())
		return nil, nil
	}
	data, err := r.content(a.SHA256)
	if errors.Is(err, store.ErrNotFound) {
		r.missing = append(r.missing, a.Label())
		return nil, nil
	}
	r.embedded += len(data)
	return data, err
}

func (r *reportAttachments) content(sha256 string) (_ []byte, err error) {
	if a := r.inDataset[sha256]; a != nil {
		return a.Bytes()
	}
	if r.store == nil {
		if r.store, err = store.OpenExisting(r.ctx, r.app.StoreLocation); r.store == nil {
			return nil, cmp.Or(err, store.ErrNotFound)
		}
	}
	return r.store.Attachment(r.ctx, sha256)
}

// close says what the report lacks.
func (r *reportAttachments) close() {
	if r.missing != nil {
		r.app.warn("the report only names %s that could not be found, the first being %s; "+
			"give the run's --store, or --config SUITE",
			eval.Count(len(r.missing), "attachment"), r.missing[0])
	}
	if r.overLimit != nil {
		r.app.warn("a report holds %d MiB of attachments, the worst cases' first, so it only names %s; assay serve shows them all",
			maxEmbedded>>20, eval.Count(len(r.overLimit), "attachment"))
	}
	if r.store != nil {
		_ = r.store.Close() // It was only read.
	}
}
