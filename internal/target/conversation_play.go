package target

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// finishedSessionKey is the journal's key for the id of a session whose conversation reached its end.
const finishedSessionKey = "session"

// dialogue is one conversation in progress.
type dialogue struct {
	*conversation
	script
	call Call
	// history is what the target is sent. said is what the user has written and read.
	history, said []eval.Message
	trace         conversationTrace
	totals        totals
	// last is the target's latest answer, and prompt the rendered prompt of its first.
	last   eval.Output
	prompt string
	// userIsDone is set once the simulated user has ended the conversation.
	userIsDone bool
}

// Answer holds the case's conversation. After an error the output has only the trace so far.
func (t *conversation) Answer(ctx context.Context, call Call) (eval.Output, string, error) {
	if t.sessions != nil {
		if err := t.sessions.Acquire(ctx, 1); err != nil {
			return eval.Output{}, "", err
		}
		defer t.sessions.Release(1)
	}
	c, err := t.start(ctx, call)
	if err != nil {
		return eval.Output{}, "", err
	}
	defer c.call.Session.end()
	if c.last.Ended, err = c.play(ctx); err == nil && t.stateful {
		err = call.journal().Put(ctx, finishedSessionKey, c.call.Session.ID)
	}
	if err != nil {
		return eval.Output{Trace: c.trace.steps}, c.prompt, err
	}
	return c.totals.output(c.last, c.trace.steps), c.prompt, call.journal().Flush(ctx)
}

func (t *conversation) start(ctx context.Context, call Call) (_ *dialogue, err error) {
	c := &dialogue{conversation: t, call: call}
	if c.script, err = t.script(call.Case); err != nil {
		return nil, err
	}
	own := call.Case
	if t.app != nil {
		// The attachments are read once here. Read in each turn, they would bring back the input in place of the conversation.
		if own, err = own.ForProgram(); err != nil {
			return nil, err
		}
		if own.Messages != nil {
			c.opening = slices.Clone(own.Messages)
		}
	}
	c.call.Case = &eval.Case{
		ID: own.ID, Hash: own.Hash, Fields: own.Fields, Context: own.Context, Tags: own.Tags, Difficulty: own.Difficulty,
		MustPass: own.MustPass, Position: own.Position,
	}
	c.history, c.said = c.opening, wordsOf(c.opening)
	// A finished session is replayed from the journal. An unfinished one is lost to the application, so its id is not used again.
	id, finished, err := call.journal().Get(ctx, finishedSessionKey)
	if !finished {
		id = strings.ToLower(rand.Text())
	}
	c.call.Session = &Session{ID: id}
	return c, err
}

// wordsOf returns what the user and the assistant wrote to each other.
func wordsOf(messages []eval.Message) []eval.Message {
	return slices.DeleteFunc(slices.Clone(messages), func(m eval.Message) bool {
		return m.Role != "user" && m.Role != "assistant" || len(m.ToolCalls) > 0
	})
}

// play takes turns until the conversation ends, and says why it did.
func (c *dialogue) play(ctx context.Context) (eval.TraceEnd, error) {
	for turn := 1; ; turn++ {
		if turn > 1 || !c.asks {
			// The user is asked even after the last turn allowed, since only the user knows whether that turn was enough.
			text, err := c.nextMessage(ctx)
			switch {
			case err != nil:
				return "", err
			case text == "":
				return eval.EndDone, nil
			case turn > c.maxTurns:
				return eval.EndMaxTurns, nil
			}
			message := eval.Message{Role: "user", Content: text}
			c.history, c.said = append(c.history, message), append(c.said, message)
		}
		if err := c.takeTurn(ctx, turn); err != nil {
			if llm.MustPropagate(ctx, err) {
				return "", err
			}
			return "", fmt.Errorf("turn %d: %w", turn, err)
		}
		if ended := c.last.Ended; ended != "" && ended != eval.EndDone {
			return ended, nil
		}
	}
}

// nextMessage returns what the user says next, or "" if the user has no more to say.
func (c *dialogue) nextMessage(ctx context.Context) (text string, err error) {
	if len(c.turns) == 0 && (c.scenario == "" || c.userIsDone) {
		return "", nil
	}
	if n := len(c.history); n > len(c.opening) && len(c.history[n-1].ToolCalls) > 0 {
		return "", fmt.Errorf(`no mock answers the call %s, so the conversation cannot go on; give the tool a result, or the case "mocks"`,
			describeCall(c.history[n-1].ToolCalls[0]))
	}
	if len(c.turns) > 0 {
		text, c.turns = c.turns[0].User, c.turns[1:]
		return text, nil
	}
	text, c.userIsDone, err = c.User.next(ctx, c.call, c.scenario, c.said)
	return text, err
}

// takeTurn has the target answer the conversation so far.
func (c *dialogue) takeTurn(ctx context.Context, turn int) error {
	user, start := lastUserTurn(c.history), c.totals.elapsedMS()
	written := user.TextWithPlaceholders()
	output, prompt, err := c.ask(ctx)
	if prompt != "" {
		user.SetText(prompt) // Later turns repeat this one as it was sent.
	}
	if turn == 1 {
		c.prompt = prompt
	}
	added := c.trace.addTurn(turn, written, c.history, stepsOf(output, err == nil), start)
	if err != nil {
		return err
	}
	c.totals.add(output)
	_, text := eval.SplitThoughts(output.Text)
	answer := eval.Message{Role: "assistant", Content: text}
	if c.last, c.said = output, append(c.said, answer); c.app == nil {
		c.history = append(c.history, c.call.Session.added...)
	} else {
		c.history = append(append(c.history, toolTurns(added, turn)...), answer)
	}
	return c.trace.steps.CheckSize()
}

// ask gets one turn's answer. A model's replies reach the journal through the Asker, and an application's here.
func (c *dialogue) ask(ctx context.Context) (eval.Output, string, error) {
	call := c.call
	if c.app == nil {
		call.Case = turnCase(call.Case, c.history, "")
		return c.Target.Answer(ctx, call)
	}
	call.Case = turnCase(call.Case, c.history, call.Session.ID)
	key := eval.Fingerprint(c.history)
	if c.stateful {
		key += ":" + call.Session.ID
	}
	return call.journal().Answer(ctx, key, func() (eval.Output, string, error) { return c.Target.Answer(ctx, call) })
}

// mayKeepSessions reports whether an application may remember the turns of a conversation. It is false only if the request's
// templates, or the program's own files, show that it reads the messages and not the session's id.
func (a *application) mayKeepSessions() bool {
	if request, isHTTP := a.caller.(*httpCaller); isHTTP {
		return request.uses("session_id") || !request.uses("messages")
	}
	_, files := a.caller.describe()
	code := strings.Join(a.Command, " ")
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Size() <= 1<<20 {
			content, _ := os.ReadFile(file)
			code += string(content)
		}
	}
	code = strings.ToLower(code)
	return strings.Contains(code, "session_id") || !strings.Contains(code, "messages")
}
