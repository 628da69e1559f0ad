package otlp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/assay/assay/internal/eval"
)

// missingParent says which span is known to be missing, or returns "". A span is exported when it ends, so parents come last.
func (t *Trace) missingParent(callers []string) string {
	var root, orphan *Span
	for _, s := range t.spans {
		switch {
		case t.byID[s.Parent] != nil:
		case s.Parent == "" || slices.Contains(callers, s.Parent) || s.Entry && callers == nil:
			root = cmp.Or(root, s)
		default:
			orphan = cmp.Or(orphan, s)
		}
	}
	switch {
	case len(t.spans) == 0:
		return "no span has arrived"
	case root == nil:
		return "its root span has not arrived"
	case orphan != nil && !t.exportsOnlySteps(root):
		return fmt.Sprintf("the span %s, which is the parent of %s, has not arrived", orphan.Parent, orphan.ID)
	}
	return ""
}

// minCoverage is the share of the root's time that the steps must fill, where the spans between them are missing.
const minCoverage = 0.9

// exportsOnlySteps reports whether the spans between the root and the steps were left out on purpose, as a library does
// that exports its own spans and not its framework's. Then no span has its parent, and there is no time for a lost one.
func (t *Trace) exportsOnlySteps(root *Span) bool {
	var covered int64
	reached := root.Start
	for _, s := range t.spans {
		if s != root && (s.Kind == "" || t.byID[s.Parent] != nil) {
			return false
		}
		if s != root && s.End > reached {
			covered, reached = covered+s.End-max(s.Start, reached), s.End
		}
	}
	return len(t.Calls) > 1 && root.End > root.Start && float64(covered) >= minCoverage*float64(root.End-root.Start)
}

// shortestCall is less than a model takes to answer.
const shortestCall = int64(150 * time.Millisecond)

// missingCall looks for a lost export in the middle of a trace, which leaves no span without its parent. It shows when a
// prompt has more calls to a tool since the user last spoke than the first prompt and the trace's steps account for.
// Frameworks also write tool calls into prompts themselves, so there must have been time for a model to make the call.
func (t *Trace) missingCall() string {
	if len(t.Calls) == 0 || t.Calls[0].Input == nil || t.Unread() != nil {
		return ""
	}
	known := countCalls(t.Calls[0].Input)
	for _, s := range t.steps {
		known[s.Name]++
	}
	var busyUntil int64
	steps := t.steps
	for _, c := range t.Calls[1:] {
		for ; len(steps) > 0 && steps[0].start <= c.Start && steps[0].call != c; steps = steps[1:] {
			if steps[0].end < c.End { // A tool that lasts longer is the one that made the call.
				busyUntil = max(busyUntil, steps[0].start, steps[0].end)
			}
		}
		counts := countCalls(c.Input[lastUserMessage(c.Input)+1:])
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			if counts[name] > known[name] && c.Start-busyUntil >= shortestCall {
				return fmt.Sprintf("a prompt shows a call to the tool %s that no span records", eval.Quote(name))
			}
			known[name] = max(known[name], counts[name])
		}
	}
	return ""
}

func countCalls(messages []eval.Message) map[string]int {
	counts := map[string]int{}
	for _, m := range messages {
		for _, call := range m.ToolCalls {
			counts[call.Name]++
		}
	}
	return counts
}

// lastUserMessage returns the place of the user's last message, or -1.
func lastUserMessage(messages []eval.Message) int {
	for i, m := range slices.Backward(messages) {
		if m.Role == "user" {
			return i
		}
	}
	return -1
}
