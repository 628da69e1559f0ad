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

// function calls a Python or Node function in long-lived workers.
type function struct {
	*application
	key, name string
	function  subprocess.Function
	pool      *subprocess.Pool
}

func newFunction(a *application, language subprocess.Language, reference string, env Env, problems *problem.List) *function {
	f := &function{application: a, key: "target." + string(language), name: string(language) + " " + reference}
	file, name, err := language.Split(reference)
	blame(problems, f.key, err)
	f.function = subprocess.Function{File: subprocess.Resolve(file, a.dir), Name: name}
	f.pool = subprocess.NewPool(subprocess.Config{Language: language, Interpreter: a.Interpreter, Dir: a.dir, Env: a.env, Size: cmp.Or(a.Workers, env.Concurrency)})
	return f
}

func (f *function) describe() (string, []string) { return f.name, []string{f.function.File} }

func (f *function) preflight(ctx context.Context) error {
	if _, err := os.Stat(f.function.File); err != nil {
		return problem.Problem{Key: f.key, Cause: "the target's file " + f.function.File + " does not exist", Fix: `give a path from the suite's folder, or from "dir"`}
	}
	err := f.pool.Check(ctx, f.function)
	if invalid, ok := err.(problem.Problem); ok { //nolint:errorlint // Check returns it bare
		invalid.Key = f.key
		return invalid
	}
	return err
}

func (f *function) call(ctx context.Context, call Call, q question) (eval.Output, error) {
	result, took, err := f.pool.Call(ctx, f.function, f.timeout, f.visible(call.Case, q))
	if err != nil {
		return eval.Output{}, err
	}
	output, err := readAnswer(gjson.ParseBytes(result))
	output.LatencyMS = milliseconds(took)
	return output, err
}

// visible is the case without the fields that give its answer away, and with the suite's prompts.
func (f *function) visible(c *eval.Case, q question) map[string]any {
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

func (*function) check(*eval.Case) problem.List { return nil }
func (f *function) close() error                { return f.pool.Close() }
