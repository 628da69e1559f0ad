package otlp

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/eval"
)

// clockSlack allows for instrumentations that round times to milliseconds, or read the clock a moment apart.
const clockSlack = int64(5 * time.Millisecond)

// mergeCalls returns one Call for each call, however many layers of instrumentation traced it.
func (t *Trace) mergeCalls() []*Call {
	inner := map[*Span][]*Span{}
	var outermost []*Span
	for _, s := range t.spans {
		if s.Kind != ModelSpan {
			continue
		}
		if outer := t.enclosing(s); outer != nil && outer.Kind == ModelSpan {
			inner[outer] = append(inner[outer], s)
		} else {
			outermost = append(outermost, s)
		}
	}
	var calls []*Call
	visited := map[*Span]bool{}
	var unwrap func(s *Span) []*Call
	unwrap = func(s *Span) (within []*Call) {
		visited[s] = true
		for _, child := range inner[s] {
			if !visited[child] {
				within = append(within, unwrap(child)...)
			}
		}
		return mergeWrapper(&Call{Span: *s, SpanIDs: append([]string{s.ID}, s.logIDs...)}, within)
	}
	for _, s := range slices.Concat(outermost, t.spans) { // Spans whose parents form a circle are under no outermost one.
		if s.Kind == ModelSpan && !visited[s] {
			calls = append(calls, unwrap(s)...)
		}
	}
	slices.SortStableFunc(calls, func(a, b *Call) int { return cmp.Compare(cmp.Or(a.Start, a.End), cmp.Or(b.Start, b.End)) })
	return mergeTwins(calls)
}

// mergeWrapper returns the calls that a model span and the calls within it stand for. The outer span is usually a
// framework's record of the last of them, with the others being its retries.
func mergeWrapper(outer *Call, within []*Call) []*Call {
	for _, c := range slices.Backward(within) {
		if outer.Reply != nil && c.Reply != nil && len(outer.Reply.ToolCalls) > 0 && !sameFirstTool(outer.Reply, c.Reply) {
			continue // Google ADK keeps a call's span open while the agent that it handed over to works.
		}
		if slices.ContainsFunc(within, func(other *Call) bool { return other != c && !other.Failed }) {
			outer.Tokens, outer.CostUSD = c.Tokens, c.CostUSD // The outer span's usage is a sum, and not this call's.
		}
		c.absorb(outer)
		return within
	}
	return append(within, outer)
}

func sameFirstTool(a, b *eval.Message) bool {
	return len(b.ToolCalls) > 0 && a.ToolCalls[0].Name == b.ToolCalls[0].Name
}

// absorb adds an outer span's record of the same call. The call keeps its id, unless only the outer span has the reply.
func (c *Call) absorb(outer *Call) {
	if c.Reply == nil && outer.Reply != nil {
		c.ID, c.Failed = outer.ID, outer.Failed
	}
	c.fillFrom(&outer.Span)
	c.SpanIDs = append(c.SpanIDs, outer.SpanIDs...)
}

// mergeTwins merges the spans of one call that have different parents, as those of LangChain and of the provider's
// SDK do. calls is in order of start.
func mergeTwins(calls []*Call) []*Call {
	replies, scopes := make([]string, len(calls)), make([][]string, len(calls))
	for i, c := range calls {
		replies[i], scopes[i] = replyKey(c.Reply), []string{c.Scope}
	}
	for i, a := range calls {
		for j := i + 1; j < len(calls) && calls[j].Start <= a.End && a.Start > 0; j++ {
			b := calls[j]
			sameResponse := a.ResponseID != "" && a.ResponseID == b.ResponseID
			switch {
			case slices.ContainsFunc(scopes[j], func(scope string) bool { return slices.Contains(scopes[i], scope) }):
				continue // One instrumentation traces a call once, so these are two calls at the same time.
			case !a.encloses(b) && !b.encloses(a), a.Failed != b.Failed:
				continue
			case !sameResponse && (replies[i] != replies[j] && a.Reply != nil && b.Reply != nil || !sameModel(a, b)):
				continue
			}
			if !a.encloses(b) {
				*a, *b = *b, *a
			}
			b.absorb(a)
			calls[i], replies[j], scopes[j] = nil, cmp.Or(replies[j], replies[i]), append(scopes[j], scopes[i]...)
			break
		}
	}
	return slices.DeleteFunc(calls, func(c *Call) bool { return c == nil })
}

func (c *Call) encloses(other *Call) bool {
	return c.Start-clockSlack <= other.Start && other.End-clockSlack <= c.End
}

// sameModel allows for a provider's name before a model's, and for a date after it.
func sameModel(a, b *Call) bool {
	return a.RequestModel == b.RequestModel || strings.Contains(a.Model, b.RequestModel) || strings.Contains(b.Model, a.RequestModel)
}

// replyKey is equal for two records of one reply. It leaves out the calls' ids, which not every instrumentation has.
func replyKey(reply *eval.Message) string {
	if reply == nil {
		return ""
	}
	parts := []string{strings.TrimSpace(reply.Content)}
	for _, call := range reply.ToolCalls {
		parts = append(parts, call.Name, string(call.Arguments))
	}
	return eval.Fingerprint(parts)
}

// maxFilledPrompts bounds how often one prompt is copied.
const maxFilledPrompts = 100

// fillPrompts gives a call that has only a reply the conversation so far. Some libraries record the prompt of the first call alone.
func (t *Trace) fillPrompts() {
	results := map[*Call][]eval.Message{}
	for _, step := range t.steps {
		if step.Kind == eval.ToolCallStep && step.Result != nil {
			results[step.call] = append(results[step.call], eval.Message{Role: "tool", Content: *step.Result, ToolCallID: step.CallID})
		}
	}
	var previous *Call
	filled := 0
	for _, c := range t.Calls {
		if c.Input == nil && c.Reply != nil && previous != nil && filled < maxFilledPrompts {
			c.Input = slices.Concat(previous.Input, []eval.Message{*previous.Reply}, results[previous])
			filled++
		}
		if c.HasText() {
			previous = c
		}
	}
}
