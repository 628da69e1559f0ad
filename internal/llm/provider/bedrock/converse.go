// Package bedrock speaks Amazon Bedrock's Converse protocol, and the embeddings call of its Titan models.
package bedrock

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// Converse is the Converse protocol.
type Converse struct{ Model string }

// modelPath escapes the colons and slashes of a model's id or ARN, as AWS's own clients do.
func modelPath(modelID, operation string) string {
	return "model/" + url.QueryEscape(modelID) + "/" + operation
}

// inferenceNames gives the names in inferenceConfig of the params that every model takes.
var inferenceNames = map[string]string{
	"maxTokens": "maxTokens", "temperature": "temperature", "top_p": "topP", "topP": "topP",
	"stop": "stopSequences", "stop_sequences": "stopSequences", "stopSequences": "stopSequences",
}

// requestFields lists the params that are fields of the request itself.
var requestFields = []string{
	"inferenceConfig", "additionalModelRequestFields", "additionalModelResponseFieldPaths", "toolConfig", "outputConfig",
	"guardrailConfig", "performanceConfig", "serviceTier", "requestMetadata", "promptVariables",
}

// Encode writes a request.
func (c Converse) Encode(r *wire.Request) (string, any, error) {
	system, turns := wire.SplitSystem(r)
	encoded, err := encodeMessages(turns)
	body := wire.Object{"messages": encoded}
	if system != "" {
		body["system"] = []wire.Object{{"text": system}}
	}
	var tools []wire.Object
	for _, tool := range r.Tools {
		spec := wire.Object{"name": tool.Name, "inputSchema": wire.Object{"json": wire.ToolSchema(tool)}}
		if tool.Description != "" {
			spec["description"] = tool.Description
		}
		tools = append(tools, wire.Object{"toolSpec": spec})
		body["toolConfig"] = wire.Object{"tools": tools}
	}
	if r.Schema != nil {
		structure := wire.Object{"jsonSchema": wire.Object{"name": "reply", "schema": string(r.Schema)}}
		body["outputConfig"] = wire.Object{"textFormat": wire.Object{"type": "json_schema", "structure": structure}}
	}
	addParams(body, r.Params)
	if r.Stream {
		return modelPath(c.Model, "converse-stream"), body, err
	}
	return modelPath(c.Model, "converse"), body, err
}

// addParams sorts params into Converse's own fields and those that it passes on to the model.
func addParams(body wire.Object, params map[string]any) {
	inference, additional := wire.Object{}, wire.Object{}
	body["inferenceConfig"], body["additionalModelRequestFields"] = inference, additional
	for _, name := range requestFields {
		if value, given := params[name]; given {
			wire.Merge(body, map[string]any{name: value})
		}
	}
	for name, value := range params {
		if text, single := value.(string); single && inferenceNames[name] == "stopSequences" {
			value = []any{text}
		}
		if inferenceNames[name] != "" {
			inference[inferenceNames[name]] = wire.UserValue(value)
		} else if !slices.Contains(requestFields, name) {
			additional[name] = wire.UserValue(value)
		}
	}
	if len(inference) == 0 {
		delete(body, "inferenceConfig")
	}
	if len(additional) == 0 {
		delete(body, "additionalModelRequestFields")
	}
}

type message struct {
	Role    string        `json:"role"`
	Content []wire.Object `json:"content"`
}

// encodeMessages merges consecutive messages of one role, since the roles must alternate.
func encodeMessages(turns []eval.Message) ([]message, error) {
	var all []message
	parts := newPartFormat()
	for i := range turns {
		turn := &turns[i]
		blocks, err := parts.Encode(turn)
		if err != nil {
			return nil, err
		}
		role := turn.Role
		if role == "tool" {
			role, blocks = "user", []wire.Object{{"toolResult": wire.Object{"toolUseId": turn.ToolCallID, "content": blocks}}}
		}
		for _, call := range turn.ToolCalls {
			use := wire.Object{"toolUseId": call.ID, "name": call.Name, "input": wire.ArgumentsObject(call)}
			blocks = append(blocks, wire.Object{"toolUse": use})
		}
		if content := wire.ReasoningOf(turn, llm.Converse); content.Exists() {
			blocks = wire.Objects(content)
		}
		if len(all) == 0 || all[len(all)-1].Role != role {
			all = append(all, message{Role: role})
		}
		all[len(all)-1].Content = append(all[len(all)-1].Content, blocks...)
	}
	return all, nil
}

