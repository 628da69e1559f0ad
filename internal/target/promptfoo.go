package target

import (
	"cmp"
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

// providerArguments returns the prompt, the options and the context that promptfoo calls a provider with. A JavaScript
// provider gets its options when it is constructed instead.
func (a *application) providerArguments(call Call, q renderedPrompt, withOptions bool) []any {
	prompt := q.prompt
	if messages := openAIMessages(q.messages); q.system != "" {
		prompt = eval.Text(append([]any{map[string]any{"role": "system", "content": q.system}}, messages...))
	} else if call.Case.Messages != nil {
		prompt = eval.Text(messages)
	}
	vars := eval.PromptfooVars(visibleFields(call.Case))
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
