package verdict

import (
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// CheckParams refuses the params that the provider would, but before a target is paid for the output to judge.
// The error is an eval.Problems of this key.
func (m Model) CheckParams(models llm.Directory, key string) error {
	var problems eval.Problems
	// Identity reports a model that cannot be found.
	if endpoint, err := models.Resolve(m.Name); err == nil {
		problems.Add(eval.Position{}, endpoint.CheckParams(m.Params))
	}
	for i := range problems {
		problems[i].Key = key
	}
	return problems.Err()
}
