package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/web/index"
)

// maxComparisons is how many of the newest comparisons a list shows.
const maxComparisons = 50

// The states of a match that neither candidate won.
const (
	stateTie  = "tie"
	stateFlip = "flip"
)

func wonBy(name string) string { return name + " won" }

// storedComparison is a comparison without its matches, which are in its index.
type storedComparison struct {
	*pairwise.Comparison
	matches *index.Index
	listed  store.Document
}

// Href returns the URL of the comparison's page.
func (c storedComparison) Href() string { return comparisonURL(c.ID).String() }

// Headline says who won, if anyone clearly did.
func (c storedComparison) Headline() badge {
	tone, text := report.ComparisonHeadline(c.Comparison)
	return badge{text, toneOf(tone)}
}

// match is the judge's verdict on one case for one pair of candidates, with their names.
type match struct {
	pairwise.CaseVerdict
	A, B string
	// These are as in pairwise.CaseOutputs.
	Expected any            `json:",omitempty"`
	Context  []string       `json:",omitempty"`
	Fields   map[string]any `json:",omitempty"`
}

func (m match) states() []string {
	switch {
	case m.Errored():
		return []string{stateErrored}
	case m.Flip:
		return []string{stateTie, stateFlip}
	}
	return []string{map[pairwise.Side]string{pairwise.A: wonBy(m.A), pairwise.B: wonBy(m.B), pairwise.Tie: stateTie}[m.Winner]}
}

func (s *site) indexedComparison(ctx context.Context, listed store.Document) (c storedComparison, err error) {
	key, version := store.IndexKey{Owner: listed.ID, Name: "matches"}, eval.Fingerprint(indexVersion, listed.CreatedAt)
	fill := func(ctx context.Context, b *index.Builder) (*pairwise.Comparison, error) {
		full, err := readDocument[pairwise.Comparison](ctx, s.Store, listed)
		if err != nil {
			return nil, err
		}
		return full, indexMatches(full, b)
	}
	c.listed = listed
	c.matches, c.Comparison, err = index.Open(ctx, s.indexes, key, version, fill)
	return c, err
}

// indexMatches moves a comparison's matches to an index.
func indexMatches(c *pairwise.Comparison, b *index.Builder) error {
	cases := map[string]pairwise.CaseOutputs{}
	for _, one := range c.Outputs {
		cases[one.CaseID] = one
	}
	c.Unreadable, c.Outputs = nil, head(c.Outputs, 1) // Each reply is in its match too, and one case tells that there are outputs.
	for i, pair := range c.Pairs {
		c.Pairs[i].Cases = nil
		for j, v := range pair.Cases {
			seen := cases[v.CaseID]
			m, ref := match{v, pair.A, pair.B, seen.Expected, seen.Context, seen.Fields}, fmt.Sprintf("%d-%d", i, j)
			key := eval.Fingerprint(v.CaseID, v.Input, min(v.OutputA, v.OutputB), max(v.OutputA, v.OutputB))
			r := listRow{ID: v.CaseID, Ref: ref, Input: snippet(v.Input), Output: snippet(v.Reason), States: m.states(), LabelKey: key}
			item := index.Item{
				ID: ref, Row: &r, Detail: m, Text: []string{v.CaseID, v.Input, v.OutputA, v.OutputB, v.Reason}, Groups: m.states(),
				// The matches that the newer candidate lost come first.
				Keys: map[string]float64{worstKey: -v.Score(), randomKey: shuffleKey(c.ID, ref)},
			}
			if name := pair.A + " against " + pair.B; len(c.Pairs) > 1 {
				r.States, item.Groups = append([]string{name}, r.States...), append(item.Groups, tagGroup(name))
			}
			if !v.Errored() && v.Orders != nil {
				item.Alias, item.Groups = labelAlias(key), append(item.Groups, labelGroup(eval.WinRate))
			}
			if err := b.Add(item); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *site) openComparison(r *http.Request) (storedComparison, error) {
	listed, err := s.Store.Documents(r.Context(), pairwise.DocumentKind, "")
	id := r.PathValue("comparison")
	if i := slices.IndexFunc(listed, func(d store.Document) bool { return d.ID == id }); i >= 0 {
		return s.indexedComparison(r.Context(), listed[i])
	}
	return storedComparison{}, cmp.Or(err, fmt.Errorf("comparison %q: %w", id, store.ErrNotFound))
}

func (s *site) newestComparisons(ctx context.Context) (all []storedComparison, _ error) {
	listed, err := s.Store.Documents(ctx, pairwise.DocumentKind, "")
	for _, d := range listed[:min(len(listed), maxComparisons)] {
		c, err := s.indexedComparison(ctx, d)
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, err
}

func (s *site) handleComparisons(r *http.Request) (*page, error) {
	all, err := s.newestComparisons(r.Context())
	return &page{template: "comparisons", data: all, Title: "Comparisons", Section: "comparisons"}, err
}

func (c storedComparison) listing(r *http.Request) *listing {
	l := &listing{
		url: pageURL{c.Href(), r.URL.Query()}.with("view", "matches"), itemPath: "match",
		Heading: "Matches", TagName: "pair", OutputName: "The judge's reason", DefaultOrder: "By winner",
	}
	for _, candidate := range c.Candidates {
		l.states = append(l.states, wonBy(candidate.Name))
	}
	l.states = append(l.states, stateTie, stateFlip, stateErrored)
	return l
}

func (s *site) handleMatch(r *http.Request) (*page, error) {
	ctx := r.Context()
	c, err := s.openComparison(r)
	if err != nil {
		return nil, err
	}
	position, err := c.matches.Position(ctx, r.URL.Query().Get("id"))
	if err != nil {
		return nil, err
	}
	m, err := index.Detail[match](ctx, c.matches, position)
	if err != nil {
		return nil, err
	}
	inputs, err := s.matchInputs(ctx, c, m)
	if err != nil {
		return nil, err
	}
	around, err := c.listing(r).neighbours(ctx, c.matches, position)
	names := map[pairwise.Side]string{pairwise.A: m.A, pairwise.B: m.B, pairwise.Tie: "neither"}
	return &page{template: "match", Title: m.CaseID + " · " + c.Suite, Section: "comparisons", data: map[string]any{
		"ID": m.CaseID, "BackText": "Comparison " + c.ID, "Neighbours": around, "Badges": badges(m.states()),
		"Inputs": inputs, "Match": m, "Names": names,
	}}, err
}
