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

// labelQueue holds a run's outputs or a comparison's pairs, to be labelled for one metric.
// Their order is random but fixed, so URLs can identify an item by its rank.
type labelQueue struct {
	labelledMetric
	// url is the queue's page, and Source links to its run or comparison.
	url         pageURL
	Source      link
	MetricLinks []link
	Choices     []labelChoice
	items       *index.Index
	// read returns the item at a position in items.
	read func(ctx context.Context, position int) (*labelTask, error)
}

// labelChoice is a label that can be given, with its keyboard shortcut.
type labelChoice struct{ Key, Value, Text string }

// labelTask is one item to label. Its exported fields, which the page shows, reveal neither the judge's score nor the model.
type labelTask struct {
	Inputs  inputsView
	Outputs []string
	// Timeline is nil unless the output has a trace.
	Timeline *timeline
	Rubric   string
	// Key identifies the label in the store, and Action is the URL that the form posts to.
	Key, Action string
	// row is the dataset row that is stored once the label is added to it.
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
	// Last is the label just given, with the judge's score. Undo links back to its item.
	Last      *storedLabel
	Undo      string
	Agreement *agreement
}

// rowsFrom returns at most limit rows of the queue, starting at a rank, and their positions in the index.
func (q *labelQueue) rowsFrom(ctx context.Context, rank, limit int) ([]listRow, []int, error) {
	query := index.Query{Groups: []string{labelGroup(q.Name)}, Order: index.Order{Key: randomKey}, Offset: rank, Limit: limit}
	positions, _, err := q.items.Find(ctx, query)
	if err != nil {
		return nil, nil, err
	}
	rows, err := index.Rows[listRow](ctx, q.items, positions...)
	return rows, positions, err
}

// nextTask returns the first task at or after a rank whose key is not in done, and its rank. The task is nil if there is none.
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

// handleLabelForm shows the item at the rank in the "at" parameter.
// Without that parameter, it shows the first unlabelled item at or after the rank in "from".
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

// handleSaveLabel stores a label and redirects to the next item.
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
			return nil, httpError{http.StatusConflict, "The run has changed since this output was shown, so the label was not stored."}
		case !slices.ContainsFunc(q.Choices, func(c labelChoice) bool { return c.Value == label }):
			return nil, httpError{http.StatusBadRequest, eval.Quote(label) + " is not a valid label for this metric."}
		}
		t.row["label"], t.row["judged"] = label, judgeScore{t.score.Value, t.score.Reason, q.Fingerprint}
		body, err := json.Marshal(t.row)
		if err == nil {
			err = s.Store.SaveLabel(r.Context(), store.Label{Suite: q.Suite, Metric: q.Name, Key: t.Key, Row: body})
		}
		return &page{redirect: q.url.with("from", strconv.Itoa(rank+1), "last", t.Key).String()}, err
	}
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
		sources[i].Labels = len(labels)
	}
	return &page{template: "label sources", data: sources, Title: "Labelling", Section: "label"}, nil
}
