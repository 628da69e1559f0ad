package structured

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/metric/text"
	"github.com/assay/assay/internal/problem"
)

// ArgumentRule loosens the comparison of one argument, and of everything inside it.
type ArgumentRule struct {
	Ignore     bool     `json:"ignore,omitzero" doc:"If true, the argument may have any value, or be absent. Default: false."`
	AnyOrder   bool     `json:"any_order,omitzero" doc:"If true, a list's entries may come in any order. Default: false."`
	IgnoreCase bool     `json:"ignore_case,omitzero" doc:"If true, letter case does not count. Default: false."`
	Tolerance  *float64 `json:"tolerance,omitempty" min:"0" doc:"How far a number may be from the expected one. Default: 0."`
	Pattern    string   `json:"pattern,omitempty" doc:"A regular expression that the value must match, in place of equalling the expected one."` //nolint:lll
}

type argumentMatcher struct {
	ArgumentRule
	// path is the end of the paths that it covers, such as note or refund.items.id.
	path    string
	pattern *regexp.Regexp
}

// argumentMatchers has the longest path first, so that the most specific matcher wins.
type argumentMatchers []*argumentMatcher

func newArgumentMatchers(rules map[string]ArgumentRule) (matchers argumentMatchers, problems problem.List) {
	for _, path := range slices.Sorted(maps.Keys(rules)) {
		m := &argumentMatcher{ArgumentRule: rules[path], path: text.NFC(path)}
		invalid := func(cause, fix string) {
			problems.Add(problem.AtKey("arguments", fmt.Sprintf("the matcher for %q %s", path, cause), fix))
		}
		switch {
		case m.ArgumentRule == ArgumentRule{}:
			invalid("sets nothing", "give it ignore, any_order, ignore_case, tolerance or pattern")
		case listIndex().MatchString(path):
			invalid("names one entry of a list", "leave the index out, as in items.id, which covers every entry")
		case m.Pattern != "":
			var err error
			if m.pattern, err = regexp.Compile(m.Pattern); err != nil {
				invalid("has a bad pattern: "+err.Error(), regexpFix)
			} else if m.IgnoreCase {
				m.pattern = regexp.MustCompile("(?i)" + m.Pattern)
			}
		}
		matchers = append(matchers, m)
	}
	slices.SortStableFunc(matchers, func(a, b *argumentMatcher) int { return cmp.Compare(len(b.path), len(a.path)) })
	return matchers, problems
}

var listIndex = lazy.Regexp(`\[\d+\]`)

// covers takes a path from the tool's name to a value, with no list index.
func (m *argumentMatcher) covers(path string) bool {
	before, ok := strings.CutSuffix(path, m.path)
	return ok && (strings.HasSuffix(before, ".") || before == "" && strings.Contains(path, "."))
}

// at returns the comparison for the value at path.
func (c comparison) at(path string) comparison {
	if c.matchers == nil {
		return c
	}
	path = listIndex().ReplaceAllString(path, "")
	if i := slices.IndexFunc(c.matchers, func(m *argumentMatcher) bool { return m.covers(path) }); i >= 0 {
		c.active = c.matchers[i]
	}
	return c
}

func (c comparison) ignores() bool    { return c.active != nil && c.active.Ignore }
func (c comparison) hasPattern() bool { return c.active != nil && c.active.pattern != nil }

// loosely compares two values by the active matcher. If decided is false, they are to be compared as usual.
func (c comparison) loosely(path string, want, got any) (found string, decided bool) {
	switch {
	case c.active == nil:
		return "", false
	case c.ignores():
		return "", true
	case c.hasPattern():
		return c.brokenPattern(path, got), true
	}
	switch got := got.(type) {
	case string:
		want, isText := want.(string)
		return "", isText && c.active.IgnoreCase && text.Fold(want) == text.Fold(got)
	case json.Number:
		_, isText := want.(string)
		a, errA := got.Float64()
		b, errB := json.Number(eval.Text(want)).Float64()
		// The slack keeps 1.01 within 0.01 of 1, which binary fractions would not.
		return "", c.active.Tolerance != nil && !isText && errA == nil && errB == nil && math.Abs(a-b) <= *c.active.Tolerance*(1+1e-9)
	case []any:
		if want, isList := want.([]any); isList && c.active.AnyOrder && len(want) == len(got) {
			_, missing := maximumMatching(len(want), len(got), func(i, j int) bool { return c.difference(path, want[i], got[j]) == "" })
			if len(missing) > 0 {
				return path + " lacks " + formatValue(want[missing[0]]), true
			}
			return "", true
		}
	}
	return "", false
}

// brokenPattern names the first value at or under path that does not match the pattern that covers it, or returns "".
func (c comparison) brokenPattern(path string, got any) string {
	if c = c.at(path); c.matchers == nil || c.ignores() {
		return ""
	}
	switch got := got.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(got)) {
			if found := c.brokenPattern(path+"."+text.NFC(key), got[key]); found != "" {
				return found
			}
		}
	case []any:
		for i, entry := range got {
			if found := c.brokenPattern(fmt.Sprintf("%s[%d]", path, i), entry); found != "" {
				return found
			}
		}
	default:
		if c.hasPattern() && !c.active.pattern.MatchString(text.NFC(eval.Text(got))) {
			return fmt.Sprintf("%s is %s, which does not match %s", path, formatValue(got), c.active.Pattern)
		}
	}
	return ""
}
