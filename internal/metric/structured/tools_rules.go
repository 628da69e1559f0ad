package structured

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

const regexpFix = "write it in RE2 syntax, which has no lookaround, inside 'single quotes'"

// callRules says which calls count, and how they are compared with the expected ones.
type callRules struct {
	only, ignore, forbid              []toolPattern
	ordered, extraCalls, missingCalls bool
	// dropFailed leaves out the calls that had no effect. failed, which may be nil, matches their results.
	dropFailed bool
	failed     *regexp.Regexp
	arguments  comparison
}

func (r *callRules) counts(tool string) bool {
	return (r.only == nil || matchesAny(r.only, tool)) && !matchesAny(r.ignore, tool)
}

// checkWhole returns an error if steps of the output's trace are missing.
func checkWhole(output *eval.Output) error {
	if why, partial := output.Trace.Partial(); partial {
		return fmt.Errorf("the trace is partial, so it does not show everything that was called: %s", why)
	}
	return nil
}

// checkKnown returns an error unless the output shows every call, and the results too if the rules need them.
func (r *callRules) checkKnown(output *eval.Output) error {
	if r.dropFailed && output.TraceDropped {
		return eval.ErrTraceDropped
	}
	return checkWhole(output)
}

// toolPattern is an entry of an option that names tools.
type toolPattern struct {
	option, written string
	*regexp.Regexp
}

func matchesAny(patterns []toolPattern, tool string) bool {
	return slices.ContainsFunc(patterns, func(p toolPattern) bool { return p.written == tool || p.MatchString(tool) })
}

// parseToolPatterns reads names, names with the wildcards * and ?, and regular expressions. Each must match a tool's whole name,
// unless it has an anchor of its own.
func parseToolPatterns(option string, entries []string, problems *problem.List) (patterns []toolPattern) {
	if entries != nil && len(entries) == 0 && option != "ignore" && option != "forbid" {
		problems.Add(problem.AtKey(option, option+" is empty, so no call would count", "name the tools, or remove the key"))
	}
	for _, entry := range entries {
		entry = strings.TrimSpace(entry)
		source := entry
		if !strings.ContainsAny(entry, `^$()[]{}|+\`) && !strings.Contains(entry, ".*") {
			source = strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(entry))
		}
		pattern, err := regexp.Compile(source)
		switch {
		case entry == "" || strings.Contains(entry, ", "):
			problems.Add(problem.AtKey(option, fmt.Sprintf("%q is not the name of a tool", entry),
				"write a list, such as [refund, cancel_*]"))
			continue
		case err != nil:
			problems.Add(problem.AtKey(option, fmt.Sprintf("%q is not a pattern: %v", entry, err), regexpFix))
			continue
		case !strings.HasPrefix(entry, "^") && !strings.HasSuffix(entry, "$"):
			if whole, err := regexp.Compile("^(?:" + source + ")$"); err == nil {
				pattern = whole
			}
		}
		patterns = append(patterns, toolPattern{option, entry, pattern})
	}
	return patterns
}

// parseFailed compiles the option failed. It returns nil if that is not set.
func parseFailed(source string, problems *problem.List) *regexp.Regexp {
	if source == "" {
		return nil
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		problems.Add(problem.AtKey("failed", "failed: "+err.Error(), regexpFix))
	}
	return pattern
}
