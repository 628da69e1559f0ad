package target

import (
	"cmp"
	"context"
	"maps"
	"os"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/subprocess"
)

// functionCaller calls a Python or Node function in long-lived processes.
type functionCaller struct {
	*application
	key, name string
	function  subprocess.Function
	pool      *subprocess.Pool
}

func newFunctionCaller(a *application, language subprocess.Language, reference string, env Env, problems *problem.List) *functionCaller {
	f := &functionCaller{application: a, key: "target." + string(language), name: string(language) + " " + reference}
	file, name, err := language.ParseReference(reference)
	addProblems(problems, f.key, err)
	f.function = subprocess.Function{File: subprocess.ResolvePath(file, a.dir), Name: name}
	f.pool = subprocess.NewPool(subprocess.Config{
		Language: language, Interpreter: a.Interpreter, Dir: a.dir, Env: a.env, Size: cmp.Or(a.Workers, env.Concurrency),
	})
	return f
}

func (f *functionCaller) describe() (string, []string) { return f.name, []string{f.function.File} }

func (f *functionCaller) preflight(ctx context.Context) error {
	if _, err := os.Stat(f.function.File); err != nil {
		return problem.AtKey(f.key, "the target's file "+f.function.File+" does not exist",
			`give a path relative to the suite's folder, or to "dir"`)
	}
	err := f.pool.Check(ctx, f.function)
	if invalid, ok := err.(problem.Problem); ok { //nolint:errorlint // Check returns it bare
		invalid.Key = f.key
		return invalid
	}
	return err
}

func (f *functionCaller) call(ctx context.Context, call Call, q renderedPrompt) (eval.Output, error) {
	result, latency, err := f.pool.Call(ctx, f.function, f.timeout, f.argument(call.Case, q))
	if err != nil {
		return eval.Output{}, err
	}
	output, err := readAnswer(gjson.ParseBytes(result))
	output.LatencyMS = milliseconds(latency)
	return output, err
}

// argument returns what the function is called with: the case's fields, without those that give the answer away, and the prompts.
func (f *functionCaller) argument(c *eval.Case, q renderedPrompt) map[string]any {
	fields := maps.Clone(c.Fields)
	for _, answer := range []string{"expected", "output", "label", "must_include", "test", "checks", "notes"} {
		delete(fields, answer)
	}
	fields["id"] = c.ID
	if f.prompts.user != nil {
		fields["prompt"] = q.prompt
	}
	if f.prompts.system != nil {
		fields["system_prompt"] = q.system
	}
	return fields
}

func (f *functionCaller) close() error { return f.pool.Close() }
