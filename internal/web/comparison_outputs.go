package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/web/index"
)

// maxOutputShown is how many characters of each output a row has. The case's own page, in its run, has the rest.
const maxOutputShown = 1500

// outputsListing lists a comparison's cases, with each candidate's output side by side.
func (s *site) outputsListing(r *http.Request, c storedComparison) (*listing, error) {
	key, version := store.IndexKey{Owner: c.ID, Name: "outputs"}, eval.Fingerprint(indexVersion, c.listed.CreatedAt)
	x, _, err := index.Open(r.Context(), s.indexes, key, version, func(ctx context.Context, b *index.Builder) (bool, error) {
		full, err := readDocument[pairwise.Comparison](ctx, s.Store, c.listed)
		for i := 0; err == nil && i < len(full.Outputs); i++ {
			err = b.Add(outputsItem(full.Outputs[i]))
		}
		return true, err
	})
	if err != nil {
		return nil, err
	}
	l := &listing{url: pageURL{c.Href(), r.URL.Query()}, Heading: "Outputs side by side"}
	for _, candidate := range c.Candidates {
		l.OutputNames = append(l.OutputNames, candidate.Name)
	}
	if same := c.Cases - x.Groups[firstRepeat]; same > 0 {
		l.Notice = "Not listed: " + eval.Count(same, "case") + " in which every candidate gave the same output."
	}
	return l, l.load(r.Context(), x)
}

const firstRepeat = "first repeat"

func outputsItem(c pairwise.CaseOutputs) index.Item {
	r := listRow{ID: c.CaseID, Input: snippet(c.Input), Expected: snippet(strings.Join(expectedAnswers(c.Expected), " / "))}
	for _, output := range c.Outputs {
		r.Outputs = append(r.Outputs, eval.CutMiddle(output, maxOutputShown))
	}
	item := index.Item{ID: c.CaseID, Groups: []string{firstRepeat}, Text: slices.Concat([]string{c.CaseID, c.Input}, c.Outputs)}
	if c.Repeat > 0 {
		r.States, item.Groups = []string{fmt.Sprint("repeat ", c.Repeat+1)}, nil
	}
	item.Row = r
	return item
}

// matchInputs returns what the judge was shown beside a match's two outputs. A comparison stores only a transcript of the input,
// so attachments are read from one of the compared runs, if that is still in the store.
func (s *site) matchInputs(ctx context.Context, c storedComparison, m match) (inputsView, error) {
	for i := 0; i < len(c.Candidates) && eval.HasPlaceholder(m.Input); i++ {
		d, err := s.scanForCase(ctx, c.Candidates[i].RunID, m.CaseID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return inputsView{}, err
		}
		if err == nil && eval.InputText(d.results[0].Input) == m.Input {
			return newInputsView(d.results[0].Input, m.Expected, m.Context), nil
		}
	}
	return newInputsView(m.Input, m.Expected, m.Context), nil
}
