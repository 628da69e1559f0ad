package llm

import (
	"fmt"

	"github.com/assay/assay/internal/problem"
)

// CheckParams refuses params with which no server could answer in a form that assay reads. The error is an problem.Problem.
func (e Endpoint) CheckParams(params map[string]any) error {
	if params["stream"] == true {
		return problem.Problem{
			Cause: "params asks for a stream, which is a setting of the provider",
			Fix:   fmt.Sprintf("remove stream from params, and add providers: {%s: {stream: true}}", e.ProviderName),
		}
	}
	for _, name := range [...]string{"model", "messages", "contents", "input"} {
		if params[name] != nil {
			return problem.Problem{Cause: fmt.Sprintf("params would replace the request's %s", name), Fix: "remove " + name + " from params"}
		}
	}
	return nil
}
