package target

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// conversationTrace joins the steps of a conversation's turns.
type conversationTrace struct{ steps eval.Trace }

// stepsOf returns an output's trace, with a step for whatever the output has and its trace lacks.
func stepsOf(o eval.Output, answered bool) eval.Trace {
	steps := slices.Clone(o.Trace)
	lacks := func(kind eval.StepKind) bool {
		return !slices.ContainsFunc(o.Trace, func(s eval.Step) bool { return s.Kind == kind })
	}
	_, text := eval.SplitThoughts(o.Text)
	answer := messageStep("assistant", text)
	if len(steps) == 0 {
		answer.StartMS, answer.DurationMS = new(0.0), o.LatencyMS
	} else if last := steps[len(steps)-1]; last.Role == "assistant" && (last.Text == o.Text || last.Text == text) {
		answer, steps = last, steps[:len(steps)-1]
		answer.Text = text
	} else if endsWithCalls := last.Kind == eval.ToolCallStep && last.Result == nil; endsWithCalls && answersLast(steps, text) {
		answered = false
	}
	if o.Documents != nil && lacks(eval.RetrievalStep) {
		steps = append(steps, eval.Step{Kind: eval.RetrievalStep, Documents: o.Documents})
	}
	for _, call := range o.ToolCalls {
		if lacks(eval.ToolCallStep) {
			steps = append(steps, callStep(call))
		}
	}
	if answered {
		steps = append(steps, answer)
	}
	return steps
}

// answersLast reports whether text is empty, or is that of the message which made the last call.
func answersLast(steps eval.Trace, text string) bool {
	parent := steps[len(steps)-1].Parent
	return text == "" || parent > 0 && steps[parent-1].Text == text
}

// addTurn adds what the user wrote and the target's steps, and returns those steps. An application may report the whole conversation
// in each turn, so the steps that repeat history are left out. startMS is when the turn began, or nil.
func (t *conversationTrace) addTurn(turn int, written string, history []eval.Message, steps eval.Trace, startMS *float64) eval.Trace {
	latest := latestUserStep(steps, history)
	for _, step := range steps[:latest+1] {
		if turn == 1 && step.Role == "system" {
			t.steps = append(t.steps, eval.Step{Kind: eval.MessageStep, Role: "system", Text: step.Text, Turn: turn})
		}
	}
	earlier := t.steps
	t.steps = append(t.steps, eval.Step{Kind: eval.MessageStep, Role: "user", Text: written, Turn: turn, StartMS: startMS})
	first, numbers := len(t.steps), map[int]int{}
	for i, step := range steps {
		if i <= latest && repeatsHistory(step, earlier, history) {
			continue
		}
		if step.Turn, step.Parent = turn, numbers[step.Parent]; step.StartMS != nil && startMS != nil {
			step.StartMS = new(*startMS + *step.StartMS)
		} else {
			step.StartMS = nil
		}
		t.steps = append(t.steps, step)
		numbers[i+1] = len(t.steps)
	}
	return t.steps[first:]
}

// latestUserStep returns the place of the user's latest message among a turn's steps, or -1. User messages after it are the
// application's own, such as its prompts to other agents.
func latestUserStep(steps eval.Trace, history []eval.Message) int {
	latest := strings.TrimSpace(lastUserTurn(history).TextWithPlaceholders())
	// The application may have reworded the message, and the user may have said the same before.
	for _, matches := range []func(string) bool{
		func(text string) bool { return strings.TrimSpace(text) == latest },
		func(string) bool { return true },
	} {
		times, found := 0, -1
		for _, m := range history {
			if m.Role == "user" && matches(m.TextWithPlaceholders()) {
				times++
			}
		}
		for i, step := range steps {
			if step.Role == "user" && matches(step.Text) && times > 0 {
				times, found = times-1, i
			}
		}
		if found >= 0 {
			return found
		}
	}
	return -1
}

// repeatsHistory reports whether a step from before the user's latest message is an old one. A retrieval that fed the prompt is new.
func repeatsHistory(step eval.Step, earlier eval.Trace, history []eval.Message) bool {
	if step.Kind != eval.ToolCallStep || step.DurationMS != nil { // A timed call was seen to run in this turn.
		return step.Kind == eval.MessageStep
	}
	same := func(call eval.ToolCall) bool {
		return call.Name == step.Name && sameJSON(argumentsOf(call), argumentsOf(eval.ToolCall{Arguments: step.Arguments}))
	}
	return slices.ContainsFunc(earlier, func(s eval.Step) bool { return same(eval.ToolCall{Name: s.Name, Arguments: s.Arguments}) }) ||
		slices.ContainsFunc(history, func(m eval.Message) bool { return slices.ContainsFunc(m.ToolCalls, same) })
}

// toolTurns returns as messages the calls and results that an application reported, so that it is reminded of them in later turns.
// Calls that only spans showed are left out: tracing must not change what the application is sent.
func toolTurns(steps eval.Trace, turn int) (messages []eval.Message) {
	for i, step := range steps {
		if step.Kind == eval.ToolCallStep && step.Result != nil && step.DurationMS == nil && step.StartMS == nil {
			call := eval.ToolCall{ID: cmp.Or(step.CallID, fmt.Sprintf("call_%d_%d", turn, i)), Name: step.Name}
			// Written anew, since the journal may reformat them.
			call.Arguments = []byte(eval.Text(argumentsOf(eval.ToolCall{Arguments: step.Arguments})))
			messages = append(messages, eval.Message{Role: "assistant", ToolCalls: []eval.ToolCall{call}},
				eval.Message{Role: "tool", ToolCallID: call.ID, Content: *step.Result})
		}
	}
	return messages
}
