package eval

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
)

const transcriptFix = `write it as a list of messages in OpenAI's or Anthropic's form, such as [{"role": "user", "content": "…"}]`

// ParseTranscript reads the trace of a recorded run from a JSON value: OpenAI's chat messages or Responses items, or Anthropic's
// messages. The list may be JSON text, or stand under "messages". Reasoning is left out, and an image or file becomes a placeholder.
// Anything else that it does not know is an error, since that might be a tool call. The error is a problem.Problem.
//
// It accepts more than a case's input may hold, since a transcript is never sent to a provider.
func ParseTranscript(value any) (Trace, error) {
	value = decodeCell(value)
	if wrapper, ok := value.(map[string]any); ok {
		value = wrapper["messages"]
	}
	entries, _ := value.([]any)
	if len(entries) == 0 {
		return nil, problem.New("the transcript is not a list of chat messages", transcriptFix)
	}
	var r transcriptReader
	for i := 0; i < len(entries) && len(r.steps) <= MaxTraceSteps; i++ {
		if err := r.readEntry(entries[i]); err != nil {
			return nil, problem.New(fmt.Sprintf("message %d of the transcript %s", i+1, err), transcriptFix)
		}
	}
	if len(r.steps) == 0 {
		return nil, problem.New("the transcript holds only reasoning", "record the messages and tool calls too")
	}
	if err := r.steps.CheckSize(); err != nil {
		return nil, problem.New(err.Error(), "split the run, or shorten its tools' results")
	}
	return r.steps, nil
}

// transcriptReader's errors are worded to follow a message's number.
type transcriptReader struct{ traceBuilder }

func (r *transcriptReader) readEntry(entry any) error {
	fields, ok := entry.(map[string]any)
	if !ok {
		return errors.New("is " + describeValue(entry))
	}
	kind := Text(fields["type"])
	if fields["role"] == nil && kind != "" && normalizeRole(kind) == "" {
		return r.readItem(kind, fields)
	}
	written := cmp.Or(Text(fields["role"]), kind) // LangChain gives the role as the type
	role := normalizeRole(written)
	_, hasContent := fields["content"]
	switch {
	case role == "" && written != "function":
		return errors.New("has the role " + describeValue(fields["role"]))
	case role == "assistant" && unreadCallsKey(fields) != "":
		return fmt.Errorf(`has tool calls under %s, and they are read only from "tool_calls"`, Quote(unreadCallsKey(fields)))
	case !hasContent && fields["tool_calls"] == nil && fields["function_call"] == nil && fields["refusal"] == nil:
		return errors.New(`has no "content"`)
	case role == "tool" || role == "":
		r.addResult(Text(fields["tool_call_id"]), Text(fields["name"]), resultText(fields["content"]), markedFailed(fields))
		return nil
	}
	return r.readMessage(role, fields)
}

// writtenCalls returns the calls that a message lists beside its content. A table may hold them as JSON text, and LangChain sets apart
// those whose arguments are not JSON.
func writtenCalls(message map[string]any) (calls []any) {
	for _, key := range []string{"tool_calls", "function_call", "invalid_tool_calls"} {
		calls = append(calls, asList(decodeCell(message[key]))...)
	}
	return calls
}

// unreadCallsKey names a key under which a framework keeps a message's calls in a form of its own, or returns "".
// To pass over it would make the run seem to have called nothing.
func unreadCallsKey(message map[string]any) (found string) {
	if len(writtenCalls(message)) > 0 { // Any other key repeats these.
		return ""
	}
	for key, value := range message {
		if IsNested(value) && callsKey().MatchString(key) && len(asList(value)) > 0 {
			found = max(found, key)
		}
	}
	extra, _ := message["additional_kwargs"].(map[string]any) // where LangChain keeps the provider's own keys
	if len(writtenCalls(extra)) > 0 {
		return "additional_kwargs"
	}
	return found
}

var callsKey = lazy.Regexp(`(?i)^(tool|function)[_ -]?(call|invocation|use|request)s?$`)

