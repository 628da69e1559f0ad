package target

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/subprocess"
	"github.com/assay/assay/internal/verbose"
)

// functionCaller calls a Python or Node function in long-lived processes.
type functionCaller struct {
	*application
	key, name string
	function  subprocess.Function
	pool      *subprocess.Pool

	mu sync.Mutex
	// examples has the first case that was checked with each set of fields, for preflight to try the function's parameters on.
	examples   []*eval.Case
	seenFields map[string]bool
}

// maxExamples bounds the memory for a dataset whose rows all differ in their fields. A later case that lacks one fails on its own.
const maxExamples = 200

func newFunctionCaller(a *application, language subprocess.Language, reference string, env Env, problems *problem.List) *functionCaller {
	f := &functionCaller{application: a, key: "target." + string(language), name: string(language) + " " + reference}
	var err error
	f.function, err = language.Resolve(reference, a.dir)
	addProblems(problems, f.key, err)
	if a.Convention == eval.Promptfoo && language == subprocess.Node {
		f.function.ProviderOptions = a.providerOptions()
	}
	config := subprocess.Config{
		Language: language, Interpreter: a.Interpreter, Dir: a.dir, Env: a.env, Size: cmp.Or(a.Workers, env.Concurrency),
	}
	if a.tracer != nil {
		config.EnvFor = a.tracer.Environment
	}
	if f.function.File != "" {
		config.CodeDir = filepath.Dir(f.function.File)
	}
	f.pool, f.seenFields = subprocess.NewPool(config), map[string]bool{}
	return f
}

func (f *functionCaller) describe() (string, []string) { return f.name, []string{f.function.File} }

func (f *functionCaller) addExample(c *eval.Case) {
	names := strings.Join(slices.Sorted(maps.Keys(c.Fields)), "\n")
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.seenFields[names] && len(f.examples) < maxExamples {
		f.seenFields[names], f.examples = true, append(f.examples, c)
	}
}

func (f *functionCaller) anyCaseHas(field string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.examples, func(c *eval.Case) bool { _, has := c.Fields[field]; return has })
}

func (f *functionCaller) preflight(ctx context.Context) error {
	if _, err := os.Stat(f.function.File); err != nil && f.function.Module == "" {
		return problem.AtKey(f.key, "the target's file "+f.function.File+" does not exist",
			`give a path relative to the suite's folder, or to "dir"`)
	}
	signature, err := f.pool.Inspect(ctx, f.function)
	if err == nil {
		err = f.checkParameters(signature)
	}
	if invalid, ok := err.(problem.Problem); ok { //nolint:errorlint // both return it bare
		invalid.Key = f.key
		return invalid
	}
	return err
}

// checkParameters returns the problem of the first case that cannot fill the function's parameters.
func (f *functionCaller) checkParameters(signature subprocess.Signature) error {
	f.mu.Lock()
	examples := f.examples
	f.mu.Unlock()
	traceparent := map[bool]string{true: "to come"}[f.Trace]
	for _, c := range examples {
		_, err := f.request(signature, Call{Case: c}, renderedPrompt{}, traceparent)
		if problems, found := problem.As(err); found {
			problems[0].Cause = fmt.Sprintf("case %q cannot be answered: %s", c.ID, problems[0].Cause)
			return problems[0]
		}
	}
	return nil
}

func (f *functionCaller) call(ctx context.Context, call Call, q renderedPrompt) (eval.Output, error) {
	worker, release, err := f.worker(ctx, call.Session)
	if err != nil {
		return eval.Output{}, err
	}
	defer release()
	signature, err := worker.Load(ctx, f.function)
	if err != nil {
		return eval.Output{}, err
	}
	traced := tracedCallOf(ctx)
	request, err := f.request(signature, call, q, traced.Traceparent())
	if err != nil {
		return eval.Output{}, err
	}
	request.Stream, request.Traceparent = true, traced.Traceparent()
	if verbose.Enabled(ctx) {
		var arguments any = request.Keywords
		if len(request.Args) > 0 {
			arguments = request.Args[0]
		}
		f.log(ctx, "call to "+f.name, eval.Text(arguments))
	}
	traced.AnsweredBy(worker.Name())
	reply, err := worker.Call(ctx, request, f.timeout)
	if err != nil {
		return eval.Output{}, err
	}
	if reply.Flushed {
		traced.Exported(reply.OpenSpans)
	}
	return f.read(ctx, reply)
}

func (f *functionCaller) read(ctx context.Context, reply subprocess.Reply) (output eval.Output, err error) {
	if reply.Pieces != nil {
		f.log(ctx, "yielded", eval.Text(reply.Pieces))
		if reply.Value, err = joinPieces(reply.Pieces); err != nil {
			return eval.Output{}, err
		}
	} else {
		f.log(ctx, "returned", string(reply.Value))
	}
	read := readAnswer
	if f.Convention == eval.Promptfoo {
		read = readProviderResponse
	}
	output, err = read(gjson.ParseBytes(reply.Value))
	f.checkDocuments(gjson.ParseBytes(reply.Value), output)
	output.LatencyMS, output.FirstTokenMS = milliseconds(reply.Latency), reply.FirstPieceMS
	return output, err
}

// worker returns a process for one call. Every turn of a conversation gets the same one, since the function may keep sessions in memory.
func (f *functionCaller) worker(ctx context.Context, session *Session) (_ *subprocess.Worker, release func(), err error) {
	if session != nil && session.held != nil {
		return session.held.(*subprocess.Worker), func() {}, nil
	}
	worker, err := f.pool.Acquire(ctx)
	switch {
	case err != nil:
		return nil, nil, err
	case session == nil:
		return worker, worker.Release, nil
	}
	session.held, session.release = worker, worker.Release
	return worker, func() {}, nil
}

func (f *functionCaller) close() error { return f.pool.Close() }
