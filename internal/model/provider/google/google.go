// Package google speaks the Gemini API, for chat and embeddings.
package google

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"google.golang.org/genai"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/model/provider/wire"
)

// Client is a model.Asker for one model.
type Client struct {
	model  string
	models *genai.Models
}

// New returns a client. The connection must have a key.
func New(c wire.Connection) (*Client, error) {
	client, err := genai.NewClient(context.Background(), &genai.ClientConfig{
		Backend: genai.BackendGeminiAPI, APIKey: c.Key, HTTPClient: c.HTTP,
		HTTPOptions: genai.HTTPOptions{BaseURL: c.BaseURL, Headers: c.Header},
	})
	if err != nil {
		// The SDK's message prints its whole configuration, the key included.
		return nil, fmt.Errorf("provider %q has no key, and the Gemini API needs one", c.ProviderName)
	}
	return &Client{model: c.Model, models: client.Models}, nil
}

// Ask makes one attempt.
func (c *Client) Ask(ctx context.Context, r model.Request) (model.Reply, error) {
	if r.Embed != nil {
		return c.embed(ctx, &r)
	}
	// The SDK passes its own types through maps, which would sort a schema's
	// properties and round large numbers, so it is handed the finished body.
	body := map[string]any{}
	for name, value := range chat(&r) {
		data, err := wire.Marshal(value)
		if err != nil {
			return model.Reply{}, err
		}
		body[name] = json.RawMessage(data)
	}
	options := &genai.HTTPOptions{ExtrasRequestProvider: func(map[string]any) map[string]any { return body }}
	response, err := c.models.GenerateContent(ctx, c.model, nil, &genai.GenerateContentConfig{HTTPOptions: options})
	if err != nil {
		return model.Reply{}, err
	}
	return reply(response)
}

func chat(r *model.Request) wire.Object {
	system, turns := wire.SplitSystem(r)
	config := wire.Object{}
	body := wire.Object{"contents": contents(turns), "generationConfig": config}
	if system != "" {
		body["systemInstruction"] = wire.Object{"parts": []wire.Object{{"text": system}}}
	}
	var tools []wire.Object
	for _, tool := range r.Tools {
		tools = append(tools, wire.Object{"name": tool.Name, "description": tool.Description, "parametersJsonSchema": wire.Parameters(tool)})
		body["tools"] = []wire.Object{{"functionDeclarations": tools}}
	}
	if r.Schema != nil {
		config["responseMimeType"], config["responseJsonSchema"] = "application/json", wire.Raw(r.Schema)
	}
	for name, value := range r.Params {
		switch name {
		case "generationConfig", "safetySettings", "safety_settings", "toolConfig", "tool_config", "tools", "cachedContent", "cached_content":
			wire.Merge(body, map[string]any{name: value})
		default:
			config[name] = wire.Value(value)
		}
	}
	// The cap that a budget has reckoned with wins over one nested in generationConfig.
	if limit, ok := r.Params["maxOutputTokens"]; ok {
		config["maxOutputTokens"] = wire.Value(limit)
	}
	return body
}

type content struct {
	Role  string        `json:"role"`
	Parts []wire.Object `json:"parts"`
}

// foreignSignature is what Gemini takes in place of the signature on a call that it did not make itself.
const foreignSignature = "skip_thought_signature_validator"

func contents(turns []eval.Message) []content {
	var all []content
	names := map[string]string{}
	for i, turn := range turns {
		// The results of one round of calls must come in a single turn.
		if turn.Role != "tool" || i == 0 || turns[i-1].Role != "tool" {
			all = append(all, content{Role: genai.RoleUser})
		}
		last := &all[len(all)-1]
		if turn.Role == "assistant" {
			last.Role = genai.RoleModel
		}
		if turn.Role == "tool" {
			result := wire.Object{"id": turn.ToolCallID, "name": names[turn.ToolCallID], "response": wire.Object{"output": turn.Content}}
			last.Parts = append(last.Parts, wire.Object{"functionResponse": result})
		} else if turn.Content != "" || len(turn.ToolCalls) == 0 {
			last.Parts = append(last.Parts, wire.Object{"text": turn.Content})
		}
		for _, call := range turn.ToolCalls {
			names[call.ID] = call.Name
			function := wire.Object{"id": call.ID, "name": call.Name, "args": wire.ArgumentsObject(call)}
			last.Parts = append(last.Parts, wire.Object{"functionCall": function, "thoughtSignature": foreignSignature})
		}
	}
	return all
}

func reply(response *genai.GenerateContentResponse) (model.Reply, error) {
	r := model.Reply{Finish: model.Refused}
	if usage := response.UsageMetadata; usage != nil {
		r.Tokens = model.Tokens{
			Input: int(usage.PromptTokenCount + usage.ToolUsePromptTokenCount), CacheRead: int(usage.CachedContentTokenCount),
			Output: int(usage.CandidatesTokenCount + usage.ThoughtsTokenCount),
		}
	}
	if len(response.Candidates) == 0 || response.Candidates[0] == nil {
		if response.PromptFeedback != nil && response.PromptFeedback.BlockReason != "" {
			return r, nil
		}
		return r, &wire.Refusal{Status: http.StatusOK, Body: "it has no candidates"}
	}
	candidate := response.Candidates[0]
	switch candidate.FinishReason {
	case genai.FinishReasonStop, genai.FinishReasonUnspecified, "":
		r.Finish = model.Finished
	case genai.FinishReasonMaxTokens, genai.FinishReasonContinuation:
		r.Finish = model.CutOff
	}
	if candidate.Content == nil {
		return r, nil
	}
	for _, part := range candidate.Content.Parts {
		if part == nil || part.Thought {
			continue
		}
		r.Text += part.Text
		if call := part.FunctionCall; call != nil {
			arguments, _ := wire.Marshal(call.Args)
			r.ToolCalls = append(r.ToolCalls, eval.ToolCall{ID: call.ID, Name: call.Name, Arguments: arguments})
		}
	}
	return r, nil
}

// embed returns vectors with no count of tokens, which the API does not give.
func (c *Client) embed(ctx context.Context, r *model.Request) (model.Reply, error) {
	texts := make([]*genai.Content, len(r.Embed))
	for i, text := range r.Embed {
		texts[i] = genai.NewContentFromText(text, genai.RoleUser)
	}
	response, err := c.models.EmbedContent(ctx, c.model, texts, nil)
	if err != nil {
		return model.Reply{}, err
	}
	reply := model.Reply{Finish: model.Finished}
	for _, embedding := range response.Embeddings {
		if embedding != nil {
			reply.Vectors = append(reply.Vectors, embedding.Values)
		}
	}
	return reply, nil
}
