package target

import (
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/template"
)

// prompts are a suite's templates. Either is nil where the suite gives none.
type prompts struct{ system, user *template.Template }

// renderedPrompt is a case after the suite's prompts have been applied.
type renderedPrompt struct {
	system string
	// messages is the conversation, with the rendered user prompt in its last user turn.
	messages []eval.Message
	// prompt is the rendered user prompt. recorded is the same, for the run file, but is empty if the prompt is just the case's input.
	prompt, recorded string
}

// chat returns the system prompt, if there is one, and the messages, in the format of OpenAI's chat completions.
func (q renderedPrompt) chat() []any {
	if q.system == "" {
		return openAIMessages(q.messages)
	}
	return openAIMessages(slices.Concat([]eval.Message{{Role: "system", Content: q.system}}, q.messages))
}

func parsePrompts(s Settings, problems *problem.List) prompts {
	parse := func(key string, source *eval.Source) *template.Template {
		if source == nil {
			return nil
		}
		parsed, err := template.Parse(*source)
		addProblems(problems, key, err)
		return parsed
	}
	return prompts{system: parse("system_prompt", s.SystemPrompt), user: parse("prompt", s.Prompt)}
}

func (p prompts) setup(kind eval.TargetKind) eval.Setup {
	setup := eval.Setup{Kind: kind}
	if p.system != nil {
		setup.SystemPrompt = p.system.Text()
	}
	if p.user != nil {
		setup.Prompt = p.user.Text()
	}
	return setup
}

func (p prompts) check(c *eval.Case) problem.List {
	var extra []string // the variables that render adds to the case's fields
	if c.Messages != nil {
		extra = []string{"input"}
	}
	var problems problem.List
	for _, t := range []*template.Template{p.system, p.user} {
		if t != nil {
			problems = append(problems, t.Check(c, extra...)...)
		}
	}
	return problems
}

func (p prompts) reads() eval.Reads {
	reads := p.system.Reads()
	reads.Add(p.user.Reads())
	return reads
}

// render applies the prompts. In a conversation the user prompt wraps the last
// user turn, so that one suite serves single questions and conversations alike.
func (p prompts) render(c *eval.Case) (q renderedPrompt, err error) {
	var extra map[string]any
	if c.Messages == nil {
		q.messages = []eval.Message{{Role: "user", Content: c.Text("input")}}
	} else {
		q.messages = slices.Clone(c.Messages)
		extra = map[string]any{"input": lastUserTurn(q.messages).Content}
	}
	turn := lastUserTurn(q.messages)
	if p.system != nil {
		if q.system, err = p.system.Render(c, extra); err != nil {
			return q, err
		}
	}
	q.prompt = turn.Content
	if p.user != nil {
		if q.prompt, err = p.user.Render(c, extra); err != nil {
			return q, err
		}
	}
	if q.prompt != turn.Content {
		turn.SetText(q.prompt)
		q.recorded = q.prompt
	}
	return q, nil
}

// lastUserTurn returns the last user message, or a new empty one if there is none.
func lastUserTurn(messages []eval.Message) *eval.Message {
	for i, m := range slices.Backward(messages) {
		if m.Role == "user" {
			return &messages[i]
		}
	}
	return &eval.Message{}
}
