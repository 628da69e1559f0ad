package target

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
)

// providerOptions is what promptfoo tells a provider about itself.
func (a *application) providerOptions() map[string]any {
	config := a.Config
	if config == nil {
		config = map[string]any{}
	}
	return map[string]any{"id": cmp.Or(a.Python, a.Node, "exec"), "config": config}
}

// providerPrompt returns a prompt as promptfoo gives it to a provider: a chat is its messages, as JSON.
func providerPrompt(c *eval.Case, q renderedPrompt) string {
	if q.system == "" && c.Messages == nil {
		return q.prompt
	}
	return eval.Text(q.chat())
}

// withJSONParsed replaces each text of a request's body that is a JSON list or object with that value, as promptfoo does.
func withJSONParsed(body any) any {
	return eval.MapLeaves(body, func(leaf any) any {
		if text, _ := leaf.(string); gjson.Parse(text).Type == gjson.JSON && gjson.Valid(text) {
			return json.RawMessage(text)
		}
		return leaf
	})
}

// providerArguments returns the prompt, the options and the context that promptfoo calls a provider with. A JavaScript
// provider gets its options when it is constructed instead.
func (a *application) providerArguments(call Call, q renderedPrompt, withOptions bool) []any {
	prompt, vars := providerPrompt(call.Case, q), eval.PromptfooVars(visibleFields(call.Case))
	context := map[string]any{
		"vars": vars, "prompt": map[string]any{"raw": prompt, "label": prompt}, "repeatIndex": call.Repeat,
		"test": map[string]any{"vars": vars, "metadata": call.Case.Fields["metadata"]},
	}
	if withOptions {
		return []any{prompt, a.providerOptions(), context}
	}
	return []any{prompt, context}
}

// readProviderResponse reads what a promptfoo provider returned.
func readProviderResponse(response gjson.Result) (eval.Output, error) {
	if failure := asText(response.Get("error")); failure != "" {
		return eval.Output{}, errors.New(failure)
	}
	if response.Get("output").Type == gjson.Null {
		return eval.Output{}, errors.New(`the provider returned neither "output" nor "error"`)
	}
	output := asOutput(response.Get("output"))
	usage := response.Get(`{"input_tokens":tokenUsage.prompt,"output_tokens":tokenUsage.completion,"cost_usd":cost}`)
	return output, readUsage(usage, &output)
}
