// Package anthropic speaks Anthropic's Messages and Message Batches APIs.
package anthropic

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

const (
	// Version is the anthropic-version header. The later one, 2026-10-21, adds nothing: it
	// rejects a temperature on every model, and not every host knows it.
	Version = "2023-06-01"
	// vertexVersion is the same version, as Vertex AI names it in the body.
	vertexVersion = "vertex-2023-10-16"
	// MaxUnstreamedTokens is the highest token cap that Anthropic allows without streaming.
	MaxUnstreamedTokens = 21_333
)

// Messages is the Messages protocol.
type Messages struct {
	Model string
	// OnVertex puts the model in the path and the version in the body.
	OnVertex bool
}

// Encode writes a request.
func (c Messages) Encode(r *wire.Request) (string, any, error) {
	system, turns := wire.SplitSystem(r)
	encoded, err := encodeMessages(turns)
	path, body := "messages", wire.Object{"messages": encoded}
	switch {
	case !c.OnVertex:
		body["model"] = c.Model
	case r.Stream:
		path, body["anthropic_version"] = "models/"+url.PathEscape(c.Model)+":streamRawPredict", vertexVersion
	default:
		path, body["anthropic_version"] = "models/"+url.PathEscape(c.Model)+":rawPredict", vertexVersion
	}
	if system != "" {
		body["system"] = system
	}
	var tools []wire.Object
	for _, tool := range r.Tools {
		tools = append(tools, wire.Object{"name": tool.Name, "description": tool.Description, "input_schema": wire.ToolSchema(tool)})
		body["tools"] = tools
	}
	if r.Schema != nil {
		body["output_config"] = wire.Object{"format": wire.Object{"type": "json_schema", "schema": wire.Raw(r.Schema)}}
	}
	if wire.Merge(body, r.Params); r.Stream {
		body["stream"] = true
	}
	return path, body, err
}

type message struct {
	Role    string `json:"role"`
	Content any    `json:"content"`
}

func encodeMessages(turns []eval.Message) ([]message, error) {
	all := make([]message, 0, len(turns))
	for i := range turns {
		turn := &turns[i]
		content, err := encodeContent(turn)
		if err != nil {
			return nil, err
		}
		if turn.Role != "tool" {
			all = append(all, message{Role: turn.Role, Content: content})
			continue
		}
		// The results of one round of calls must come in a single turn.
		if i == 0 || turns[i-1].Role != "tool" {
			all = append(all, message{Role: "user"})
		}
		last := &all[len(all)-1]
		results, _ := last.Content.([]wire.Object)
		last.Content = append(results, wire.Object{"type": "tool_result", "tool_use_id": turn.ToolCallID, "content": content})
	}
	return all, nil
}

