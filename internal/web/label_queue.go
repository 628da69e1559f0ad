package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/web/index"
)

const (
	// secondOpinionEvery is how often a labeller gets an output that one other person has labelled.
	secondOpinionEvery = 10
	// orderBlock is how many items of the queue's random order are shuffled again for each labeller.
	orderBlock = 512
)

// labelQueue holds a run's outputs or a comparison's pairs, to be labelled for one metric by one labeller.
type labelQueue struct {
	labelledMetric
	Labeller string
	// url is the queue's page, and Source links to its run or comparison.
	url         pageURL
	Source      link
	MetricLinks []link
	Choices     []labelChoice
	items       *index.Index
	reserved    *reservations
	// read returns the item at a position in items.
	read func(ctx context.Context, position int) (*labelTask, error)

	// labels are everyone's, oldest first. current has, by key, those that were given under the metric's present rubric and judge.
	labels  []*storedLabel
	current map[string][]*storedLabel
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
	// Unseen, if set, says what the judge saw and the page cannot show.
	Unseen string
	// Key identifies the output in the store, and Action is the URL that the form posts to.
	Key, Action string
	// row is the dataset row that is stored once the label is added to it.
	row   map[string]any
	score eval.Score
}

// queueOpener opens the queue that a request names.
type queueOpener func(*http.Request) (*labelQueue, error)

func (open queueOpener) then(handle func(*http.Request, *labelQueue) (*page, error)) pageHandler {
	return func(r *http.Request) (*page, error) {
		q, err := open(r)
		if err != nil {
			return nil, err
		}
		return handle(r, q)
	}
}

// loadLabels gives the queue its labeller and the labels so far.
func (s *site) loadLabels(r *http.Request, q *labelQueue) error {
	stored, err := s.Store.Labels(r.Context(), q.Suite, q.Name)
	q.Labeller, q.current, q.reserved = labellerOf(r), map[string][]*storedLabel{}, &s.reserved
	for _, one := range stored {
		l, err := decodeLabel(one)
		if err != nil {
			return err
		}
		if q.labels = append(q.labels, l); l.Judged.Fingerprint == q.Fingerprint {
			q.current[l.Key] = append(q.current[l.Key], l)
		}
	}
	return err
}

func labelAlias(key string) string { return "\x00label " + key }

func (q *labelQueue) size() int { return q.items.Groups[labelGroup(q.Name)] }

// label returns a labeller's label of an output, or nil.
func (q *labelQueue) label(key, labeller string) *storedLabel {
	if i := slices.IndexFunc(q.labels, func(l *storedLabel) bool { return l.Key == key && l.Labeller == labeller }); i >= 0 {
		return q.labels[i]
	}
	return nil
}

func (q *labelQueue) mayEdit(l *storedLabel) bool {
	return l.Labeller == q.Labeller || l.Labeller == ""
}

// ownLabels returns the labeller's current labels.
func (q *labelQueue) ownLabels() []*storedLabel {
	return slices.DeleteFunc(slices.Clone(q.labels), func(l *storedLabel) bool {
		return l.Labeller != q.Labeller || l.Judged.Fingerprint != q.Fingerprint
	})
}

// task returns the item with a key, or store.ErrNotFound.
func (q *labelQueue) task(ctx context.Context, key string) (*labelTask, error) {
	position, err := q.items.Position(ctx, labelAlias(key))
	if err != nil {
		return nil, err
	}
	t, err := q.read(ctx, position)
	if err == nil {
		t.Key = key
	}
	return t, err
}

// nextTask returns the first item at or after a step of the labeller's own order that nobody has labelled or reserved, and its step.
// Now and then, if it may, it returns one for a second opinion instead. The task is nil if nothing is left.
//
// Each labeller has an order of their own, so that two seldom meet even on different servers, which share no reservations.
func (q *labelQueue) nextTask(ctx context.Context, step int, mayBeSecond bool) (*labelTask, int, error) {
	if mayBeSecond && len(q.ownLabels())%secondOpinionEvery == secondOpinionEvery-1 {
		if t, err := q.secondOpinion(ctx); t != nil || err != nil {
			return t, step, err
		}
	}
	for step < q.size() {
		query := index.Query{Groups: []string{labelGroup(q.Name)}, Order: index.Order{Key: randomKey}, Limit: orderBlock}
		query.Offset = step - step%orderBlock
		block, _, err := q.items.Find(ctx, query)
		if err != nil || step%orderBlock >= len(block) {
			return nil, step, err
		}
		own := func(position int) float64 { return shuffleKey(q.Labeller, strconv.Itoa(position)) }
		slices.SortFunc(block, func(a, b int) int { return cmp.Compare(own(a), own(b)) })
		for positions := range slices.Chunk(block[step%orderBlock:], 8) {
			rows, err := index.Rows[listRow](ctx, q.items, positions...)
			if err != nil {
				return nil, step, err
			}
			take := func(r listRow) bool { return q.current[r.LabelKey] == nil && q.reserved.reserve(q, r.LabelKey) }
			if i := slices.IndexFunc(rows, take); i >= 0 {
				t, err := q.task(ctx, rows[i].LabelKey)
				return t, step + i, err
			}
			step += len(rows)
		}
	}
	return nil, step, nil
}

// secondOpinion returns an item of the queue that exactly one other person has labelled, or nil.
func (q *labelQueue) secondOpinion(ctx context.Context) (*labelTask, error) {
	candidates := slices.DeleteFunc(slices.Clone(q.labels), func(l *storedLabel) bool {
		return q.mayEdit(l) || len(q.current[l.Key]) != 1 || q.current[l.Key][0] != l
	})
	slices.SortFunc(candidates, func(a, b *storedLabel) int {
		return cmp.Compare(shuffleKey(q.Labeller, a.Key), shuffleKey(q.Labeller, b.Key))
	})
	for _, l := range candidates {
		if t, err := q.task(ctx, l.Key); !errors.Is(err, store.ErrNotFound) { // The label may be of another run's output.
			return t, err
		}
	}
	return nil, nil
}
