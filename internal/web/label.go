package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
)

const (
	labellerCookie = "assay_labeller"
	maxNameLength  = 60
)

// labellerOf returns the name that the request's browser gave, or "".
func labellerOf(r *http.Request) string { return cleanName(cookieValue(r, labellerCookie)) }

// cleanName returns "" for a name that cannot be used. Letter case and spacing do not tell two people apart.
func cleanName(name string) string {
	name = strings.ToLower(strings.Join(strings.Fields(norm.NFC.String(name)), " "))
	if !utf8.ValidString(name) || utf8.RuneCountInString(name) > maxNameLength || strings.ContainsFunc(name, unicode.IsControl) {
		return ""
	}
	return name
}

// handleLabeller remembers a labeller's name, or forgets it if none is given.
func (s *site) handleLabeller(r *http.Request) (*page, error) {
	const year = 365 * 24 * time.Hour
	cookie := newCookie(r, labellerCookie, cleanName(r.PostForm.Get("name")), year)
	return &page{redirect: localPath(r.PostForm.Get("next")), cookie: cookie}, nil
}

// labelPage is the data of the page on which labels are given.
type labelPage struct {
	*labelQueue
	// Task is nil when nothing is left.
	Task *labelTask
	// Labelled counts the outputs with a label, by anyone, and Own this labeller's labels.
	Labelled, Own, Total int
	Skip, Start, Mine    string
	// Last is the label just given, with the judge's score. Undo links back to its item.
	Last      *storedLabel
	Undo      string
	Agreement *agreement
}

// handleLabelForm shows the item whose key is in the "item" parameter, or else the labeller's next one from the step in "from".
func (s *site) handleLabelForm(r *http.Request, q *labelQueue) (_ *page, err error) {
	ctx, at := r.Context(), requestURL(r)
	l := &labelPage{labelQueue: q, Total: q.size(), Start: q.url.String(), Mine: q.url.child("mine").String()}
	response := &page{template: "label", data: l, Title: "Labelling " + q.Name, Section: "label"}
	if q.Labeller == "" {
		response.template = "labeller"
		return response, nil
	}
	if l.Agreement, err = q.agreement(q.labels); err != nil {
		return nil, err
	}
	l.Labelled, l.Own = len(q.current), len(q.ownLabels())
	step := at.intParam("from")
	if key := at.query.Get("item"); key != "" {
		l.Task, err = q.task(ctx, key)
	} else {
		l.Task, step, err = q.nextTask(ctx, step, !at.query.Has("skipped"))
	}
	if l.Task != nil {
		l.Task.Action = q.url.with("from", strconv.Itoa(step)).String()
		l.Skip = q.url.with("from", strconv.Itoa(step+1), "skipped", "1").String()
	}
	if l.Last = q.label(at.query.Get("last"), q.Labeller); l.Last != nil {
		l.Undo = q.url.with("item", l.Last.Key, "from", at.query.Get("from")).String()
	}
	return response, err
}

// handleSaveLabel stores a label and redirects to the next item.
func (s *site) handleSaveLabel(r *http.Request, q *labelQueue) (*page, error) {
	t, err := q.task(r.Context(), r.PostForm.Get("key"))
	if errors.Is(err, store.ErrNotFound) {
		err = httpError{http.StatusConflict, "The run has changed since this output was shown, so the label was not stored."}
	}
	if err != nil {
		return nil, err
	}
	t.row["judged"] = judgeScore{t.score.Value, t.score.Reason, q.Fingerprint}
	next := q.url.with("from", r.URL.Query().Get("from"), "last", t.Key)
	return &page{redirect: next.String()}, s.saveLabel(r, q, store.Label{Key: t.Key, Labeller: q.Labeller}, t.row)
}

