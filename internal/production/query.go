package production

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/yamltree"
)

// MaxPageSize is the most samples in one response.
const MaxPageSize = 1000

const defaultPageSize = 100

// SamplePage is the response of /v1/samples.
type SamplePage struct {
	Samples []Sample `json:"samples"`
	// Next is the value of the parameter "after" that gets the next page, or nil on the last page.
	Next *string `json:"next"`
	// Metric is the value that the worst samples are ranked by.
	Metric string `json:"metric,omitempty"`
	// HasSystemPrompt says that the suite has a system_prompt, so a case made of a sample needs no system turn.
	HasSystemPrompt bool `json:"has_system_prompt,omitzero"`
}

func (s *Server) handleSamples(w http.ResponseWriter, r *http.Request) {
	page, err := s.samplePage(r.Context(), r.URL.Query())
	if err != nil {
		WriteError(w, statusFor(w, err), err.Error())
		return
	}
	writeJSON(w, http.StatusOK, page)
}

func (s *Server) samplePage(ctx context.Context, query url.Values) (page SamplePage, err error) {
	q, err := parseSampleQuery(query)
	if err != nil {
		return page, badRequest(err)
	}
	if s.suite != nil {
		q.suite = cmp.Or(q.suite, s.suite.Name)
	}
	st := s.Env.Store
	m, err := st.Monitor(ctx, q.suite)
	switch {
	case errors.Is(err, store.ErrNotFound) && q.suite == "":
		return SamplePage{Samples: []Sample{}}, nil
	case errors.Is(err, store.ErrNotFound):
		return page, httpError{http.StatusNotFound, "no suite " + eval.Quote(q.suite) + " is monitored"}
	case err != nil:
		return page, err
	}
	if page, err = findSamples(ctx, st, m, q); err == nil {
		page.HasSystemPrompt, err = hasSystemPrompt(ctx, st, m.Suite)
	}
	return page, err
}

// hasSystemPrompt reads the suite from the store, since another server may have registered it.
func hasSystemPrompt(ctx context.Context, st *store.Store, name string) (bool, error) {
	bundle, err := readBundle(ctx, st, name)
	if err != nil {
		return false, err
	}
	root, err := yamltree.Parse(bundle.Path, []byte(bundle.Text))
	return err == nil && root.Get("system_prompt") != nil && root.Get("system_prompt").Value() != nil, err
}

func findSamples(ctx context.Context, st *store.Store, m store.Monitor, q sampleQuery) (page SamplePage, err error) {
	switch {
	case q.requestID != "":
		e, err := st.Event(ctx, m.Suite, q.requestID)
		if errors.Is(err, store.ErrNotFound) {
			message := "no request " + eval.Quote(q.requestID) + " is stored: it was not sampled, or has expired"
			return page, httpError{http.StatusNotFound, message}
		}
		page.Samples, err = DecodeSamples([]store.Event{e}, err)
		return page, err
	case q.order == "worst":
		return worstSamples(ctx, st, m, q)
	case q.order == "random":
		page.Samples, err = DecodeSamples(st.RandomEvents(ctx, m.Suite, q.since, q.limit))
		return page, err
	}
	if page.Samples, err = DecodeSamples(st.ScoredEvents(ctx, m.Suite, q.after, q.limit+1)); len(page.Samples) > q.limit {
		page.Samples, page.Next = page.Samples[:q.limit], new(strconv.FormatInt(page.Samples[q.limit-1].Cursor, 10))
	}
	return page, err
}

// worstSamples ranks by the value that the query names, or else by the first main value that has scores, preferring a judge's.
func worstSamples(ctx context.Context, st *store.Store, m store.Monitor, q sampleQuery) (page SamplePage, err error) {
	var judged, plain []eval.Definition
	var names []string
	for _, d := range m.Definitions {
		names = append(names, d.Name)
		switch chosen := d.Name == q.metric || q.metric == "" && d.Main; {
		case chosen && d.Judge != "":
			judged = append(judged, d)
		case chosen:
			plain = append(plain, d)
		}
	}
	if judged == nil && plain == nil {
		return page, badRequest(fmt.Errorf("the suite has no value %s: %s", eval.Quote(q.metric), eval.Suggest(q.metric, names)))
	}
	for _, d := range slices.Concat(judged, plain) {
		filter := store.ScoreFilter{Suite: m.Suite, Metric: d.Name, Since: q.since}
		if page.Samples, err = DecodeSamples(st.WorstEvents(ctx, filter, d.LowerIsBetter, q.limit)); err != nil || len(page.Samples) > 0 {
			page.Metric = d.Name
			break
		}
	}
	return page, err
}

type sampleQuery struct {
	suite, requestID, order, metric string
	limit                           int
	after                           int64
	since                           time.Time
}

func parseSampleQuery(values url.Values) (q sampleQuery, err error) {
	q.suite, q.requestID = values.Get("suite"), values.Get("request_id")
	q.order, q.metric = values.Get("order"), values.Get("metric")
	if !utf8.ValidString(q.requestID) || strings.Contains(q.requestID, "\x00") {
		return q, errors.New("request_id must be UTF-8 text")
	}
	if q.limit, err = strconv.Atoi(cmp.Or(values.Get("limit"), strconv.Itoa(defaultPageSize))); err != nil || q.limit < 1 {
		return q, errors.New("limit must be a whole number from 1 up")
	}
	q.limit = min(q.limit, MaxPageSize)
	if q.after, err = strconv.ParseInt(cmp.Or(values.Get("after"), "0"), 10, 64); err != nil {
		return q, errors.New(`after must be the "next" of an earlier page, or the "cursor" of a sample`)
	}
	if !slices.Contains([]string{"", "worst", "random"}, q.order) {
		return q, errors.New("order must be worst or random")
	}
	if values.Get("since") == "" {
		return q, nil
	}
	var age eval.Duration
	err = age.UnmarshalText([]byte(values.Get("since")))
	q.since = time.Now().Add(-time.Duration(age))
	return q, err
}
