// Package web serves the store's runs, comparisons and production samples as web pages,
// and writes one run as a single HTML file. Pages are rendered on the server and work
// without JavaScript, which adds keyboard shortcuts and live updates. Long lists are read through
// package index, so a page takes no longer to serve for a large run than for a small one.
package web

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/web/index"
)

// Options configures the pages. Only Store is required.
type Options struct {
	Store *store.Store
	// Suite is the suite that the server was started with. Samples can be added only to its dataset.
	Suite *suite.Suite
	// Token is required for every page. If it is empty, only requests for a loopback host are answered.
	Token string
	Log   *slog.Logger
}

type site struct {
	Options
	indexes  *index.Cache
	golden   goldenInputs
	reserved reservations
}

// New returns the handler of all the pages.
func New(o Options) http.Handler {
	o.Log = cmp.Or(o.Log, slog.Default())
	s := &site{Options: o, indexes: &index.Cache{Store: o.Store}}
	mux := http.NewServeMux()
	for pattern, view := range map[string]pageHandler{
		"GET /{$}":                            s.handleHistory,
		"GET /runs/{run}":                     s.handleRun,
		"GET /runs/{run}/case":                s.handleRunCase,
		"GET /diff":                           s.handleDiff,
		"GET /diff/case":                      s.handleDiffCase,
		"GET /comparisons":                    s.handleComparisons,
		"GET /comparisons/{comparison}":       s.handleComparison,
		"GET /comparisons/{comparison}/match": s.handleMatch,
		"GET /production":                     s.handleProduction,
		"GET /production/sample":              s.handleSample,
		"POST /production/sample":             s.handleSample,
		"GET /label":                          s.handleLabelSources,
		"POST /labeller":                      s.handleLabeller,
		"/": func(*http.Request) (*page, error) {
			return nil, httpError{http.StatusNotFound, "There is no page at this address."}
		},
	} {
		mux.Handle(pattern, s.toHandler(view))
	}
	for path, open := range map[string]queueOpener{"/runs/{run}/label": s.outputQueue, "/comparisons/{comparison}/label": s.pairQueue} {
		mux.Handle("GET "+path, s.toHandler(open.then(s.handleLabelForm)))
		mux.Handle("POST "+path, s.toHandler(open.then(s.handleSaveLabel)))
		mux.Handle("GET "+path+"/mine", s.toHandler(open.then(s.handleOwnLabels)))
		mux.Handle("POST "+path+"/mine", s.toHandler(open.then(s.handleEditLabel)))
	}
	mux.HandleFunc("GET /attachments/{sha256}", s.serveAttachment)
	return s.guard(mux)
}

// pageHandler answers a request with a page.
type pageHandler func(*http.Request) (*page, error)

// httpError is an error caused by the request, with the HTTP status to answer with.
type httpError struct {
	status int
	reason string
}

func (r httpError) Error() string { return r.reason }

func (s *site) toHandler(v pageHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p, err := v(r)
		if err == nil && p.cookie != nil {
			http.SetCookie(w, p.cookie)
		}
		switch {
		case errors.Is(err, errNotIndexed):
			s.write(w, &page{template: "indexing", Title: "Indexing", Served: true, SignedIn: s.Token != "", Update: waitingURL(r)})
		case err != nil:
			s.writeError(w, r, err)
		case p.redirect != "":
			http.Redirect(w, r, p.redirect, http.StatusSeeOther)
		default:
			p.Served, p.SignedIn = true, s.Token != ""
			s.write(w, p)
		}
	}
}

func (s *site) writeError(w http.ResponseWriter, r *http.Request, err error) {
	failure, ok := errors.AsType[httpError](err)
	switch {
	case ok:
	case errors.Is(err, store.ErrNotFound):
		what := strings.TrimSuffix(err.Error(), ": "+store.ErrNotFound.Error())
		failure = httpError{http.StatusNotFound, "Not in this store: " + what + ". It may be in another store, or have been pruned."}
	case r.Context().Err() != nil:
		return
	default:
		s.Log.Error("cannot show a page", "path", r.URL.Path, "cause", err)
		failure = httpError{http.StatusInternalServerError, err.Error()}
	}
	title := http.StatusText(failure.status)
	s.write(w, &page{template: "error", status: failure.status, Title: title, Served: true, data: []string{title, failure.reason}})
}

func (s *site) write(w http.ResponseWriter, p *page) {
	body, err := p.render()
	if err != nil {
		s.Log.Error("cannot render a page", "cause", err)
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.status, http.StatusOK))
	_, _ = w.Write(body) // This fails only if the client has disconnected.
}
