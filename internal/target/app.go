package target

import "github.com/assay/assay/internal/eval"

func newApp(_ Settings, _ Env, _ prompts, problems *eval.Problems) Target {
	*problems = append(*problems, eval.Problem{Key: "target", Cause: "this build cannot call an application"})
	return nil
}
