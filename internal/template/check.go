package template

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/assay/assay/internal/eval"
)

// Check returns the faults that rendering this case would meet, such as a name
// that neither the case nor provided has.
func (t *Template) Check(c *eval.Case, provided ...string) eval.Problems {
	var absent []string
	for _, u := range t.names {
		if slices.Contains(provided, eval.Fold(u.name)) || slices.Contains(provided, u.name) {
			continue
		}
		if _, ok := lookup(u.name, c, nil); !ok {
			absent = append(absent, u.name)
		}
	}
	if t.jinja != nil {
		return t.try(c, absent, provided)
	}
	var problems eval.Problems
	for _, name := range absent {
		problems = append(problems, t.missing(name, c, provided))
	}
	return problems
}

// try renders, since only that shows which names a case's branches need. Each
// name found missing gets a stand-in, so that the next one shows too.
func (t *Template) try(c *eval.Case, absent, provided []string) (problems eval.Problems) {
	const standIn = "x"
	extra := map[string]any{}
	for _, name := range provided {
		extra[name] = standIn
	}
	for _, name := range absent {
		if t.transposes(name, c, provided) {
			problems, extra[name] = append(problems, t.missing(name, c, provided)), standIn
		}
	}
	for {
		_, err := t.jinja.render(t.names, c, extra)
		if err == nil {
			return problems
		}
		name := undefinedName(err)
		if name == "" || extra[name] != nil {
			// A stand-in is no list or map, so it may be the cause of a missing item itself.
			if problems == nil && (!slices.ContainsFunc(provided, t.Uses) || !blamesAny(err, provided) && blamesAny(err, slices.Collect(maps.Keys(c.Fields)))) {
				problems = append(problems, t.failed(err, c, provided))
			}
			return problems
		}
		problems, extra[name] = append(problems, t.missing(name, c, provided)), standIn
	}
}

func blamesAny(err error, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.Contains(err.Error(), " "+name+".") || strings.Contains(err.Error(), " "+name+"[")
	})
}

// transposes catches {% if ctiy %}, which would otherwise be false for ever:
// a name with the letters of a field that the template never reads.
func (t *Template) transposes(name string, c *eval.Case, provided []string) bool {
	if !t.jinja.optional[name] {
		return false
	}
	letters := func(word string) []rune { return slices.Sorted(slices.Values([]rune(word))) }
	for _, field := range slices.AppendSeq(slices.Clip(provided), maps.Keys(c.Fields)) {
		if len(field) == len(name) && field != name && !t.Uses(field) && slices.Equal(letters(field), letters(name)) {
			return true
		}
	}
	return false
}

func (t *Template) missing(name string, c *eval.Case, provided []string) eval.Problem {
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
	return eval.Problem{Position: c.Position, Cause: fmt.Sprintf("case %s has no %q, which %s uses", eval.Quote(c.ID), name, t.describe(line)), Fix: fix}
}

// The engine's errors are chains of text, from which these take the facts.
var (
	undefinedPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`Unable to evaluate name "([^"]+)"$`) })
	linePattern      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:at line|Line:) (\d+)`) })
	innermostPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?is)^.*(?:unable to evaluate |: (invalid call to ))`)
	})
)

func undefinedName(err error) string {
	if match := undefinedPattern().FindStringSubmatch(err.Error()); match != nil {
		return match[1]
	}
	return ""
}

// lineOf returns the innermost line that an error names, or 0.
func lineOf(err error) (line int) {
	for _, match := range linePattern().FindAllStringSubmatch(err.Error(), -1) {
		line, _ = strconv.Atoi(match[1])
	}
	return line
}

func (t *Template) failed(err error, c *eval.Case, provided []string) eval.Problem {
	if name := undefinedName(err); name != "" {
		return t.missing(name, c, provided)
	}
	cause := innermostPattern().ReplaceAllString(err.Error(), "$1")
	return eval.Problem{
		Position: c.Position, Cause: fmt.Sprintf("%s fails on case %s: %.300s", t.describe(lineOf(err)), eval.Quote(c.ID), cause),
		Fix: `mend the case or the template; | default("") makes a value optional`,
	}
}
