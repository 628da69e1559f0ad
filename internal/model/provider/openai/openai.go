// Package openai speaks OpenAI's chat-completions, embeddings and batch APIs,
// to OpenAI or to a compatible server. Bodies go through the SDK as raw JSON:
// that is cheaper than its types, and takes what compatible servers add or omit.
package openai

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/model/provider/wire"
)

// Client is a model.Asker and a model.Batcher for one model.
type Client struct {
	model string
	// execute is the SDK client's method. Were the client itself a field, the
	// linker would keep every service of the SDK, which is tens of megabytes.
	execute func(ctx context.Context, method, path string, body, response any, options ...option.RequestOption) error
}

// New returns a client.
func New(c wire.Connection) *Client {
	options := []option.RequestOption{option.WithEnvironmentProduction(), option.WithHTTPClient(c.HTTP), option.WithMaxRetries(0), option.WithAPIKey(c.Key)}
	if c.BaseURL != "" {
		options = append(options, option.WithBaseURL(c.BaseURL))
	}
	for name := range c.Header {
		options = append(options, option.WithHeader(name, c.Header.Get(name)))
	}
	for name := range c.Query {
		options = append(options, option.WithQuery(name, c.Query.Get(name)))
	}
	// sdk.NewClient would add the environment's keys, whoever the server is.
	client := &sdk.Client{Options: options}
	return &Client{model: c.Model, execute: client.Execute}
}

// Ask makes one attempt.
func (c *Client) Ask(ctx context.Context, r model.Request) (model.Reply, error) {
	if r.Embed != nil {
		return c.embed(ctx, &r)
	}
	body, err := c.post(ctx, "chat/completions", c.chat(&r), "choices.0.message")
	if err != nil {
		return model.Reply{}, err
	}
	return reply(body)
}

func (c *Client) post(ctx context.Context, path string, request wire.Object, member string) (gjson.Result, error) {
	data, err := wire.Marshal(request)
	if err != nil {
		return gjson.Result{}, err
	}
	return c.call(ctx, http.MethodPost, path, data, member)
}

// call makes a request whose response must have the given member.
func (c *Client) call(ctx context.Context, method, path string, body any, member string) (gjson.Result, error) {
	var response []byte
	if err := c.execute(ctx, method, path, body, &response); err != nil {
		return gjson.Result{}, err
	}
	return wire.Parse(response, member)
}

type message struct {
	Role       string        `json:"role"`
	Content    string        `json:"content"`
	ToolCalls  []wire.Object `json:"tool_calls,omitempty"`
	ToolCallID string        `json:"tool_call_id,omitempty"`
}

func (c *Client) chat(r *model.Request) wire.Object {
	messages := make([]message, 0, len(r.Messages)+1)
	if r.System != "" {
		messages = append(messages, message{Role: "system", Content: r.System})
	}
	for _, m := range r.Messages {
		turn := message{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID}
		for _, call := range m.ToolCalls {
			function := wire.Object{"name": call.Name, "arguments": wire.ArgumentsText(call)}
			turn.ToolCalls = append(turn.ToolCalls, wire.Object{"id": call.ID, "type": "function", "function": function})
		}
		messages = append(messages, turn)
	}
	body := wire.Object{"model": c.model, "messages": messages}
	var tools []wire.Object
	for _, tool := range r.Tools {
		function := wire.Object{"name": tool.Name, "description": tool.Description, "parameters": wire.Parameters(tool)}
		tools = append(tools, wire.Object{"type": "function", "function": function})
		body["tools"] = tools
	}
	// The user's own format replaces this one whole: a mix of the two is valid nowhere.
	if r.Schema != nil && r.Params["response_format"] == nil {
		body["response_format"] = wire.Object{"type": "json_schema", "json_schema": wire.Object{"name": "reply", "strict": true, "schema": wire.Raw(r.Schema)}}
	}
	return wire.Merge(body, r.Params)
}

func reply(body gjson.Result) (model.Reply, error) {
	choice := body.Get("choices.0")
	answer := choice.Get("message")
	r := model.Reply{Text: text(answer.Get("content")), Finish: model.Finished, Tokens: tokens(body.Get("usage"))}
	switch choice.Get("finish_reason").Str {
	case "length", "model_length":
		r.Finish = model.CutOff
	case "content_filter":
		r.Finish = model.Refused
	case "error":
		return r, &wire.Refusal{Status: http.StatusBadGateway, Body: choice.Raw}
	}
	if refusal := answer.Get("refusal").Str; refusal != "" {
		r.Text, r.Finish = refusal, model.Refused
	}
	for _, call := range answer.Get("tool_calls").Array() {
		r.ToolCalls = append(r.ToolCalls, eval.ToolCall{
			ID: call.Get("id").String(), Name: call.Get("function.name").Str, Arguments: wire.Arguments(call.Get("function.arguments").String()),
		})
	}
	return r, nil
}

// text reads content, which some compatible servers give as a list of parts.
func text(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var all strings.Builder
	for _, part := range content.Get(`#(type=="text")#.text`).Array() {
		all.WriteString(part.Str)
	}
	return all.String()
}

func tokens(usage gjson.Result) model.Tokens {
	details := usage.Get("prompt_tokens_details")
	t := model.Tokens{
		Input: int(usage.Get("prompt_tokens").Int()), Output: int(usage.Get("completion_tokens").Int()),
		CacheRead: int(details.Get("cached_tokens").Int()), CacheWrite: int(details.Get("cache_write_tokens").Int()),
	}
	// Some compatible servers count reasoning in the total alone.
	if t.Input > 0 {
		t.Output = max(t.Output, int(usage.Get("total_tokens").Int())-t.Input)
	}
	return t
}

func (c *Client) embed(ctx context.Context, r *model.Request) (model.Reply, error) {
	request := wire.Merge(wire.Object{"model": c.model, "input": r.Embed, "encoding_format": "float"}, r.Params)
	body, err := c.post(ctx, "embeddings", request, "data")
	if err != nil {
		return model.Reply{}, err
	}
	rows := body.Get("data").Array()
	vectors := make([][]float32, len(rows))
	for i, row := range rows {
		if index := row.Get("index"); index.Exists() {
			i = int(index.Int())
		}
		if i < 0 || i >= len(vectors) || !row.Get("embedding").IsArray() {
			return model.Reply{}, &wire.Refusal{Status: http.StatusOK, Body: fmt.Sprintf("embedding %d of %d is malformed", i, len(rows))}
		}
		for _, value := range row.Get("embedding").Array() {
			vectors[i] = append(vectors[i], float32(value.Num))
		}
	}
	return model.Reply{Vectors: vectors, Finish: model.Finished, Tokens: tokens(body.Get("usage"))}, nil
}
