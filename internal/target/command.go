package target

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/subprocess"
)

// commandCaller runs a program once for each sample.
type commandCaller struct{ *application }

func (c commandCaller) describe() (string, []string) {
	files := make([]string, len(c.Command))
	for i, arg := range c.Command {
		files[i] = subprocess.ResolvePath(arg, c.dir)
	}
	// Arguments are left out of the name: they may be a whole script, or a key.
	return "command " + c.Command[0], files
}

func (c commandCaller) program() (string, error) {
	path, err := subprocess.FindProgram(c.Command[0], c.dir)
	if err == nil {
		return path, nil
	}
	fix := "install it or make it executable; a program in the target's folder starts with ./"
	if strings.Contains(c.Command[0], " ") {
		fix = "the command runs without a shell, so list each word, as in [python3, app.py]"
	}
	cause := fmt.Sprintf("the command %q cannot be run from %s", c.Command[0], c.dir)
	return "", problem.AtKey("target.command", cause, fix)
}

func (c commandCaller) preflight(context.Context) error {
	_, err := c.program()
	return err
}

func (c commandCaller) call(ctx context.Context, call Call, q renderedPrompt) (eval.Output, error) {
	program, err := c.program()
	if err != nil {
		return eval.Output{}, err
	}
	input := q.prompt
	if call.Case.Messages != nil {
		input = eval.Text(chatMessages(q.messages))
	}
	env := append(call.environment(), "ASSAY_CASE_ID="+call.Case.ID, "ASSAY_DRAW="+strconv.Itoa(call.Repeat))
	if c.prompts.system != nil {
		env = append(env, "ASSAY_SYSTEM_PROMPT="+q.system)
	}
	traced := tracedCallOf(ctx)
	command := subprocess.Command{
		Args: append([]string{program}, c.Command[1:]...), Dir: c.dir, Env: slices.Concat(traced.CommandEnvironment(), c.env, env),
	}
	if c.Convention == eval.Promptfoo {
		for _, argument := range c.providerArguments(call, q, true) {
			command.Args, input = append(command.Args, eval.Text(argument)), ""
		}
	}
	c.log(ctx, "environment of command "+c.Command[0], strings.Join(env, "\n"))
	c.log(ctx, "stdin", input)
	stdout, latency, err := subprocess.Run(ctx, command, input, c.timeout)
	if err != nil {
		return eval.Output{}, err
	}
	c.log(ctx, "stdout", string(stdout))
	traced.Exported(nil) // An SDK exports what it holds when its process exits.
	if c.Convention == eval.Promptfoo {
		return eval.Output{Text: strings.TrimSpace(string(stdout)), LatencyMS: milliseconds(latency)}, nil
	}
	output, err := readPrinted(string(stdout))
	c.checkDocuments(gjson.ParseBytes(stdout), output)
	output.LatencyMS = milliseconds(latency)
	return output, err
}

// readPrinted reads a command's stdout. JSON is the output itself, as any other text is, unless it has documents or a transcript.
func readPrinted(stdout string) (eval.Output, error) {
	if answer := gjson.Parse(stdout); answer.IsObject() && gjson.Valid(stdout) {
		if hasTranscript(answer) || answer.Get("output").Exists() && answer.Get("documents").IsArray() {
			return readAnswer(answer)
		}
	}
	// The newline that ends a printed line is not part of the output.
	text, ended := strings.CutSuffix(stdout, "\n")
	if ended {
		text = strings.TrimSuffix(text, "\r")
	}
	return eval.Output{Text: text}, nil
}

// chatMessage is a message whose content may be a list of parts.
type chatMessage struct {
	Role       string          `json:"role"`
	Content    any             `json:"content"`
	ToolCalls  []eval.ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string          `json:"tool_call_id,omitempty"`
}

func chatMessages(messages []eval.Message) []chatMessage {
	chat := make([]chatMessage, len(messages))
	for i, m := range messages {
		chat[i] = chatMessage{m.Role, m.ChatContent(), m.ToolCalls, m.ToolCallID}
	}
	return chat
}

func (commandCaller) close() error { return nil }
