// Package target gets an answer to a case: from a model, from the user's own
// application, or from the case's recorded output.
package target

import (
	"context"
	"os"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// Settings is what a suite, or one of its variants, says about its target.
type Settings struct {
	Model        string         `json:"model,omitempty" doc:"The model under test."`
	App          *App           `json:"target,omitempty" doc:"Your own application, in place of a model."`
	SystemPrompt *eval.Source   `json:"system_prompt,omitempty" doc:"A Jinja template, or {file: path}."`
	Prompt       *eval.Source   `json:"prompt,omitempty" doc:"A Jinja template of the case's fields, or {file: path}. Default: the input."` //nolint:lll
	Params       map[string]any `json:"params,omitempty" doc:"Sent to the model as given."`
	Tools        []llm.Tool     `json:"tools,omitempty" doc:"Functions that the model may call."`
}

// App is the user's application. Exactly one of Command, Python, Node and HTTP is set.
type App struct {
	Command []string `json:"command,omitempty" doc:"A command that reads the prompt on stdin and prints the output. It runs once for each sample, without a shell."` //nolint:lll

	Python      string            `json:"python,omitempty" doc:"A Python function, as file:function."`
	Node        string            `json:"node,omitempty" doc:"A JavaScript function, as file:function."`
	HTTP        *HTTP             `json:"http,omitempty"`
	Dir         string            `json:"dir,omitempty" doc:"The working folder. Default: the suite's folder."`
	Interpreter string            `json:"interpreter,omitempty" doc:"Default: python3 or node from PATH."`
	Env         map[string]string `json:"env,omitempty" doc:"Added to your environment. ${NAME} is read from it."`
	Timeout     eval.Duration     `json:"timeout,omitzero" doc:"How long one call may take. Default: 2m."`
	Workers     int               `json:"workers,omitzero" min:"1" doc:"The most Python or Node processes at once. Default: max_concurrency."` //nolint:lll
}

// HTTP is an application behind a URL.
type HTTP struct {
	URL     string            `json:"url" required:"true" doc:"${NAME} is read from the environment."`
	Method  string            `json:"method,omitempty" enum:"POST,GET,PUT,PATCH" doc:"Default: POST."`
	Query   map[string]string `json:"query,omitempty" doc:"Templates, added to the URL's query."`
	Headers map[string]string `json:"headers,omitempty" doc:"Templates. ${NAME} is read from the environment."`
	Body    any               `json:"body,omitempty" doc:"Its strings are templates. Content-Type chooses JSON, a form or text."`
	Output  string            `json:"output,omitempty" doc:"A path into the reply, or into each event of a stream, such as choices.0.text."` //nolint:lll
	Context string            `json:"context,omitempty" doc:"A path to the passages that the application retrieved."`
}

// Env is what a target needs to know about its suite.
type Env struct {
	Dir         string // the suite's folder
	Models      llm.Catalog
	Concurrency int
}

// Call is one request for an output.
type Call struct {
	Case   *eval.Case
	Repeat int  // the number of the repeat
	Fresh  bool // a retry by the gate, which bypasses the cache
	Asker  llm.Asker
}

// Target answers cases. It is safe for concurrent use, and starts nothing
// before Preflight or the first Answer.
type Target interface {
	// Describe returns a name for reports, and the Kind, prompts, Params and Fingerprint of a run's setup.
	Describe() (name string, setup eval.Setup)
	// Check returns the problems of this case that can be known before any call.
	Check(c *eval.Case) problem.List
	// Preflight finds what would fail every case, such as a missing program or
	// function. Its error is a problem.Problem.
	Preflight(ctx context.Context) error
	// Plan lists the model calls that Answer would make.
	Plan(call Call) []llm.PlannedCall
	// Answer returns the output, and the rendered prompt unless that is simply
	// the input. An error fails only this sample, unless llm.MustPropagate says otherwise.
	Answer(ctx context.Context, call Call) (output eval.Output, prompt string, err error)
	Close() error
}

// New makes the target that the settings describe: a model, an application, or the recorded outputs if they name
// neither. Its error is a problem.List, in which each problem has the Key of the wrong setting.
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
		addProblem(&problems, "target", `both "model" and "target" are set`, "keep one; to run both, make one of them a variant")
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return target, nil
}

func addProblem(problems *problem.List, key, cause, fix string) {
	*problems = append(*problems, problem.AtKey(key, cause, fix))
}

// addProblems adds the problems in err, giving key to those that name none.
func addProblems(problems *problem.List, key string, err error) {
	from := len(*problems)
	problems.Add(err)
	for i := from; i < len(*problems); i++ {
		if p := &(*problems)[i]; p.Key == "" {
			p.Key = key
		}
	}
}

// Reads returns the fields of a case that a target reads. It may open the file of a function.
func Reads(t Target) (reads eval.Reads) {
	switch t := t.(type) {
	case *modelTarget:
		return t.prompts.reads()
	case *application:
		switch caller := t.caller.(type) {
		case *httpCaller:
			for _, part := range caller.templates {
				reads.Add(part.Reads())
			}
		case *functionCaller:
			code, _ := os.ReadFile(caller.function.File) // Preflight reports a missing file
			reads = eval.ReadsOfCode(string(code))
			hidden := []string{"output", "label", "notes"}
			reads.Fields = slices.DeleteFunc(reads.Fields, func(name string) bool { return slices.Contains(hidden, name) })
		}
		reads.Add(t.prompts.reads())
	}
	return reads
}
