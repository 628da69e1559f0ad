package otlp

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// timedStep is a step before it has its number.
type timedStep struct {
	eval.Step
	start, end int64
	// call is the model call that wrote this message or asked for this tool. span is the tool's, the retrieval's or the call's.
	call *Call
	span *Span
}

// Steps returns opening followed by what the application did: the models' messages, the tool calls and the retrievals.
// As in a transcript, a reply that only calls tools adds no message. The steps of a partial trace end with a gap.
func (t *Trace) Steps(opening eval.Trace) eval.Trace {
	steps := slices.Clone(opening)
	origin, _ := t.bounds()
	messages, tools := map[*Call]int{}, map[*Span]int{}
	for _, s := range t.steps {
		s.StartMS, s.DurationMS = milliseconds(origin, s.start), milliseconds(s.start, s.end)
		if s.Parent = messages[s.call]; s.Parent == 0 && s.span != nil {
			s.Parent = t.enclosingStep(s.span, tools)
		}
		if steps = append(steps, s.Step); s.Kind == eval.MessageStep {
			messages[s.call] = len(steps)
		} else if s.span != nil {
			tools[s.span] = len(steps)
		}
	}
	if t.Partial != "" {
		steps = append(steps, eval.Step{Kind: eval.GapStep, Text: t.Partial})
	}
	return steps
}

// enclosingStep returns the number of the tool call or retrieval that s is part of, or 0.
func (t *Trace) enclosingStep(s *Span, numbers map[*Span]int) int {
	for range maxDepth {
		if s = t.byID[s.Parent]; s == nil || numbers[s] > 0 {
			break
		}
	}
	return numbers[s]
}

func (t *Trace) findSteps() []timedStep {
	var steps []timedStep
	requests := map[string][]int{} // by tool, the places in steps of the calls that no span has answered yet
	for _, c := range t.Calls {
		if c.Failed || c.Reply != nil && (c.Reply.Content != "" || c.Reply.ToolCalls == nil) {
			step := eval.Step{Kind: eval.MessageStep, Role: "assistant", Failed: c.Failed}
			if c.Reply != nil {
				step.Text = c.Reply.Content
			}
			steps = append(steps, timedStep{Step: step, start: cmp.Or(c.Start, c.End), end: c.End, call: c, span: &c.Span})
		}
		for i := 0; c.Reply != nil && i < len(c.Reply.ToolCalls); i++ {
			call := c.Reply.ToolCalls[i]
			requests[call.Name] = append(requests[call.Name], len(steps))
			step := eval.Step{Kind: eval.ToolCallStep, CallID: call.ID, Name: call.Name, Arguments: call.Arguments}
			steps = append(steps, timedStep{Step: step, start: c.End, call: c})
		}
	}
	for _, s := range t.toolsAndRetrievals() {
		found := timedStep{Step: *s.Step, start: s.Start, end: s.End, span: s}
		found.Failed = s.Failed
		waiting := requests[found.Name]
		if at := matchRequest(steps, waiting, found); at >= 0 && s.Kind == ToolSpan {
			request := &steps[waiting[at]]
			if found.call, found.CallID = request.call, cmp.Or(request.CallID, found.CallID); request.Arguments != nil {
				found.Arguments = request.Arguments // A span may have them in Python's syntax, or with the framework's additions.
			}
			*request, requests[found.Name] = found, slices.Delete(waiting, at, at+1)
		} else {
			steps = append(steps, found)
		}
	}
	t.addResultsFromPrompts(steps)
	slices.SortStableFunc(steps, func(a, b timedStep) int { return cmp.Compare(a.start, b.start) })
	return steps
}

// toolsAndRetrievals returns their spans, without the inner one of two that traced the same work.
func (t *Trace) toolsAndRetrievals() (found []*Span) {
	for _, s := range t.spans {
		if s.Step == nil {
			continue
		}
		outer := t.enclosing(s)
		wrapped := outer != nil && outer != s && outer.Step != nil && outer.Kind == s.Kind && outer.Step.Name == s.Step.Name &&
			(outer.Step.CallID == s.Step.CallID || outer.Step.CallID == "" || s.Step.CallID == "")
		if !wrapped {
			found = append(found, s)
		} else if outer.Step.Result == nil {
			step := *outer.Step
			step.Result, outer.Step = s.Step.Result, &step
		}
	}
	return found
}

// maxCandidates bounds the work of matching one span.
const maxCandidates = 1000

// matchRequest returns the place in waiting of the request that a tool's span answers, or -1. Ids may be missing or may
// repeat, so it prefers the same id, then the same arguments, then the latest model call, and then that call's first request.
func matchRequest(steps []timedStep, waiting []int, span timedStep) int {
	best, bestRank := -1, 0
	for at, i := range waiting[:min(len(waiting), maxCandidates)] {
		request, rank := &steps[i], 1
		if request.call.Start-clockSlack > span.start && span.start > 0 {
			break
		}
		if request.CallID != "" && request.CallID == span.CallID {
			rank += 2
		}
		if bytes.Equal(request.Arguments, span.Arguments) {
			rank++
		}
		if rank > bestRank || rank == bestRank && request.call != steps[waiting[best]].call && request.call.End <= span.start {
			best, bestRank = at, rank
		}
	}
	return best
}

// addResultsFromPrompts finds the result of a tool that has no span, or none with a result, in the next prompt that has its id.
func (t *Trace) addResultsFromPrompts(steps []timedStep) {
	unanswered := map[*Call][]*timedStep{}
	for i := range steps {
		if s := &steps[i]; s.Kind == eval.ToolCallStep && s.Result == nil && s.CallID != "" {
			unanswered[s.call] = append(unanswered[s.call], s)
		}
	}
	waiting := map[string][]*timedStep{}
	for _, c := range t.Calls {
		for _, m := range slices.Backward(c.Input) { // Where ids repeat, the latest result is the new one.
			if queue := waiting[m.ToolCallID]; m.Role == "tool" && len(queue) > 0 {
				queue[len(queue)-1].Result, waiting[m.ToolCallID] = new(m.Content), queue[:len(queue)-1]
			}
		}
		for _, s := range unanswered[c] {
			waiting[s.CallID] = append(waiting[s.CallID], s)
		}
	}
}
