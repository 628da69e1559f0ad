package web

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/web/index"
)

// labelQueue is a run's outputs or a comparison's pairs, to be labelled for one value.
// They come in a random order that stays the same, so an item's rank is its address.
type labelQueue struct {
	labelledMetric
	// url is the pile's page, and Source leads to its run or comparison.
	url         place
	Source      link
	MetricLinks []link
	Choices     []labelChoice
	items       *index.Index
	// read returns the item at a position in items.
	read func(ctx context.Context, position int) (*labelTask, error)
}

// labelChoice is a label that can be given, and the key that gives it.
type labelChoice struct{ Key, Value, Text string }

// labelTask is one item to label. Nothing that it exports tells what the judge said, or which model wrote.
type labelTask struct {
	Inputs  inputsView
	Outputs []string
	Rubric  string
	// Key is the label's own in the store, and Action is where the form goes.
	Key, Action string
	// row is the dataset row that a label completes.
	row   map[string]any
	score eval.Score
}

// labelPage is the data of the page on which labels are given.
type labelPage struct {
	*labelQueue
	// Task is nil when the end is reached.
	Task        *labelTask
	Rank, Total int
	Skip, Start string
	// Last is the label just given, beside what the judge said. Undo leads back to it.
	Last      *storedLabel
	Undo      string
	Agreement *agreement
}

// rowsFrom returns the rows of the pile from a rank on, and their positions.
func (q *labelQueue) rowsFrom(ctx context.Context, rank, limit int) ([]listRow, []int, error) {
	query := index.Query{Groups: []string{labelGroup(q.Name)}, Order: index.Order{Key: randomKey}, Offset: rank, Limit: limit}
	positions, _, err := q.items.Find(ctx, query)
	if err != nil {
		return nil, nil, err
	}
	rows, err := index.Rows[listRow](ctx, q.items, positions...)
	return rows, positions, err
}

// nextTask returns the first task from a rank on that is not done, with its rank. It is nil if there is none.
func (q *labelQueue) nextTask(ctx context.Context, rank int, done map[string]*storedLabel) (*labelTask, int, error) {
	for limit := 1; ; limit = min(2*limit, 256) {
		rows, positions, err := q.rowsFrom(ctx, rank, limit)
		if err != nil || len(rows) == 0 {
			return nil, rank, err
		}
		i := slices.IndexFunc(rows, func(r listRow) bool { return done[r.LabelKey] == nil })
		if i < 0 {
			rank += len(rows)
			continue
		}
		t, err := q.read(ctx, positions[i])
		if err != nil {
			return nil, 0, err
		}
		t.Key, t.Action = rows[i].LabelKey, q.url.with("at", strconv.Itoa(rank+i)).String()
		return t, rank + i, nil
	}
}

// handleLabelForm shows the item at the rank at, or else the first with no label from the rank from on.
func (s *site) handleLabelForm(open func(*http.Request) (*labelQueue, error)) pageHandler {
	return func(r *http.Request) (*page, error) {
		ctx, at := r.Context(), requestURL(r)
		q, err := open(r)
		if err != nil {
			return nil, err
		}
		labels, err := s.loadLabels(ctx, q.labelledMetric)
		if err != nil {
			return nil, err
		}
		l := &labelPage{labelQueue: q, Total: q.items.Groups[labelGroup(q.Name)], Start: q.url.String()}
		if l.Agreement, err = q.agreement(labels); err != nil {
			return nil, err
		}
		start, done := at.intParam("from"), labels
		if at.query.Has("at") {
			start, done = at.intParam("at"), nil
		}
		if l.Task, l.Rank, err = q.nextTask(ctx, start, done); err != nil {
			return nil, err
		}
		l.Rank++
		l.Skip = q.url.with("from", strconv.Itoa(l.Rank)).String()
		if l.Last = done[at.query.Get("last")]; l.Last != nil {
			l.Undo = q.url.with("at", strconv.Itoa(max(0, start-1))).String()
		}
		return &page{template: "label", data: l, Title: "Labelling " + q.Name, Section: "label"}, nil
	}
}

// handleSaveLabel stores a label, and leads on to the next item.
func (s *site) handleSaveLabel(open func(*http.Request) (*labelQueue, error)) pageHandler {
	return func(r *http.Request) (*page, error) {
		q, err := open(r)
		if err != nil {
			return nil, err
		}
		t, rank, err := q.nextTask(r.Context(), requestURL(r).intParam("at"), nil)
		label := r.PostForm.Get("label")
		switch {
		case err != nil:
			return nil, err
		case t == nil || t.Key != r.PostForm.Get("key"):
			return nil, refusal{http.StatusConflict, "The run has changed since this output was shown, so the label was not stored."}
		case !slices.ContainsFunc(q.Choices, func(c labelChoice) bool { return c.Value == label }):
			return nil, refusal{http.StatusBadRequest, eval.Quote(label) + " is not one of the labels on offer."}
		}
		t.row["label"], t.row["judged"] = label, judgeScore{t.score.Value, t.score.Reason, q.Fingerprint}
		body, err := json.Marshal(t.row)
		if err == nil {
			err = s.Store.SaveLabel(r.Context(), store.Label{Suite: q.Suite, Metric: q.Name, Key: t.Key, Row: body})
		}
		return &page{redirect: q.url.with("from", strconv.Itoa(rank+1), "last", t.Key).String()}, err
	}
}

// labelSource is something that can be labelled.
type labelSource struct {
	Suite, Name, Judge, Href string
	Trust                    eval.Trust
	Labels                   int
}

// handleLabelSources offers the values of each suite's newest complete run, and the pairs of its newest comparison.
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
		sources[i].Labels = len(labels)
	}
	return &page{template: "label sources", data: sources, Title: "Labelling", Section: "label"}, nil
}
