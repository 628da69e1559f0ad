package logs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/llm"
)

// Entry is one logged request. Its input has no system turn, and is text or OpenAI's chat messages.
type Entry struct {
	event.Event
	// Source says where the request was logged.
	Source string
	// Answered is false if the log has only the request.
	Answered bool
	// Times is how often the input was logged, or 0 if that is not known. Why says why the entry was picked.
	Times int
	Why   string

	// key identifies the input. caseID is set for a case of a run, and batchID for a request whose result is in another row.
	key             uint64
	caseID, batchID string
	systemPrompt    string
	hadTools        bool
	hadAttachment   bool
}

var errNoQuestion = errors.New("it has no message from a user")

// normalizeInput drops the input's system turns, and gives the rest one form, whichever API it was sent to.
func (e *Entry) normalizeInput() error {
	turns, isList := e.Input.([]any)
	if !isList {
		if strings.TrimSpace(eval.Text(e.Input)) == "" {
			return errNoQuestion
		}
		return nil
	}
	messages := eval.Conversation(turns)
	if messages == nil { // The Responses API's items are no case's input, but they are a transcript.
		trace, err := eval.ParseTranscript(turns)
		if _, partial := trace.Partial(); err != nil || partial {
			return errors.New("its messages are not in OpenAI's or Anthropic's form, or hold a tool's result without its call")
		}
		messages = eval.Conversation(chatMessages(trace))
	}
	var kept []any
	asked := ""
	for _, m := range messages {
		text := m.TextWithPlaceholders()
		switch m.Role {
		case "system":
			e.systemPrompt += text
			continue
		case "user":
			asked = cmp.Or(asked, text)
			e.hadAttachment = e.hadAttachment || m.Parts != nil || slices.ContainsFunc(strings.Split(text, "\n"), isPlaceholder)
		}
		kept = append(kept, m.ChatMessage(text))
	}
	if e.Input = kept; len(kept) == 1 {
		e.Input = asked
	}
	if strings.TrimSpace(asked) == "" {
		return errNoQuestion
	}
	return nil
}

func isPlaceholder(line string) bool {
	return line == "[image]" || line == "[file]" || line == "[document]" || line == "[audio]"
}

// chatMessages writes a trace as OpenAI's chat messages, without its retrievals.
func chatMessages(trace eval.Trace) (messages []any) {
	for i := 0; i < len(trace); {
		step := trace[i]
		m, parent := eval.Message{Role: "assistant"}, step.Parent
		switch {
		case step.Kind == eval.MessageStep:
			m.Role, m.Content, parent = step.Role, step.Text, i+1
			i++
		case step.Kind != eval.ToolCallStep:
			i++
			continue
		}
		var results []any
		for ; i < len(trace) && trace[i].Kind == eval.ToolCallStep && trace[i].Parent == parent && m.Role == "assistant"; i++ {
			call := eval.ToolCall{ID: cmp.Or(trace[i].CallID, fmt.Sprint("call_", i)), Name: trace[i].Name, Arguments: trace[i].Arguments}
			if m.ToolCalls = append(m.ToolCalls, call); trace[i].Result != nil {
				result := (&eval.Message{Role: "tool", ToolCallID: call.ID}).ChatMessage(*trace[i].Result)
				if results = append(results, result); trace[i].Failed {
					result["is_error"] = true
				}
			}
			if parent == 0 { // Nothing shows that the next call was made together with this one.
				i++
				break
			}
		}
		messages = append(append(messages, m.ChatMessage(m.Content)), results...)
	}
	return messages
}

// Row returns the entry as a dataset's row. The logged answer is its output, which a suite with no target scores.
func (e *Entry) Row(addedAt string) map[string]any {
	row := e.CaseFields()
	row["id"], row["source"], row["added_at"] = cmp.Or(e.caseID, fmt.Sprintf("log-%010x", e.key>>24)), e.Source, addedAt
	if row["notes"] = e.Why + "."; e.Times > 1 {
		row["notes"] = fmt.Sprintf("%s. Its input was logged %s times.", e.Why, eval.Thousands(e.Times))
	}
	delete(row, "transcript")
	if !e.Answered {
		return row
	}
	row["output"] = e.Output
	if slices.ContainsFunc(e.Trace, func(s eval.Step) bool { return s.Kind == eval.ToolCallStep }) {
		isSystem := func(message any) bool { return message.(map[string]any)["role"] == "system" }
		row["transcript"] = slices.DeleteFunc(chatMessages(e.Trace), isSystem)
	} else if len(e.ToolCalls) > 0 {
		row["tool_calls"] = e.ToolCalls
	}
	var ending eval.Output
	if llm.MarkEnding(&ending, row); ending.CutOff {
		row["finished"] = false
	}
	return row
}

// Omitted counts what the picked entries had, and their cases do not.
type Omitted struct {
	// SystemPrompts counts the different ones.
	SystemPrompts, Tools, Attachments, Answers int
}

// OmittedFrom counts what the entries' cases leave out or lack.
func OmittedFrom(entries []*Entry) (o Omitted) {
	prompts := map[string]bool{"": true}
	count := func(n *int, holds bool) {
		if holds {
			*n++
		}
	}
	for _, e := range entries {
		count(&o.SystemPrompts, !prompts[e.systemPrompt])
		count(&o.Tools, e.hadTools)
		count(&o.Attachments, e.hadAttachment)
		count(&o.Answers, !e.Answered)
		prompts[e.systemPrompt] = true
	}
	return o
}
