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

// Check returns the faults that rendering this case would meet, such as a name
// that neither the case nor provided has.
func (t *Template) Check(c *eval.Case, provided ...string) (problems problem.List) {
	if t.jinja != nil {
		return t.try(c, provided)
	}
	for _, u := range t.names {
		if isAbsent(u.name, c, provided) {
			problems = append(problems, t.missing(u.name, c, provided))
		}
	}
	return problems
}

// Reads names the fields that the template may read, given the names that are provided beside them. t may be nil.
func (t *Template) Reads(provided ...string) (reads eval.Reads) {
	if t == nil {
		return reads
	}
	for _, u := range t.names {
		if !slices.Contains(provided, eval.Fold(u.name)) {
			reads.Fields = append(reads.Fields, eval.FieldName(u.name))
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

// try renders, since only that shows which names a case's branches need and whether its values suit them.
func (t *Template) try(c *eval.Case, provided []string) (problems problem.List) {
	extra := make(map[string]any, len(provided))
	for _, name := range provided {
		extra[name] = standIn(name, c)
	}
	for _, name := range t.jinja.Names {
		if name.Optional && isAbsent(name.Text, c, provided) && t.transposes(name.Text, c, provided) {
			problems, extra[name.Text] = append(problems, t.missing(name.Text, c, provided)), standIn(name.Text, c)
		}
	}
	misspelled := problems != nil
	for _, fault := range t.jinja.Check(func(name string) (any, bool) { return lookupOrNull(name, c, extra) }) {
		if fault.Missing != "" || !misspelled {
			problems = append(problems, t.failed(fault, c, provided))
		}
	}
	return problems
}

// standIn takes the place of a provided value. All are texts but messages, and a conversation's input is known already.
func standIn(name string, c *eval.Case) any {
	switch name {
	case "messages":
		if c.Has(name) {
			return c.Fields[name]
		}
		return jinja.StandIn{Value: turns([]eval.Message{{Role: "user", Content: "x"}})}
	case "input":
		for _, turn := range slices.Backward(c.Messages) {
			if turn.Role == "user" {
				return turn.Content
			}
		}
	case "context", "prompt", "system_prompt":
		if c.Has(name) { // the case's own is used unless the run gives another
			return jinja.StandIn{Value: c.Fields[name]}
		}
	}
	return jinja.StandIn{Value: "x"}
}

// transposes catches {% if ctiy %}, which would otherwise be false for ever:
// a name with the letters of a field that the template never reads.
func (t *Template) transposes(name string, c *eval.Case, provided []string) bool {
	letters := func(word string) []rune { return slices.Sorted(slices.Values([]rune(word))) }
	for _, field := range slices.AppendSeq(slices.Clip(provided), maps.Keys(c.Fields)) {
		if len(field) == len(name) && field != name && !t.Uses(field) && slices.Equal(letters(field), letters(name)) {
			return true
		}
	}
	return false
}

func (t *Template) missing(name string, c *eval.Case, provided []string) problem.Problem {
	line := 0
	if i := slices.IndexFunc(t.names, func(u use) bool { return u.name == name }); i >= 0 {
		line = t.names[i].line
	}
	fix := fmt.Sprintf(`add %q to the case, or if it is optional write {{ %s | default("") }}`, name, name)
	others := slices.DeleteFunc(slices.AppendSeq(slices.Clone(provided), maps.Keys(c.Fields)), t.Uses)
	slices.Sort(others)
	if nearest := eval.Nearest(name, others); nearest != "" {
		fix = fmt.Sprintf("did you mean %q?", nearest)
	}
	cause := fmt.Sprintf("case %s has no %q, which %s uses", eval.Quote(c.ID), name, t.describe(line))
	return problem.Problem{Position: c.Position, Cause: cause, Fix: fix}
}

func (t *Template) failed(fault *jinja.Error, c *eval.Case, provided []string) problem.Problem {
	if fault.Missing != "" {
		return t.missing(fault.Missing, c, provided)
	}
	return problem.Problem{
		Position: c.Position, Cause: fmt.Sprintf("%s fails on case %s: %.300s", t.describe(fault.Line), eval.Quote(c.ID), fault.Cause),
		Fix: fixFor(fault, `mend the case or the template; | default("") makes a value optional`),
	}
}

func fixFor(fault *jinja.Error, otherwise string) string {
	if fault.Choices != nil {
		return eval.Suggest(fault.Unknown, fault.Choices)
	}
	return cmp.Or(fault.Fix, otherwise)
}
