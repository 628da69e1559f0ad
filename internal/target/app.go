package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/otlp"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/subprocess"
	"github.com/assay/assay/internal/target/tracing"
	"github.com/assay/assay/internal/verbose"
)

// App is the user's application. Exactly one of Command, Python, Node and HTTP is set.
type App struct {
	Command []string `json:"command,omitempty" doc:"A command that reads the prompt on stdin and prints the output. It runs once for each sample, without a shell."` //nolint:lll

	Python      string            `json:"python,omitempty" doc:"A Python function to call for each sample, written as file:function or package.module:function."` //nolint:lll
	Node        string            `json:"node,omitempty" doc:"A JavaScript or TypeScript function to call for each sample, written as file:function."`            //nolint:lll
	HTTP        *HTTP             `json:"http,omitempty" doc:"An application that assay calls over HTTP, with one request for each sample."`
	Dir         string            `json:"dir,omitempty" doc:"The folder in which the command or function runs. Default: the suite's folder."`                                                                          //nolint:lll
	Interpreter string            `json:"interpreter,omitempty" doc:"The program that runs the function, with any arguments, such as uv run python. Default: the project's .venv, or else python3 or node from PATH."` //nolint:lll
	Env         map[string]string `json:"env,omitempty" doc:"Variables that are added to the application's environment. ${NAME} in a value is read from your own environment."`                                        //nolint:lll
	Timeout     eval.Duration     `json:"timeout,omitzero" doc:"How long one call may take. Default: 2m."`
	Workers     int               `json:"workers,omitzero" min:"1" doc:"The most Python or Node processes at once. Default: max_concurrency."` //nolint:lll

	// Go is set by a program, and never by a suite's file.
	Go GoFunction `json:"-"`

	Convention string         `json:"convention,omitempty" enum:"assay,promptfoo" doc:"With \"promptfoo\", the application is called, and its answer read, as promptfoo does for a provider. Default: assay."` //nolint:lll
	Config     map[string]any `json:"config,omitempty" doc:"With the promptfoo convention, the settings that a function or a command receives as its options' \"config\"."`                                    //nolint:lll

	Trace     bool          `json:"trace,omitzero" doc:"Receive the application's OpenTelemetry spans on loopback, and score them as each sample's trace."` //nolint:lll
	TraceWait eval.Duration `json:"trace_wait,omitzero" doc:"How long to wait for a sample's late spans after its answer. Default: 10s."`
	TracePort int           `json:"trace_port,omitzero" min:"1" max:"65535" doc:"The port on 127.0.0.1 that receives the spans. Default: 4318 for an http target, and otherwise any free port."` //nolint:lll
}

const defaultTimeout = 2 * time.Minute

// caller is one way to reach an application.
type caller interface {
	// describe returns a name for reports, and the files whose content is part of the setup.
	describe() (name string, files []string)
	preflight(ctx context.Context) error
	call(ctx context.Context, call Call, q renderedPrompt) (eval.Output, error)
	close() error
}

// application is a Target for the user's application. It does what all callers have in common.
type application struct {
	App
	prompts prompts
	caller  caller
	// dir is absolute, and env has its variables filled in.
	dir     string
	env     []string
	timeout time.Duration
	secrets subprocess.Secrets
	// tracer is nil without trace: true. prices gives the cost of the model calls in a trace.
	tracer *tracing.Tracer
	prices otlp.Prices
	// everTraced is set once an answer has had a usable trace, and untraced counts those that had none.
	everTraced atomic.Bool
	untraced   atomic.Int64
	// unreadDocuments says what was wrong with the first documents that could not be read.
	unreadDocuments atomic.Pointer[string]
	// missingVariables has a problem for each unset environment variable. They are reported only at
	// Preflight, since a suite that is only checked or scored again never calls its target.
	missingVariables problem.List
}

func newApp(s Settings, env Env, p prompts, problems *problem.List) Target {
	a := &application{App: *s.App, prompts: p, timeout: cmp.Or(time.Duration(s.App.Timeout), defaultTimeout)}
	var err error
	a.dir, err = filepath.Abs(subprocess.ResolvePath(a.Dir, env.Dir))
	addProblems(problems, "target.dir", err)
	a.env, err = a.secrets.Environment(a.Env)
	addProblems(&a.missingVariables, "target.env", err)

	a.tracer, a.prices = newTracer(a.App, problems), env.Models

	if a.Config != nil && (a.Convention != eval.Promptfoo || a.HTTP != nil) {
		problems.Add(problem.AtKey("target.config", "config is only for a function or a command with the promptfoo convention",
			`pass settings in "env"`))
	}

	var callers []caller
	if len(a.Command) > 0 {
		callers = append(callers, commandCaller{a})
	}
	if a.Python != "" {
		callers = append(callers, newFunctionCaller(a, subprocess.Python, a.Python, env, problems))
	}
	if a.Node != "" {
		callers = append(callers, newFunctionCaller(a, subprocess.Node, a.Node, env, problems))
	}
	if a.Go != nil {
		callers = append(callers, goCaller{a})
	}
	if a.HTTP != nil {
		service := newHTTPCaller(a, env, problems)
		service.client.Transport = observedTransport{service.client.Transport.(*http.Transport), service}
		callers = append(callers, service)
	}
	if len(callers) != 1 {
		problems.Add(problem.AtKey("target", fmt.Sprintf("the target names %d ways to call it", len(callers)),
			"give exactly one of command, python, node and http"))
		return nil
	}
	a.caller = callers[0]
	return a
}

