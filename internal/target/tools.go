package target

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/subprocess"
)

// Tool is a function that the model under test may call, and how such a call is answered.
type Tool struct {
	llm.Tool
	Result      any    `json:"result,omitempty" doc:"What every call of the tool returns, unless one of the case's mocks answers it."`
	Python      string `json:"python,omitempty" doc:"A Python function that answers the calls, written as file:function. It gets the arguments by name."`        //nolint:lll
	Node        string `json:"node,omitempty" doc:"A JavaScript function that answers the calls, written as file:function. It gets the arguments as an object."` //nolint:lll
	Interpreter string `json:"interpreter,omitempty" doc:"The program that runs the function. Default: as for a target."`
}

// RunsCode reports whether a function answers the tool's calls.
func (t Tool) RunsCode() bool { return t.Python != "" || t.Node != "" }

// RunsCode reports whether the settings name a command or a function, as the target or for a tool.
func (s Settings) RunsCode() bool {
	return s.App != nil && s.App.HTTP == nil || slices.ContainsFunc(s.Tools, Tool.RunsCode)
}

// toolbox answers a model's tool calls.
type toolbox struct {
	tools []Tool
	// offered is the tools as the model is told of them.
	offered   []llm.Tool
	functions map[string]toolFunction
	// pools has one pool for each language, interpreter and folder of code.
	pools   map[[3]string]*subprocess.Pool
	secrets subprocess.Secrets
}

type toolFunction struct {
	subprocess.Function
	pool *subprocess.Pool
}

func newToolbox(tools []Tool, env Env, problems *problem.List) *toolbox {
	b := &toolbox{tools: tools, functions: map[string]toolFunction{}, pools: map[[3]string]*subprocess.Pool{}}
	for _, tool := range tools {
		switch {
		case slices.ContainsFunc(b.offered, func(earlier llm.Tool) bool { return earlier.Name == tool.Name }):
			problems.Add(problem.AtKey("tools", fmt.Sprintf("two tools are named %q", tool.Name), "rename or remove one"))
		case tool.Python != "" && tool.Node != "" || tool.RunsCode() && tool.Result != nil:
			problems.Add(problem.AtKey("tools", fmt.Sprintf("the tool %q has two ways to answer its calls", tool.Name),
				"keep one of result, python and node"))
		case tool.RunsCode():
			addProblems(problems, "tools", b.addFunction(tool, env))
		case tool.Interpreter != "":
			problems.Add(problem.AtKey("tools", fmt.Sprintf("the tool %q has an interpreter, and no function to run", tool.Name),
				"add python or node, or remove interpreter"))
		}
		b.offered = append(b.offered, tool.Tool)
	}
	return b
}

func (b *toolbox) addFunction(tool Tool, env Env) error {
	language := subprocess.Python
	if tool.Node != "" {
		language = subprocess.Node
	}
	dir, dirErr := filepath.Abs(env.Dir)
	function, err := language.Resolve(tool.Python+tool.Node, dir)
	variables, envErr := b.secrets.Environment(nil)
	codeDir := dir
	if function.Module == "" {
		codeDir = filepath.Dir(function.File)
	}
	key := [3]string{string(language), tool.Interpreter, codeDir}
	if b.pools[key] == nil {
		b.pools[key] = subprocess.NewPool(subprocess.Config{
			Language: language, Interpreter: tool.Interpreter, Dir: dir, CodeDir: codeDir, Env: variables, Size: env.Concurrency,
		})
	}
	b.functions[tool.Name] = toolFunction{function, b.pools[key]}
	return errors.Join(err, dirErr, envErr)
}

// sources returns the code of the tools' functions, in the tools' order.
func (b *toolbox) sources() (all []any) {
	for _, tool := range b.tools {
		if f, ok := b.functions[tool.Name]; ok {
			code, _ := os.ReadFile(f.File) // preflight reports a missing file
			all = append(all, code)
		}
	}
	return all
}

func (b *toolbox) preflight(ctx context.Context) error {
	var problems problem.List
	for _, tool := range b.tools {
		f, ok := b.functions[tool.Name]
		if !ok {
			continue
		}
		if _, err := os.Stat(f.File); err != nil && f.Module == "" {
			problems.Add(problem.AtKey("tools", fmt.Sprintf("the file of the tool %q, %s, does not exist", tool.Name, f.File),
				"give a path relative to the suite's folder"))
			continue
		}
		addProblems(&problems, "tools", b.secrets.MaskError(f.pool.Check(ctx, f.Function)))
	}
	return problems.Err()
}

