package template

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/template/jinja"
)

// Check returns the problems that rendering this case would have, such as an undefined name.
// provided lists the names that the caller will supply when it renders, such as output. t may be nil.
func (t *Template) Check(c *eval.Case, provided ...string) (problems problem.List) {
	if t == nil {
		return nil
	}
	if t.jinja != nil {
		return t.checkByRendering(c, provided)
	}
	for _, name := range t.names {
		if isAbsent(name.Text, c, provided) {
			problems = append(problems, t.missingProblem(name.Text, c, provided))
		}
	}
	return problems
}

// Reads lists the case fields that the template may read, leaving out the provided names. t may be nil.
func (t *Template) Reads(provided ...string) (reads eval.Reads) {
	if t == nil {
		return reads
	}
	for _, name := range t.names {
		if !slices.Contains(provided, eval.Fold(name.Text)) {
			reads.Fields = append(reads.Fields, eval.FieldName(name.Text))
		}
	}
	return reads
}

func isAbsent(name string, c *eval.Case, provided []string) bool {
	if slices.Contains(provided, eval.Fold(name)) || slices.Contains(provided, name) {
		return false
	}
	_, ok := lookup(name, c, nil)
	return !ok
}

// checkByRendering renders the template with placeholders for the provided names.
// Only rendering shows which branches a case takes, and whether its values have the right types.
func (t *Template) checkByRendering(c *eval.Case, provided []string) (problems problem.List) {
	extra := make(map[string]any, len(provided))
	for _, name := range provided {
		extra[name] = placeholderFor(name, c)
	}
	for _, name := range t.names {
		if name.Optional && isAbsent(name.Text, c, provided) && t.isTransposedField(name.Text, c, provided) {
			problems, extra[name.Text] = append(problems, t.missingProblem(name.Text, c, provided)), placeholderFor(name.Text, c)
		}
	}
	misspelled := problems != nil
	for _, err := range t.jinja.Check(func(name string) (any, bool) { return lookupOrNull(name, c, extra) }) {
		if err.Missing != "" || !misspelled {
			problems = append(problems, t.renderProblem(err, c, provided))
		}
	}
	return problems
}

// placeholderFor returns a value to use for a provided name whose real value is not known yet.
// Every provided value is a string except messages. A conversation's input is already known, so it needs no placeholder.
func placeholderFor(name string, c *eval.Case) any {
	switch name {
	case "messages":
		if c.Has(name) {
			return c.Fields[name]
		}
		return jinja.Placeholder{Value: messageMaps([]eval.Message{{Role: "user", Content: "x"}})}
	case "input":
		for _, turn := range slices.Backward(c.Messages) {
			if turn.Role == "user" {
				return turn.Content
			}
		}
	case "context", "prompt", "system_prompt":
		if c.Has(name) { // the case's value is used unless the run supplies another
			return jinja.Placeholder{Value: c.Fields[name]}
		}
	}
	return jinja.Placeholder{Value: "x"}
}

// isTransposedField reports whether name is an anagram of a field that the template never reads.
// That catches a typo such as {% if ctiy %}, which would otherwise always be false.
func (t *Template) isTransposedField(name string, c *eval.Case, provided []string) bool {
	letters := func(word string) []rune { return slices.Sorted(slices.Values([]rune(word))) }
	for _, field := range slices.AppendSeq(slices.Clip(provided), maps.Keys(c.Fields)) {
		if len(field) == len(name) && field != name && !t.Uses(field) && slices.Equal(letters(field), letters(name)) {
			return true
		}
	}
	return false
}

func (t *Template) missingProblem(name string, c *eval.Case, provided []string) problem.Problem {
	line := 0
	if i := slices.IndexFunc(t.names, func(n jinja.Name) bool { return n.Text == name }); i >= 0 {
		line = t.names[i].Line
	}
	fix := fmt.Sprintf(`add %q to the case, or if it is optional write {{ %s | default("") }}`, name, name)
	others := slices.DeleteFunc(slices.AppendSeq(slices.Clone(provided), maps.Keys(c.Fields)), t.Uses)
	slices.Sort(others)
	if nearest := eval.Nearest(name, others); nearest != "" {
		fix = fmt.Sprintf("did you mean %q?", nearest)
	}
	cause := fmt.Sprintf("case %s has no %q, which %s uses", eval.Quote(c.ID), name, t.describeAt(line))
	return problem.At(c.Position, cause, fix)
}

func (t *Template) renderProblem(err *jinja.Error, c *eval.Case, provided []string) problem.Problem {
	if err.Missing != "" {
		return t.missingProblem(err.Missing, c, provided)
	}
	return problem.At(c.Position, fmt.Sprintf("%s fails on case %s: %.300s", t.describeAt(err.Line), eval.Quote(c.ID), err.Cause),
		fixFor(err, `correct the case or the template; | default("") makes a value optional`))
}

func fixFor(err *jinja.Error, otherwise string) string {
	if err.Choices != nil {
		return eval.Suggest(err.Unknown, err.Choices)
	}
	return cmp.Or(err.Fix, otherwise)
}
