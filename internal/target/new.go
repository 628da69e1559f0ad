package target

import (
	"github.com/assay/assay/internal/problem"
)

// New makes the target that the settings describe: a model, an application,
// or with neither the recorded outputs. Its error is an problem.List, each
// with the Key of the setting at fault.
func New(s Settings, env Env) (Target, error) {
	if s.Model == "" && s.App == nil {
		return recordedTarget{}, nil
	}
	var (
		problems problem.List
		target   Target
	)
	prompts := parsePrompts(s, &problems)
	switch {
	case s.App == nil:
		target = newModel(s, env, prompts, &problems)
	case s.Model == "":
		target = newApp(s, env, prompts, &problems)
	default:
		problems = append(problems, problem.Problem{Key: "target", Cause: `both "model" and "target" are set`, Fix: "keep one; to run both, make one of them a variant"})
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return target, nil
}

// addProblems adds the problems in err, giving key to those that name none.
func addProblems(problems *problem.List, key string, err error) {
	from := len(*problems)
	problems.Add(problem.Position{}, err)
	for i := from; i < len(*problems); i++ {
		if p := &(*problems)[i]; p.Key == "" {
			p.Key = key
		}
	}
}
