package target

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

const defaultMaxSteps = 20

func (t *modelTarget) maxSteps() int { return cmp.Or(t.settings.MaxSteps, defaultMaxSteps) }

// toolLoop is one answer of a model that may take several replies: it calls tools and reads their results until it answers in words.
type toolLoop struct {
	*modelTarget
	call    Call
	request llm.Request
	mocks   *mockSet
	totals  totals
	trace   eval.Trace
}

// runLoop returns the model's answer, with its trace. After an error the output has only the trace so far.
func (t *modelTarget) runLoop(ctx context.Context, call Call, q renderedPrompt) (eval.Output, error) {
	session := cmp.Or(call.Session, &Session{})
	if session.mocks == nil {
		mocks, err := t.tools.mocks(call.Case)
		if err != nil {
			return eval.Output{}, err
		}
		session.mocks = newMockSet(mocks)
	}
	l := &toolLoop{modelTarget: t, call: call, request: t.request(call, q), mocks: session.mocks}
	if l.request.System != "" {
		l.trace = append(l.trace, messageStep("system", l.request.System))
	}
	// The input's earlier turns stay out of the trace, or their calls and words would be scored as the model's.
	l.trace = append(l.trace, messageStep("user", lastUserTurn(q.messages).TextWithPlaceholders()))
	given := len(l.request.Messages)
	last, err := l.run(ctx)
	if err != nil {
		return eval.Output{Trace: l.trace}, err
	}
	session.added = l.request.Messages[given:]
	return l.totals.output(last, l.trace), nil
}

// run returns the model's last reply, with Ended set.
func (l *toolLoop) run(ctx context.Context) (eval.Output, error) {
	answers := l.tools.answersCalls(l.call.Case)
	for step := 1; ; step++ {
		reply, err := l.call.Asker.Ask(ctx, l.request)
		if err != nil {
			return eval.Output{}, err
		}
		output := l.output(l.call, reply)
		firstCall := l.addReply(reply, output)
		if err := cmp.Or(l.trace.CheckSize(), l.call.journal().Flush(ctx)); err != nil {
			return eval.Output{}, err
		}
		switch output.Ended = eval.EndDone; {
		case len(reply.ToolCalls) == 0 || !answers:
			return output, nil
		// The calls of a reply that was cut off may be incomplete. Like those of the last step allowed, they are not carried out.
		case output.CutOff || output.Refused || step == l.maxSteps():
			output.Ended = eval.EndMaxSteps
			return output, nil
		}
		for i, call := range reply.ToolCalls {
			if err := l.answerCall(ctx, call, &l.trace[firstCall+i]); err != nil {
				return eval.Output{}, err
			}
		}
	}
}

// addReply adds a reply to the conversation, the trace and the totals. It returns the place of its first call in the trace.
func (l *toolLoop) addReply(reply llm.Reply, output eval.Output) (firstCall int) {
	_, text := eval.SplitThoughts(reply.Text)
	if text != "" || len(reply.ToolCalls) > 0 { // Providers refuse an empty turn.
		turn := eval.Message{Role: "assistant", Content: reply.Text, ToolCalls: reply.ToolCalls, Reasoning: reply.Reasoning}
		l.request.Messages = append(slices.Clip(l.request.Messages), turn)
	}
	parent := 0
	if text != "" || len(reply.ToolCalls) == 0 {
		step := messageStep("assistant", text)
		step.StartMS, step.DurationMS = l.totals.elapsedMS(), output.LatencyMS
		l.trace = append(l.trace, step)
		parent = len(l.trace)
	}
	l.totals.add(output)
	firstCall = len(l.trace)
	for _, call := range reply.ToolCalls {
		step := callStep(call)
		step.Parent, step.StartMS = parent, l.totals.elapsedMS()
		l.trace = append(l.trace, step)
	}
	return firstCall
}

func (l *toolLoop) answerCall(ctx context.Context, call eval.ToolCall, step *eval.Step) error {
	key := fmt.Sprint("tool:", len(l.request.Messages), ":", eval.Fingerprint(call))
	result, err := l.tools.answer(ctx, l.call.journal(), key, l.mocks, call)
	if err != nil {
		return err
	}
	step.Result, step.Failed, step.StartMS, step.DurationMS = &result.Text, result.Failed, l.totals.elapsedMS(), result.DurationMS
	l.totals.addToolCall(result)
	l.request.Messages = append(l.request.Messages, eval.Message{Role: "tool", ToolCallID: call.ID, Content: result.Text})
	return l.trace.CheckSize()
}

func messageStep(role, text string) eval.Step {
	return eval.Step{Kind: eval.MessageStep, Role: role, Text: text}
}

func callStep(call eval.ToolCall) eval.Step {
	return eval.Step{Kind: eval.ToolCallStep, CallID: call.ID, Name: call.Name, Arguments: call.Arguments}
}

// IsMultiStep reports whether a case's sample is a conversation or a tool loop, in which each call waits for the one before.
func IsMultiStep(t Target, c *eval.Case) bool {
	switch t := t.(type) {
	case *conversation:
		return true
	case *modelTarget:
		return t.tools.answersCalls(c)
	}
	return false
}
