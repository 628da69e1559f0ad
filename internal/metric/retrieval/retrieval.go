// Package retrieval scores the ranked documents that a target retrieved against those that a case marks as relevant.
// Its measures are trec_eval's, except that it keeps the order that it is given and never sorts by score.
package retrieval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

const defaultK = 10

type options struct {
	K        []int   `json:"k,omitempty" min:"1" doc:"How many of the first documents count. Give a list for several depths; recall at the first one is the main value. Default: 10."` //nolint:lll
	MinGrade float64 `json:"min_grade" doc:"The lowest grade that makes a document relevant. nDCG uses every grade, whatever this is. Default: 1."`                                    //nolint:lll
}

// Types lists the metrics of this family.
func Types() []metric.Type {
	return []metric.Type{
		metric.Define("retrieval", "Scores the retrieved documents against the case's relevant ones: recall, precision, nDCG, MRR and MAP.",
			options{MinGrade: 1}, newRetrieval),
	}
}

type retrieval struct {
	options
	name string

	// The rest is for Warnings.
	mu              sync.Mutex
	skipped, scored int
	// anyMatch means that some retrieved id was in its case's relevant field. Until then, mismatch holds an example.
	anyMatch bool
	mismatch string
	// nearMiss is the first pair of ids that may be one id written in two ways.
	nearMiss string
}

func newRetrieval(o options, env metric.Env) (metric.Metric, error) {
	if len(o.K) == 0 {
		o.K = []int{defaultK}
	}
	if len(slices.Compact(slices.Sorted(slices.Values(o.K)))) < len(o.K) {
		return nil, problem.AtKey("k", "k lists a number twice", "write it as in k: [5, 10]")
	}
	if o.MinGrade <= 0 {
		return nil, problem.AtKey("min_grade", "min_grade must be above 0, which is the grade of a document that is not relevant",
			"write, for example, min_grade: 2")
	}
	return &retrieval{options: o, name: env.Name(fmt.Sprint("recall_at_", o.K[0]))}, nil
}

func (m *retrieval) Values() (values []eval.Definition) {
	for _, k := range m.K {
		at := fmt.Sprint("_at_", k)
		values = append(values, metric.UnitValues(m.MinGrade, "recall"+at, "precision"+at, "ndcg"+at, "hit"+at)...)
		values[len(values)-4].TopK = k
	}
	return append(values, metric.UnitValues(m.MinGrade, "mrr", "map")...)
}

func (m *retrieval) Needs(c *eval.Case) metric.Needs {
	needs := metric.Needs{Reads: eval.Reads{Fields: []string{relevantField, "documents"}}, Hidden: []string{relevantField}}
	needs.Problems.AddAt(c.Position, checkRelevant(c))
	return needs
}

func (m *retrieval) Score(_ context.Context, in *metric.Input) ([]eval.Score, error) {
	grades, err := parseGrades(in.Case.Fields[relevantField])
	if err != nil {
		return nil, fmt.Errorf("%q %w", relevantField, err)
	}
	relevant := grades.atLeast(m.MinGrade)
	if len(relevant) == 0 {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.skipped++
		skipped := eval.Score{Note: eval.Note{Status: eval.Skipped, Reason: "the case has no relevant document"}}
		return slices.Repeat([]eval.Score{skipped}, 4*len(m.K)+2), nil
	}
	ids, err := rankedIDs(in.Ranking())
	if err != nil {
		return nil, err
	}
	m.noteMatches(in.Case, ids, grades, relevant)
	r := newRanking(ids, grades, m.MinGrade)
	var scores []eval.Score
	for _, k := range m.K {
		found := float64(r.found(k))
		scores = append(scores, metric.Partial(found/float64(len(relevant)), describeMisses(ids, relevant, k)),
			eval.Score{Value: found / float64(k)}, eval.Score{Value: r.ndcg(k)}, eval.Score{Value: min(found, 1)})
	}
	scores[0].Details = &eval.Details{Relevant: relevant}
	return append(scores, eval.Score{Value: r.reciprocalRank()}, eval.Score{Value: r.precisionSum() / float64(len(relevant))}), nil
}

func rankedIDs(documents []eval.Document) ([]string, error) {
	if documents == nil {
		return nil, errors.New(`the output has no "documents"; return them beside the answer, best first, ` +
			"or an empty list (not null or nil) if none was found")
	}
	ids := make([]string, len(documents))
	for i, d := range documents {
		if ids[i] = d.ID; d.ID == "" {
			return nil, fmt.Errorf(`document %d has no "id"; give each one, or judge the texts with context_recall`, i+1)
		}
	}
	return ids, nil
}

// describeMisses names the relevant documents that are not in the top k, and what is there. It is "" if all of them are.
func describeMisses(ids, relevant []string, k int) string {
	ranks := make(map[string]int, len(ids))
	for i, id := range slices.Backward(ids) {
		ranks[id] = i + 1
	}
	missed := slices.DeleteFunc(slices.Clone(relevant), func(id string) bool { return ranks[id] > 0 && ranks[id] <= k })
	switch {
	case len(missed) == 0:
		return ""
	case len(ids) == 0:
		return "nothing was retrieved; expected " + eval.ListFirst(missed, 3, eval.Quote)
	}
	return fmt.Sprintf("the top %d lacks %s; it has %s", k, eval.ListFirst(missed, 3, func(id string) string {
		if ranks[id] > 0 {
			return fmt.Sprintf("%s (rank %d)", eval.Quote(id), ranks[id])
		}
		return eval.Quote(id)
	}), eval.ListFirst(ids[:min(k, len(ids))], 3, eval.Quote))
}

func (m *retrieval) noteMatches(c *eval.Case, ids []string, known grades, relevant []string) {
	retrieved, wanted := nearMiss(ids, known, relevant)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scored++
	if m.nearMiss == "" && retrieved != "" {
		m.nearMiss = fmt.Sprintf("in case %q, the retrieved id %s does not match the relevant id %s",
			c.ID, eval.Quote(retrieved), eval.Quote(wanted))
	}
	m.anyMatch = m.anyMatch || slices.ContainsFunc(ids, func(id string) bool { _, ok := known[id]; return ok })
	if !m.anyMatch && m.mismatch == "" && len(ids) > 0 {
		m.mismatch = fmt.Sprintf("%s was retrieved where %s is relevant", eval.Quote(ids[0]), eval.Quote(relevant[0]))
	}
}

// fewestToWarn keeps a run of one or two cases, which may well be all misses, from blaming the dataset.
const fewestToWarn = 3

// Warnings points out a dataset that cannot score the target at all, and ids that nearly match.
func (m *retrieval) Warnings() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.scored == 0 && m.skipped > 0:
		return []string{fmt.Sprintf("%s scored nothing: no case has a document of grade %g or more under %q", m.name, m.MinGrade,
			relevantField)}
	case m.nearMiss != "":
		return []string{fmt.Sprintf(`%s: %s; ids must be equal, so write several as ["a", "b"] and grades as {"a": 2}`, m.name, m.nearMiss)}
	case m.scored >= fewestToWarn && !m.anyMatch && m.mismatch != "":
		return []string{fmt.Sprintf("%s: no retrieved id is in any case's %q, so the two may be ids of different kinds: %s",
			m.name, relevantField, m.mismatch)}
	}
	return nil
}
