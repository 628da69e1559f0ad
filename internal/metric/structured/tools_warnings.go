package structured

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/text"
)

// maxToolsSeen bounds the memory of optionUse, in case a model invents a name for each call.
const maxToolsSeen = 1000

// optionUse watches a metric's samples for options that never apply. A misspelt tool in forbid or writes would otherwise pass
// every run in silence.
type optionUse struct {
	name  string
	rules *callRules

	mu                      sync.Mutex
	tools                   map[string]bool
	unusedMatchers          argumentMatchers
	samples, withoutResults int
	unreadExpected          int
	// callsReported means that some output could have shown a call.
	callsReported bool
}

func newOptionUse(name string, rules *callRules) *optionUse {
	return &optionUse{name: name, rules: rules, tools: map[string]bool{}, unusedMatchers: slices.Clone(rules.arguments.matchers)}
}

func (u *optionUse) record(output *eval.Output, want, got []toolCall) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.samples++
	u.callsReported = u.callsReported || len(got) > 0 || output.Trace != nil || output.ToolsOffered || output.TraceDropped
	if len(got) > 0 && output.Trace == nil && !output.TraceDropped {
		u.withoutResults++
	}
	for _, call := range slices.Concat(want, got) {
		if len(u.tools) < maxToolsSeen && !u.tools[call.name] {
			u.tools[strings.Clone(call.name)] = true
		}
		u.recordArguments(call.name, call.arguments)
	}
}

func (u *optionUse) recordArguments(path string, value any) {
	u.unusedMatchers = slices.DeleteFunc(u.unusedMatchers, func(m *argumentMatcher) bool { return m.covers(path) })
	if len(u.unusedMatchers) == 0 {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			u.recordArguments(path+"."+text.NFC(key), inner)
		}
	case []any:
		for _, inner := range value {
			u.recordArguments(path, inner)
		}
	}
}

func (u *optionUse) recordUnreadExpected() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.unreadExpected++
}

// Warnings names the options that seem to have had no effect.
func (u *optionUse) Warnings() (warnings []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.samples == 0 {
		return nil
	}
	warn := func(format string, args ...any) {
		warnings = append(warnings, u.name+": "+fmt.Sprintf(format, args...))
	}
	tools := slices.Sorted(maps.Keys(u.tools))
	for _, patterns := range [][]toolPattern{u.rules.only, u.rules.ignore, u.rules.forbid} {
		for _, p := range patterns {
			if meant := misspeltTool(p, patterns, tools); meant != "" {
				warn("%q in %s matches no tool that was called or expected; did you mean %q?", p.written, p.option, meant)
			}
		}
	}
	if len(warnings) == 0 && u.rules.only != nil && len(tools) > 0 && !slices.ContainsFunc(tools, u.rules.counts) {
		warn("%s matches none of the tools that were called or expected (%s), so no call was compared",
			u.rules.only[0].option, eval.ListFirst(tools, 8, nil))
	}
	for _, m := range u.unusedMatchers {
		warn("no call has the argument %q, so its matcher was not used", m.path)
	}
	if u.rules.forbid != nil && !u.callsReported {
		warn(`no output has a tool call or a trace, so forbid had nothing to check; return "tool_calls" or "transcript" with the output`)
	}
	if u.rules.failed != nil && u.withoutResults > 0 {
		warn(`failed was not used for %s, whose calls have no results; give a "transcript"`, eval.Count(u.withoutResults, "sample"))
	}
	if u.unreadExpected > 0 {
		warn(`only forbid was checked for %s, whose "expected" is plain text; name the calls in "expected_calls", `+
			"or set extra_calls and missing_calls if forbid is all that you want", eval.Count(u.unreadExpected, "sample"))
	}
	return warnings
}

// misspeltTool returns the tool that p nearly names, if p matches none and that tool is not covered by the option's other entries.
func misspeltTool(p toolPattern, entries []toolPattern, tools []string) string {
	const typos, longestName = 2, 200
	if slices.ContainsFunc(tools, func(tool string) bool { return matchesAny([]toolPattern{p}, tool) }) {
		return ""
	}
	for _, tool := range tools {
		if len(tool) <= longestName && !matchesAny(entries, tool) &&
			levenshtein.ComputeDistance(eval.Fold(p.written), eval.Fold(tool)) <= min(typos, len(tool)/3) {
			return tool
		}
	}
	return ""
}
