// Package anthropic speaks Anthropic's Messages and Message Batches APIs, to
// Anthropic or to a compatible server. Bodies go through the SDK as raw JSON,
// since its types are costly and have no field for some params, such as temperature.
package anthropic

import (
	"context"
	"net/http"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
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
	options := []option.RequestOption{option.WithEnvironmentProduction(), option.WithHTTPClient(c.HTTP), option.WithMaxRetries(0)}
	if c.Key != "" {
		options = append(options, option.WithAPIKey(c.Key))
	}
	if c.BaseURL != "" {
		// The SDK adds /v1 itself, which people who know OpenAI's URLs do not expect.
		options = append(options, option.WithBaseURL(strings.TrimSuffix(strings.TrimSuffix(c.BaseURL, "/"), "/v1")))
	}
	for name := range c.Header {
		options = append(options, option.WithHeader(name, c.Header.Get(name)))
	}
	for name := range c.Query {
		options = append(options, option.WithQuery(name, c.Query.Get(name)))
	}
	// sdk.NewClient would set up every service, and by default add the environment's keys.
	client := &sdk.Client{Options: options}
	return &Client{model: c.Model, execute: client.Execute}
}

// Ask makes one attempt.
func (c *Client) Ask(ctx context.Context, r model.Request) (model.Reply, error) {
	data, err := wire.Marshal(c.chat(&r))
	if err != nil {
		return model.Reply{}, err
	}
	body, err := c.call(ctx, http.MethodPost, "v1/messages", data, "content")
	return reply(body), err
}

// call makes a request whose response must have the given member.
func (c *Client) call(ctx context.Context, method, path string, body any, member string) (gjson.Result, error) {
	var response []byte
	if err := c.execute(ctx, method, path, body, &response); err != nil {
		return gjson.Result{}, err
	}
	return wire.Parse(response, member)
}

func (c *Client) chat(r *model.Request) wire.Object {
	system, turns := wire.SplitSystem(r)
	body := wire.Object{"model": c.model, "messages": messages(turns)}
	if system != "" {
		body["system"] = system
	}
	var tools []wire.Object
	for _, tool := range r.Tools {
		tools = append(tools, wire.Object{"name": tool.Name, "description": tool.Description, "input_schema": wire.Parameters(tool)})
		body["tools"] = tools
	}
	if r.Schema != nil {
		body["output_config"] = wire.Object{"format": wire.Object{"type": "json_schema", "schema": wire.Raw(r.Schema)}}
	}
	return wire.Merge(body, r.Params)
}

type message struct {
	Role    string `json:"role"`
	Content any    `json:"content"`
}

func messages(turns []eval.Message) []message {
	all := make([]message, 0, len(turns))
	for i, turn := range turns {
		if turn.Role != "tool" {
			all = append(all, message{Role: turn.Role, Content: content(turn)})
			continue
		}
		// The results of one round of calls must come in a single turn.
		if i == 0 || turns[i-1].Role != "tool" {
			all = append(all, message{Role: "user"})
		}
		last := &all[len(all)-1]
		results, _ := last.Content.([]wire.Object)
		last.Content = append(results, wire.Object{"type": "tool_result", "tool_use_id": turn.ToolCallID, "content": turn.Content})
	}
	return all
}

func content(turn eval.Message) any {
	if len(turn.ToolCalls) == 0 {
		return turn.Content
	}
	var blocks []wire.Object
	if turn.Content != "" {
		blocks = append(blocks, wire.Object{"type": "text", "text": turn.Content})
	}
	for _, call := range turn.ToolCalls {
		blocks = append(blocks, wire.Object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": wire.ArgumentsObject(call)})
	}
	return blocks
}

func reply(body gjson.Result) model.Reply {
	usage := body.Get("usage")
	r := model.Reply{Finish: model.Finished, Tokens: model.Tokens{
		CacheRead: int(usage.Get("cache_read_input_tokens").Int()), CacheWrite: int(usage.Get("cache_creation_input_tokens").Int()),
		Output: int(usage.Get("output_tokens").Int()),
	}}
	r.Tokens.Input = int(usage.Get("input_tokens").Int()) + r.Tokens.CacheRead + r.Tokens.CacheWrite
	for _, block := range body.Get("content").Array() {
		switch block.Get("type").Str {
		case "text":
			r.Text += block.Get("text").Str
		case "tool_use":
			r.ToolCalls = append(r.ToolCalls, eval.ToolCall{ID: block.Get("id").Str, Name: block.Get("name").Str, Arguments: wire.Arguments(block.Get("input").Raw)})
		}
	}
	switch body.Get("stop_reason").Str {
	case "max_tokens", "model_context_window_exceeded", "pause_turn":
		r.Finish = model.CutOff
	case "refusal":
		r.Finish = model.Refused
	}
	return r
}
