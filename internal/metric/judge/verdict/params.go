package verdict

import (
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// CheckParams refuses the params that the provider would, but before a target is paid for the output to judge.
// The error is an problem.List of this key.
func (m Model) CheckParams(models llm.Directory, key string) error {
	var problems problem.List
	// Identity reports a model that cannot be found.
	if endpoint, err := models.Resolve(m.Name); err == nil {
		problems.Add(problem.Position{}, endpoint.CheckParams(m.Params))
	}
	for i := range problems {
		problems[i].Key = key
	}
	return problems.Err()
}