// saveLabel stores a row under l's key and labeller, with the label that the request's form gives.
func (s *site) saveLabel(r *http.Request, q *labelQueue, l store.Label, row map[string]any) (err error) {
	label := r.PostForm.Get("label")
	if !slices.ContainsFunc(q.Choices, func(c labelChoice) bool { return c.Value == label }) {
		return httpError{http.StatusBadRequest, eval.Quote(label) + " is not a valid label for this metric."}
	}
	l.Suite, l.Metric, row["label"] = q.Suite, q.Name, label
	if l.Row, err = json.Marshal(row); err != nil {
		return err
	}
	return s.Store.SaveLabel(r.Context(), l)
}

// ownLabelsPage is the data of the page that lists a labeller's labels, the newest first.
type ownLabelsPage struct {
	*labelQueue
	Labels               []*storedLabel
	Total                int
	Back, Previous, Next string
}

func (s *site) handleOwnLabels(r *http.Request, q *labelQueue) (*page, error) {
	at, editable := requestURL(r), slices.DeleteFunc(slices.Clone(q.labels), func(l *storedLabel) bool { return !q.mayEdit(l) })
	slices.Reverse(editable)
	number := max(1, at.intParam("page"))
	p := &ownLabelsPage{labelQueue: q, Total: len(editable), Back: q.url.String()}
	p.Labels = editable[min(len(editable), (number-1)*pageSize):min(len(editable), number*pageSize)]
	p.Previous, p.Next = pageLinks(at, number, number*pageSize < len(editable), "")
	return &page{template: "own labels", data: p, Title: "Your labels for " + q.Name, Section: "label"}, nil
}

// handleEditLabel changes or deletes a label that is the labeller's own, or that has no name.
func (s *site) handleEditLabel(r *http.Request, q *labelQueue) (*page, error) {
	l := q.label(r.PostForm.Get("key"), r.PostForm.Get("labeller"))
	if l == nil || !q.mayEdit(l) {
		return nil, httpError{http.StatusNotFound, "You have no such label."}
	}
	back := &page{redirect: requestURL(r).String() + "#label-" + l.Key}
	if r.PostForm.Has("delete") {
		return back, s.Store.DeleteLabel(r.Context(), l.Label)
	}
	return back, s.saveLabel(r, q, store.Label{Key: l.Key, Labeller: l.Labeller}, l.row)
}

// labelSource is a metric of a run, or a comparison, that can be labelled.
type labelSource struct {
	Suite, Name, Judge, Href string
	Trust                    eval.Trust
	Labels                   int
}

// handleLabelSources lists, for each suite, the metrics of its newest complete run and the pairs of its newest comparison.
func (s *site) handleLabelSources(r *http.Request) (*page, error) {
	ctx := r.Context()
	suites, err := s.Store.Suites(ctx)
	if err != nil {
		return nil, err
	}
	var sources []labelSource
	for _, name := range suites {
		runs, err := s.Store.Runs(ctx, store.RunFilter{Suite: name, Limit: 20})
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(runs, func(run *eval.Run) bool { return isComplete(run) && len(metricsToLabel(run)) > 0 }); i >= 0 {
			for _, d := range metricsToLabel(runs[i]) {
				href := runURL(runs[i].ID).child("label").with("metric", d.Name).String()
				sources = append(sources, labelSource{name, d.Name, d.Judge, href, d.Trust, 0})
			}
		}
	}
	comparisons, err := s.newestComparisons(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range comparisons {
		listed := slices.ContainsFunc(sources, func(o labelSource) bool { return o.Suite == c.Suite && o.Name == eval.WinRate })
		if !listed && c.matches.Groups[labelGroup(eval.WinRate)] > 0 {
			sources = append(sources, labelSource{c.Suite, eval.WinRate, c.Judge, comparisonURL(c.ID).child("label").String(), c.Trust, 0})
		}
	}
	slices.SortStableFunc(sources, func(a, b labelSource) int { return min(1, len(b.Judge)) - min(1, len(a.Judge)) }) // judges first
	for i, o := range sources {
		labels, err := s.Store.Labels(ctx, o.Suite, o.Name)
		if err != nil {
			return nil, err
		}
		sources[i].Labels = len(store.NewestLabels(labels))
	}
	return &page{template: "label sources", data: sources, Title: "Labelling", Section: "label"}, nil
}