func (b *toolbox) close() (err error) {
	for _, pool := range b.pools {
		err = errors.Join(err, pool.Close())
	}
	return err
}

// mocks returns a case's mocks. In a suite with no tools, that field is the user's own.
func (b *toolbox) mocks(c *eval.Case) ([]eval.Mock, error) {
	if len(b.tools) == 0 {
		return nil, nil
	}
	return c.Mocks()
}

// answersCalls reports whether a case's tool calls are answered, rather than only recorded.
func (b *toolbox) answersCalls(c *eval.Case) bool {
	mocks, _ := b.mocks(c)
	return len(mocks) > 0 || slices.ContainsFunc(b.tools, func(t Tool) bool { return t.Result != nil || t.RunsCode() })
}

func (b *toolbox) find(name string) (Tool, bool) {
	if i := slices.IndexFunc(b.tools, func(t Tool) bool { return t.Name == name }); i >= 0 {
		return b.tools[i], true
	}
	return Tool{}, false
}

// toolResult is the answer to one call.
type toolResult struct {
	Text       string   `json:"text"`
	Failed     bool     `json:"failed,omitzero"`
	Masked     bool     `json:"masked,omitzero"`
	DurationMS *float64 `json:"duration_ms,omitempty"`
}

// answer answers a call from the case's mocks, or else as the tool says. key names the call in the journal.
func (b *toolbox) answer(ctx context.Context, journal Journal, key string, mocks *mockSet, call eval.ToolCall) (toolResult, error) {
	if mock := mocks.take(call); mock != nil {
		return toolResult{Text: mock.Result, Failed: mock.Failed}, nil
	}
	switch tool, known := b.find(call.Name); {
	case tool.Result != nil:
		return toolResult{Text: eval.Text(tool.Result)}, nil
	case tool.RunsCode():
		return b.callOnce(ctx, journal, key, call)
	case !known:
		return toolResult{}, fmt.Errorf("no mock answers the call %s, and the suite has no such tool", describeCall(call))
	}
	return toolResult{}, fmt.Errorf(`no mock answers the call %s; add one to the case's "mocks", or give the tool a result`,
		describeCall(call))
}

// callOnce calls a tool's function, unless the journal has its result. A different result would make the model's next reply be paid again.
func (b *toolbox) callOnce(ctx context.Context, journal Journal, key string, call eval.ToolCall) (result toolResult, err error) {
	stored, found, err := journal.Get(ctx, key)
	if err != nil {
		return result, err
	}
	if found {
		err = json.Unmarshal([]byte(stored), &result)
		return result, err
	}
	arguments := argumentsOf(call)
	if arguments == nil { // This is the model's own mistake, so it is told.
		return toolResult{Text: "Error: the arguments are not a JSON object.", Failed: true}, nil
	}
	f := b.functions[call.Name]
	returned, took, err := f.pool.CallWithKeywords(ctx, f.Function, defaultTimeout, arguments)
	if err != nil {
		return result, fmt.Errorf("the tool's function failed on the call %s: %w", describeCall(call), b.secrets.MaskError(err))
	}
	text := "null"
	if value := gjson.ParseBytes(returned); value.Type != gjson.Null {
		text = strings.ToValidUTF8(asText(value), "\uFFFD")
	}
	result = toolResult{Text: b.secrets.MaskOutput(text), DurationMS: milliseconds(took)}
	result.Masked = result.Text != text
	return result, journal.Put(ctx, key, eval.Text(result))
}

// argumentsOf returns a call's arguments, or nil if they are not an object.
func argumentsOf(call eval.ToolCall) (arguments map[string]any) {
	if len(call.Arguments) == 0 {
		return map[string]any{}
	}
	_ = eval.DecodeJSON(call.Arguments, &arguments)
	return arguments
}

func describeCall(call eval.ToolCall) string {
	return call.Name + "(" + eval.Clip(eval.Text(call.Arguments), 200) + ")"
}

// RunsToolFunctions reports whether a target is a model whose tool calls the user's functions answer.
func RunsToolFunctions(t Target) bool {
	model, isModel := unwrap(t).(*modelTarget)
	return isModel && len(model.tools.functions) > 0
}