func encodeContent(turn *eval.Message) (any, error) {
	if content := wire.ReasoningOf(turn, llm.Anthropic); content.Exists() {
		return wire.Raw(content.Raw), nil
	}
	if len(turn.ToolCalls) == 0 {
		return partFormat.Content(turn)
	}
	blocks, err := partFormat.Encode(turn)
	for _, call := range turn.ToolCalls {
		blocks = append(blocks, wire.Object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": wire.ArgumentsObject(call)})
	}
	return blocks, err
}

var partFormat = wire.PartFormat{
	Text: func(text string) wire.Object { return wire.Object{"type": "text", "text": text} },
	Attachment: func(a *eval.Attachment, data string) (wire.Object, error) {
		block := wire.Object{"type": "image", "source": wire.Object{"type": "base64", "media_type": a.MediaType, "data": data}}
		if a.IsPDF() {
			block["type"] = "document"
		}
		if a.URL != "" {
			block["source"] = wire.Object{"type": "url", "url": a.URL}
		}
		return block, nil
	},
}

// Decode reads a reply.
func (Messages) Decode(body gjson.Result) (llm.Reply, error) {
	if err := wire.RequireMember(body, "content"); err != nil {
		return llm.Reply{}, err
	}
	r := llm.Reply{Reasoning: reasoningOf(body.Get("content"))}
	for _, block := range body.Get("content").Array() {
		switch block.Get("type").Str {
		case "text":
			r.Text += block.Get("text").Str
		case "thinking":
			r.Thoughts += block.Get("thinking").Str
		case "tool_use":
			r.ToolCalls = append(r.ToolCalls, wire.NewToolCall(block.Get("id").Str, block.Get("name").Str, block.Get("input").Raw))
		}
	}
	return completeReply(r, body.Get("stop_reason").Str, body.Get("usage"))
}

// DecodeStream reads a streamed reply.
func (Messages) DecodeStream(s *wire.Stream) (llm.Reply, error) {
	var stopReason string
	var usages []gjson.Result
	var blocks wire.Blocks
	for event, err := range s.Events() {
		if err != nil {
			return llm.Reply{}, err
		}
		switch index := int(event.Get("index").Int()); event.Get("type").Str {
		case "message_start":
			usages = append(usages, event.Get("message.usage"))
		case "content_block_start":
			block := event.Get("content_block")
			blocks.Start(index, block).Add(block, "text", "thinking", "signature")
			if s.AddText(block.Get("text").Str); block.Get("type").Str == "tool_use" {
				s.StartCall(index, block.Get("id").Str, block.Get("name").Str)
			}
		case "content_block_delta":
			if s.KeepReasoning {
				blocks.At(index).Add(event.Get("delta"), "text", "thinking", "signature", "partial_json")
			}
			s.AddThoughts(event.Get("delta.thinking").Str)
			s.AddText(event.Get("delta.text").Str)
			s.AddArguments(index, event.Get("delta.partial_json").Str)
		case "message_delta":
			stopReason, usages = cmp.Or(event.Get("delta.stop_reason").Str, stopReason), append(usages, event.Get("usage"))
		case "message_stop":
			reply := s.Reply()
			if s.KeepReasoning {
				reply.Reasoning = streamedReasoning(blocks)
			}
			return completeReply(reply, stopReason, usages...)
		case "error":
			return llm.Reply{}, s.EventError(errorStatus(event), event.Raw)
		default:
			if err := wire.EmbeddedError(event); err != nil {
				return llm.Reply{}, err
			}
		}
	}
	return llm.Reply{}, wire.ErrUnfinished
}

// completeReply adds the finish reason and the token counts. A stream gives its counts several times, and they only grow.
func completeReply(r llm.Reply, stopReason string, usages ...gjson.Result) (llm.Reply, error) {
	count := func(name string) (most int) {
		for _, usage := range usages {
			most = max(most, wire.IntAt(usage, name))
		}
		return most
	}
	t := llm.Tokens{CacheRead: count("cache_read_input_tokens"), CacheWrite: count("cache_creation_input_tokens")}
	t.Input, t.Output = count("input_tokens")+t.CacheRead+t.CacheWrite, count("output_tokens")
	r.Tokens = t
	r.Uncounted = !slices.ContainsFunc(usages, func(usage gjson.Result) bool { return usage.Get("output_tokens").Type != gjson.Null })
	return wire.SetFinishReason(r, stopReason)
}

// errorStatus returns the status that an error in a stream or a batch would have had as the answer to a call.
func errorStatus(failure gjson.Result) int {
	return cmp.Or(map[string]int{
		"authentication_error": http.StatusUnauthorized, "billing_error": http.StatusPaymentRequired,
		"permission_error": http.StatusForbidden, "not_found_error": http.StatusNotFound, "rate_limit_error": http.StatusTooManyRequests,
		"api_error": http.StatusInternalServerError, "timeout_error": http.StatusGatewayTimeout, "overloaded_error": 529,
	}[failure.Get("error.type").Str], http.StatusBadRequest)
}