// newPartFormat numbers a request's documents, whose names must differ and may not hold a dot.
func newPartFormat() wire.PartFormat {
	documents := 0
	return wire.PartFormat{
		Text: func(text string) wire.Object { return wire.Object{"text": text} },
		Attachment: func(a *eval.Attachment, data string) (wire.Object, error) {
			source := wire.Object{"bytes": data}
			switch {
			case a.URL != "":
				return nil, errors.New("an image or PDF cannot be sent to Bedrock by its URL; give its path")
			case a.IsPDF():
				documents++
				name := fmt.Sprint("document ", documents)
				return wire.Object{"document": wire.Object{"format": "pdf", "name": name, "source": source}}, nil
			}
			return wire.Object{"image": wire.Object{"format": strings.TrimPrefix(a.MediaType, "image/"), "source": source}}, nil
		},
	}
}

// Decode reads a reply.
func (Converse) Decode(body gjson.Result) (llm.Reply, error) {
	if err := wire.RequireMember(body, "output"); err != nil {
		return llm.Reply{}, err
	}
	r := llm.Reply{Reasoning: reasoningOf(body.Get("output.message.content"))}
	for _, block := range body.Get("output.message.content").Array() {
		r.Text += block.Get("text").Str
		r.Thoughts += block.Get("reasoningContent.reasoningText.text").Str
		for _, cited := range block.Get("citationsContent.content.#.text").Array() {
			r.Text += cited.Str
		}
		if call := block.Get("toolUse"); isClientCall(call) {
			r.ToolCalls = append(r.ToolCalls, wire.NewToolCall(call.Get("toolUseId").Str, call.Get("name").Str, call.Get("input").Raw))
		}
	}
	return completeReply(r, body.Get("stopReason").Str, body.Get("usage"))
}

// isClientCall reports whether a call is to one of the suite's tools, rather than one that Bedrock has run itself.
func isClientCall(toolUse gjson.Result) bool {
	return toolUse.IsObject() && toolUse.Get("type").Str != "server_tool_use"
}

// completeReply adds the finish reason and the token counts.
func completeReply(r llm.Reply, stopReason string, usage gjson.Result) (llm.Reply, error) {
	t := llm.Tokens{CacheRead: wire.IntAt(usage, "cacheReadInputTokens"), CacheWrite: wire.IntAt(usage, "cacheWriteInputTokens")}
	t.Input, t.Output = wire.IntAt(usage, "inputTokens")+t.CacheRead+t.CacheWrite, wire.IntAt(usage, "outputTokens")
	r.Tokens, r.Uncounted = t, usage.Get("outputTokens").Type == gjson.Null
	return wire.SetFinishReason(r, stopReason)
}

// DecodeStream reads a streamed reply, which comes in AWS's binary frames.
func (Converse) DecodeStream(s *wire.Stream) (llm.Reply, error) {
	var stopReason string
	var usage gjson.Result
	content := streamedContent{redacted: map[*wire.Block][]byte{}}
	decoder := eventstream.NewDecoder()
	for stopReason == "" || !usage.Exists() {
		frame, err := decoder.Decode(s.Body, nil)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return llm.Reply{}, err
		}
		s.OnEvent()
		event := gjson.ParseBytes(frame.Payload)
		if frameHeader(frame, ":message-type") != "event" {
			kind := cmp.Or(frameHeader(frame, ":exception-type"), frameHeader(frame, ":error-code"))
			return llm.Reply{}, s.EventError(errorStatus(kind), cmp.Or(event.Raw, frameHeader(frame, ":error-message"), kind))
		}
		switch index := int(event.Get("contentBlockIndex").Int()); frameHeader(frame, ":event-type") {
		case "contentBlockStart":
			if call := event.Get("start.toolUse"); isClientCall(call) {
				content.blocks.Start(index, call)
				s.StartCall(index, call.Get("toolUseId").Str, call.Get("name").Str)
			}
		case "contentBlockDelta":
			if s.KeepReasoning {
				content.add(index, event.Get("delta"))
			}
			s.AddThoughts(event.Get("delta.reasoningContent.text").Str)
			s.AddText(event.Get("delta.text").Str)
			s.AddArguments(index, event.Get("delta.toolUse.input").Str)
		case "messageStop":
			stopReason = event.Get("stopReason").Str
		case "metadata":
			usage = event.Get("usage")
		}
	}
	if stopReason == "" {
		return llm.Reply{}, wire.ErrUnfinished
	}
	reply := s.Reply()
	if s.KeepReasoning {
		reply.Reasoning = content.reasoning()
	}
	return completeReply(reply, stopReason, usage)
}

func frameHeader(frame eventstream.Message, name string) string {
	if value := frame.Headers.Get(name); value != nil {
		return value.String()
	}
	return ""
}

// errorStatus returns the status that an exception in a stream would have had as the answer to a call.
func errorStatus(exception string) int {
	switch strings.ToLower(exception) {
	case "throttlingexception":
		return http.StatusTooManyRequests
	case "validationexception":
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}