func (a *application) Describe() (string, eval.Setup) {
	name, files := a.caller.describe()
	parts := []any{a.App}
	for _, file := range files {
		// Only a script belongs in the fingerprint. A large file is data or a binary.
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Size() <= 1<<20 {
			content, _ := os.ReadFile(file)
			parts = append(parts, content)
		}
	}
	setup := a.prompts.setup(eval.AppTarget)
	setup.Fingerprint = eval.Fingerprint(parts...)
	return a.secrets.MaskOutput(name), setup
}

func (a *application) Check(c *eval.Case) problem.List {
	stubbed := a.withAttachmentList(c.ForTemplateCheck())
	problems := a.prompts.check(stubbed)
	if s, isHTTP := a.caller.(*httpCaller); isHTTP {
		problems = slices.Concat(problems, s.checkTemplates(stubbed), s.checkAttachmentsSent(c))
	}
	if f, isFunction := a.caller.(*functionCaller); isFunction {
		f.addExample(stubbed)
	}
	return problems
}

func (a *application) Preflight(ctx context.Context) error {
	if len(a.missingVariables) > 0 {
		return a.missingVariables
	}
	if info, err := os.Stat(a.dir); err != nil || !info.IsDir() {
		return problem.AtKey("target.dir", "the target's folder "+a.dir+" does not exist", "give a folder relative to the suite")
	}
	if err := a.listenForSpans(); err != nil {
		return err
	}
	return a.secrets.MaskError(a.caller.preflight(ctx))
}

func (a *application) Answer(ctx context.Context, call Call) (eval.Output, string, error) {
	if len(a.missingVariables) > 0 {
		return eval.Output{}, "", &llm.StopError{Err: a.missingVariables}
	}
	full, err := call.Case.ForProgram()
	if err != nil {
		return eval.Output{}, "", err
	}
	call.Case = a.withAttachmentList(full)
	q, err := a.prompts.render(call.Case)
	if err != nil {
		return eval.Output{}, "", err
	}
	if verbose.Enabled(ctx) {
		ctx = subprocess.OnPrints(ctx, func(text string) { a.log(ctx, "printed", text) })
	}
	output, err := a.callAndTrace(ctx, call, q)
	if llm.MustPropagate(ctx, err) {
		return eval.Output{}, q.recorded, err
	}
	if err != nil {
		return eval.Output{}, q.recorded, a.secrets.MaskError(err)
	}
	a.sanitize(&output)
	if output.Context == nil {
		output.Context, output.ContextFromCase = call.Case.Context, call.Case.Context != nil
	}
	return output, q.recorded, nil
}

// sanitize prepares an output for a run file: it makes the text valid UTF-8, and masks credentials.
func (a *application) sanitize(o *eval.Output) {
	clean := func(text string) string {
		text = strings.ToValidUTF8(text, "\uFFFD")
		hidden := a.secrets.MaskOutput(text)
		o.Masked = o.Masked || hidden != text
		return hidden
	}
	o.Text, o.Thoughts, o.UnknownEnding = clean(o.Text), clean(o.Thoughts), clean(o.UnknownEnding)
	for i := range o.Context {
		o.Context[i] = clean(o.Context[i])
	}
	for i := range o.ToolCalls {
		call := &o.ToolCalls[i]
		call.ID, call.Name, call.Arguments = clean(call.ID), clean(call.Name), toolArguments(clean(string(call.Arguments)))
	}
	o.MapTraceTexts(clean)
}

// runWarnings returns what the application's answers have shown to be wrong.
func (a *application) runWarnings() []string {
	warnings := a.tracer.Warnings()
	if why := a.unreadDocuments.Load(); why != nil {
		warnings = append(warnings, `the "documents" of some answers were not used: `+*why)
	}
	return warnings
}

func (*application) Plan(Call) []llm.PlannedCall { return nil }

func (a *application) Close() error {
	err := a.caller.close() // first, since a process exports spans as it ends
	if a.tracer != nil {
		err = errors.Join(err, a.tracer.Close())
	}
	return err
}

// MayRetrieve reports whether a target can answer with a context or documents of its own.
func MayRetrieve(t Target) bool {
	_, isApp := unwrap(t).(*application)
	return isApp
}