func (r *transcriptReader) readMessage(role string, fields map[string]any) error {
	var texts []string
	var calls []ToolCall
	start := len(r.steps)
	flush := func() {
		if text := strings.Join(texts, "\n"); text != "" || len(calls) > 0 {
			r.addMessage(role, text, calls)
		}
		texts, calls = nil, nil
	}
	parts, isList := fields["content"].([]any)
	if !isList && Text(fields["content"]) != "" {
		texts = append(texts, Text(fields["content"]))
	}
	if refusal := Text(fields["refusal"]); refusal != "" {
		texts = append(texts, refusal)
	}
	written := writtenCalls(fields)
	onlyText := true
	for _, part := range parts {
		block, _ := part.(map[string]any)
		kind := Text(block["type"])
		switch text, isText := partText(part); {
		case isText:
			texts = append(texts, text)
			continue
		case isReasoning(kind):
		case strings.HasSuffix(kind, "tool_use") && len(written) > 0: // LangChain lists each call in both places
		case strings.HasSuffix(kind, "tool_use"):
			call, err := recordedCall(part)
			if err != nil {
				return err
			}
			calls = append(calls, call)
		case strings.HasSuffix(kind, "tool_result"):
			flush() // a server's tool is called and answered within one message
			r.addResult(Text(block["tool_use_id"]), "", resultText(block["content"]), markedFailed(block))
		default:
			return fmt.Errorf("has a part of the unknown type %s", Quote(kind))
		}
		onlyText = false
	}
	for _, entry := range written {
		call, err := recordedCall(entry)
		if err != nil {
			return err
		}
		calls = append(calls, call)
	}
	if flush(); len(r.steps) == start && onlyText {
		r.addMessage(role, "", nil)
	}
	return nil
}

// readItem reads one of the Responses API's items that is not a message.
func (r *transcriptReader) readItem(kind string, fields map[string]any) error {
	switch {
	case isReasoning(kind) || kind == "mcp_list_tools":
		return nil
	case strings.HasSuffix(kind, "_call_output"):
		r.addResult(cmp.Or(Text(fields["call_id"]), Text(fields["id"])), "", resultText(fields["output"]), markedFailed(fields))
		return nil
	case !strings.HasSuffix(kind, "_call"):
		return fmt.Errorf("is an item of the unknown type %s", Quote(kind))
	}
	call := parseCall(fields)
	if call.Name == "" && (kind == "function_call" || kind == "custom_tool_call") {
		return errors.New(`has a tool call with no "name"`)
	}
	arguments := string(call.Arguments)
	if call.Name == "" { // a hosted tool, such as web_search_call
		call.Name, arguments = strings.TrimSuffix(kind, "_call"), cmp.Or(Text(fields["action"]), arguments)
		for _, key := range []string{"queries", "code", "operation"} {
			if fields[key] != nil {
				arguments = Text(map[string]any{key: fields[key]})
			}
		}
	}
	call.Arguments = validArguments(arguments)
	// Each item stands alone, so a call belongs with the assistant's text or the unanswered call just before it.
	parent, together := 0, false
	if n := len(r.steps); n > 0 && r.steps[n-1].Role == "assistant" {
		parent = n
	} else if n > 0 && r.steps[n-1].Kind == ToolCallStep && r.steps[n-1].Result == nil {
		parent, together = r.steps[n-1].Parent, true
	}
	r.addCall(call, parent, together)
	result := cmp.Or(Text(fields["error"]), resultText(fields["output"]), Text(fields["results"]), Text(fields["outputs"]))
	if result != "" || markedFailed(fields) {
		r.addResult(call.ID, call.Name, result, markedFailed(fields))
	}
	return nil
}

func recordedCall(written any) (ToolCall, error) {
	call := parseCall(written)
	if call.Name == "" {
		return call, errors.New(`has a tool call with no "name"`)
	}
	call.Arguments = validArguments(string(call.Arguments))
	return call, nil
}

func isReasoning(kind string) bool {
	return kind == "thinking" || kind == "redacted_thinking" || kind == "reasoning"
}

func markedFailed(fields map[string]any) bool {
	return fields["is_error"] == true || fields["status"] == "error" || fields["status"] == "failed" || Text(fields["error"]) != ""
}

// partText returns the text of a part of a message, or a placeholder if it is an image, a file or a sound.
func partText(part any) (text string, ok bool) {
	block, _ := part.(map[string]any)
	switch kind := Text(block["type"]); {
	case isScalar(part):
		return Text(part), true
	case kind == "refusal":
		return Text(block["refusal"]), true
	case isScalar(block["text"]) && !isReasoning(kind):
		return Text(block["text"]), true
	case kind == "input_audio" || parseFilePart(part) != nil:
		return "[" + strings.TrimSuffix(strings.TrimPrefix(kind, "input_"), "_url") + "]", true
	}
	return "", false
}

// resultText returns a tool's result as text. A list is read as parts only if it is made of them, since a tool may answer with JSON.
func resultText(content any) string {
	parts, _ := content.([]any)
	texts := make([]string, len(parts))
	for i, part := range parts {
		block, _ := part.(map[string]any)
		isText := slices.Contains([]string{"text", "input_text", "output_text"}, Text(block["type"]))
		var ok bool
		if texts[i], ok = partText(part); !ok || !isText && !isSurelyAttachment(part) {
			return Text(content)
		}
	}
	if len(parts) == 0 {
		return Text(content)
	}
	return strings.Join(texts, "\n")
}
