package retrieval

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
)

const relevantField = "relevant"

// grades holds the grade of each document that a case has judged, by id.
type grades map[string]float64

// atLeast returns the ids with at least this grade, the highest grade first.
func (g grades) atLeast(least float64) (ids []string) {
	for id, grade := range g {
		if grade >= least {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return cmp.Or(cmp.Compare(g[b], g[a]), strings.Compare(a, b)) })
	return ids
}

// parseGrades reads a case's relevant field: ids, which have the grade 1, a map from id to grade, or a list of {id, grade}.
// Its error completes a sentence about the field.
func parseGrades(value any) (g grades, err error) {
	if text, ok := value.(string); ok {
		if value, err = eval.ParseIDs(text); err != nil {
			return nil, err
		}
	}
	g = grades{}
	switch v := value.(type) {
	case nil:
	case map[string]any:
		for _, id := range slices.Sorted(maps.Keys(v)) {
			if err := g.add(id, v[id]); err != nil {
				return nil, err
			}
		}
	case []any:
		for _, entry := range v {
			if err := g.addEntry(entry); err != nil {
				return nil, err
			}
		}
	default:
		err = g.addEntry(v)
	}
	return g, err
}

func (g grades) addEntry(entry any) error {
	fields, isObject := entry.(map[string]any)
	if !isObject {
		return g.add(entry, true)
	}
	documents, err := eval.ParseDocuments([]any{entry})
	if err != nil || documents[0].ID == "" {
		return fmt.Errorf(`has the entry %s, which has no "id"`, eval.Clip(eval.Text(entry), 60))
	}
	for _, key := range []string{"grade", "relevance", "score"} {
		if grade, given := fields[key]; given {
			return g.add(documents[0].ID, grade)
		}
	}
	return g.add(documents[0].ID, true)
}

func (g grades) add(written, grade any) error {
	id := eval.DocumentID(written)
	if id == "" {
		return fmt.Errorf("has %s where an id should be", eval.Quote(eval.Text(written)))
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(eval.Text(grade)), 64)
	if yes, isBool := grade.(bool); isBool {
		number, err = map[bool]float64{true: 1}[yes], nil
	}
	if err != nil || math.IsNaN(number) || math.Abs(number) > math.MaxInt32 {
		return fmt.Errorf("gives %s the grade %s, which is not a number", eval.Quote(id), eval.Quote(eval.Text(grade)))
	}
	if earlier, repeated := g[id]; repeated && earlier != number {
		return fmt.Errorf("gives %s two grades, %g and %g", eval.Quote(id), earlier, number)
	}
	g[id] = number
	return nil
}

// relevantLookalike matches the usual other names of the relevant field, once they are folded.
var relevantLookalike = lazy.Regexp(`^(qrels|(relevant|gold|expected|reference)_(doc|document|passage|chunk|context)?_?ids?|` +
	`(relevant|gold|expected)_(doc|document)s?)$`)

// checkRelevant refuses a relevant field that cannot be read, and a case that would be skipped only because its field has another name.
func checkRelevant(c *eval.Case) error {
	if _, err := parseGrades(c.Fields[relevantField]); err != nil {
		cause, fix, _ := strings.Cut(err.Error(), "; write")
		fix = cmp.Or(fix, ` it as ids, such as ["a", "b"], or as grades, such as {"a": 2, "b": 1}`)
		return problem.New(fmt.Sprintf("%q of case %q %s", relevantField, c.ID, cause), "write"+fix)
	}
	if c.Has(relevantField) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(c.Fields)) {
		if c.Text(name) != "" && relevantLookalike().MatchString(eval.Fold(name)) {
			return problem.New(fmt.Sprintf("case %q has %q but no %q, which retrieval reads", c.ID, name, relevantField),
				fmt.Sprintf("add to the suite: fields: {%s: %s}", relevantField, name))
		}
	}
	return nil
}
