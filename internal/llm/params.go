package llm

import (
	"fmt"

	"github.com/assay/assay/internal/eval"
)

// CheckParams refuses params with which no server could answer in a form that assay reads. The error is an eval.Problem.
func (e Endpoint) CheckParams(params map[string]any) error {
	if params["stream"] == true {
		return eval.Problem{
			Cause: "params asks for a stream, which is a setting of the provider",
			Fix:   fmt.Sprintf("remove stream from params, and add providers: {%s: {stream: true}}", e.ProviderName),
		}
	}
	for _, name := range [...]string{"model", "messages", "contents", "input"} {
		if params[name] != nil {
			return eval.Problem{Cause: fmt.Sprintf("params would replace the request's %s", name), Fix: "remove " + name + " from params"}
		}
	}
	return nil
}
