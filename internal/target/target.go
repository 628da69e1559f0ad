// Package target gets an answer to a case: from a model, from the user's own
// application, or from the case's recorded output.
package target

import (
	"cmp"
	"context"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// Settings is what a suite, or one of its variants, says about its target.
type Settings struct {
	Model        string         `json:"model,omitempty" doc:"The model under test, such as claude-sonnet-5-5, or PROVIDER/MODEL. With neither \"model\" nor \"target\", each case's recorded \"output\" is scored."`       //nolint:lll
	App          *App           `json:"target,omitempty" doc:"Your own application, tested in place of a model. Give exactly one of \"command\", \"python\", \"node\" and \"http\"."`                                      //nolint:lll
	SystemPrompt *eval.Source   `json:"system_prompt,omitempty" doc:"The system prompt, as a Jinja template that can use the case's fields."`                                                                              //nolint:lll
	Prompt       *eval.Source   `json:"prompt,omitempty" doc:"The user's message, as a Jinja template that can use the case's fields. In a conversation, it is applied to the last user turn. Default: the case's input."` //nolint:lll
	Params       map[string]any `json:"params,omitempty" doc:"Parameters that are sent to the model with every call, such as max_tokens or temperature."`                                                                  //nolint:lll
	Tools        []Tool         `json:"tools,omitempty" doc:"Functions that the model may call. The calls are only recorded, unless a tool has a result or a function, or the case has \"mocks\"."`                        //nolint:lll

	MaxSteps     int           `json:"max_steps,omitzero" min:"1" max:"200" doc:"The most replies that a model whose tool calls are answered may take for one answer. Default: 20."` //nolint:lll
	Conversation *Conversation `json:"conversation,omitempty" doc:"Makes each sample a conversation, with the case's \"turns\" or a simulated user. Write {} for the defaults."`     //nolint:lll
}

// HTTP is an application behind a URL.
type HTTP struct {
	URL     string            `json:"url" required:"true" doc:"The application's URL. ${NAME} in it is read from the environment."`
	Method  string            `json:"method,omitempty" enum:"POST,GET,PUT,PATCH" doc:"The request's HTTP method. Default: POST."`
	Query   map[string]string `json:"query,omitempty" doc:"Query parameters that are added to the URL. Each value is a template."`
	Headers map[string]string `json:"headers,omitempty" doc:"The request's headers. Each value is a template, and ${NAME} in it is read from the environment."`                                  //nolint:lll
	Body    any               `json:"body,omitempty" doc:"The request's body, in which every string is a template. The Content-Type header decides whether it is sent as JSON, a form or text."` //nolint:lll
	Output  string            `json:"output,omitempty" doc:"Where the output is in the JSON reply, or in each event of a stream, as a path such as choices.0.text."`                             //nolint:lll
	Context string            `json:"context,omitempty" doc:"Where the passages that the application retrieved are in the JSON reply, as a path like that of \"output\"."`                       //nolint:lll

	Documents  string `json:"documents,omitempty" doc:"Where the retrieved documents are in the reply, best first: ids, or objects with id, text and score."`                             //nolint:lll
	ToolCalls  string `json:"tool_calls,omitempty" doc:"Where the application's tool calls are in the reply. A reply with nothing there made no call."`                                   //nolint:lll
	Transcript string `json:"transcript,omitempty" doc:"Where the chat messages of the application's run are in the reply. Without \"output\", their last assistant text is the output."` //nolint:lll
}

// Env is what a target needs to know about its suite.
type Env struct {
	Dir         string // the suite's folder
	Models      llm.Catalog
	Concurrency int
	// inConversation is set by New.
	inConversation bool
}

// Call is one request for an output.
type Call struct {
	Case   *eval.Case
	Repeat int  // the number of the repeat
	Fresh  bool // a retry by the gate, which bypasses the cache
	Asker  llm.Asker
	// Session is set in a conversation. Case.Messages is then the conversation so far, and the case's input is the user's latest turn.
	Session *Session
	// Journal may be nil.
	Journal Journal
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
	var problems problem.List
	var target Target
	prompts := parsePrompts(s, &problems)
	env.inConversation = s.Conversation != nil
	switch {
	case s.App == nil:
		target = newModel(s, env, prompts, &problems)
	case s.Model == "":
		target = newApp(s, env, prompts, &problems)
	default:
		problems.Add(problem.AtKey("target", `both "model" and "target" are set`, "keep one; to run both, make one of them a variant"))
	}
	if s.Conversation != nil {
		target = newConversation(target, s, env, prompts, &problems)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return target, nil
}

// unwrap returns the model, application or recorded outputs behind a conversation.
func unwrap(t Target) Target {
	if c, isConversation := t.(*conversation); isConversation {
		return c.Target
	}
	return t
}

// addProblems adds the problems in err, giving key to those that name none.
func addProblems(problems *problem.List, key string, err error) {
	var found problem.List
	found.Add(err)
	for _, p := range found {
		p.Key = cmp.Or(p.Key, key)
		*problems = append(*problems, p)
	}
}

// Reads returns the fields of a case that a target reads. It may open the file of a function.
func Reads(t Target) (reads eval.Reads) {
	switch t := unwrap(t).(type) {
	case *modelTarget:
		return t.prompts.reads()
	case *application:
		switch caller := t.caller.(type) {
		case *httpCaller:
			for _, part := range caller.templates {
				reads.Add(part.Reads())
			}
		case *functionCaller:
			reads = caller.reads()
		case goCaller:
			reads.WholeCase = true
		}
		reads.Add(t.prompts.reads())
	}
	return reads
}
