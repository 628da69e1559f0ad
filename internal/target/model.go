package target

import (
	"context"
	"fmt"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// modelTarget sends each case to a model.
type modelTarget struct {
	settings Settings
	prompts  prompts
	endpoint llm.Endpoint
}

func newModel(s Settings, env Env, p prompts, problems *problem.List) Target {
	endpoint, err := env.Models.Resolve(s.Model)
	addProblems(problems, "model", err)
	named := map[string]bool{}
	for _, tool := range s.Tools {
		if named[tool.Name] {
			problems.Add(problem.AtKey("tools", fmt.Sprintf("two tools are named %q", tool.Name), "rename or remove one"))
		}
		named[tool.Name] = true
	}
	return &modelTarget{settings: s, prompts: p, endpoint: endpoint}
}

func (t *modelTarget) Describe() (string, eval.Setup) {
	setup := t.prompts.setup(eval.ModelTarget)
	setup.Params = t.settings.Params
	setup.Fingerprint = eval.Fingerprint(t.endpoint.API, t.endpoint.BaseURL, t.endpoint.ModelID(), t.settings.Tools)
	return t.settings.Model, setup
}

func (t *modelTarget) Check(c *eval.Case) problem.List { return t.prompts.check(c) }

func (t *modelTarget) Plan(call Call) []llm.PlannedCall {
	q, err := t.prompts.render(call.Case)
	if err != nil {
		return nil // Check has reported it, and Answer would make no call.
	}
	return []llm.PlannedCall{{Request: t.request(call, q)}}
}

func (t *modelTarget) Answer(ctx context.Context, call Call) (eval.Output, string, error) {
	q, err := t.prompts.render(call.Case)
	if err != nil {
		return eval.Output{}, "", err
	}
	reply, err := call.Asker.Ask(ctx, t.request(call, q))
	if err != nil {
		return eval.Output{}, q.recorded, err
	}
	output := eval.Output{
		Text: reply.Text, Thoughts: reply.Thoughts, ToolCalls: reply.ToolCalls, ToolsOffered: t.settings.OffersTools(),
		CutOff: reply.Finish == llm.CutOff, Refused: reply.Finish == llm.Refused, UnknownEnding: reply.UnknownEnding,
		Context: call.Case.Context, Masked: reply.Masked,
		CostUSD: reply.CostUSD, LatencyMS: milliseconds(reply.Latency), FirstTokenMS: milliseconds(reply.FirstToken),
	}
	output.SetTokens(reply.Tokens.Input, reply.Tokens.Output, !reply.Uncounted && reply.Tokens.Input > 0)
	return output, q.recorded, nil
}

// OffersTools reports whether the target is a model that is given tools, under tools or in params in a provider's own form.
func (s Settings) OffersTools() bool {
	return s.App == nil && (len(s.Tools) > 0 || s.Params["tools"] != nil || s.Params["toolConfig"] != nil)
}

func (t *modelTarget) request(call Call, q renderedPrompt) llm.Request {
	// Not every provider takes a system message among the turns.
	for len(q.messages) > 1 && q.messages[0].Role == "system" {
		if q.system != "" {
			q.system += "\n\n"
		}
		q.system += q.messages[0].Content
		q.messages = q.messages[1:]
	}
	return llm.Request{
		Model: t.settings.Model, System: q.system, Messages: q.messages, Tools: t.settings.Tools, Params: t.settings.Params,
		Role: eval.TargetRole, CaseID: call.Case.ID, Repeat: call.Repeat, Fresh: call.Fresh,
	}
}

func (t *modelTarget) Preflight(context.Context) error {
	return t.endpoint.CheckParams(t.settings.Params)
}

func (*modelTarget) Close() error { return nil }

// milliseconds is nil for a reply that was not timed.
func milliseconds(d time.Duration) *float64 {
	if d <= 0 {
		return nil
	}
	return new(float64(d.Microseconds()) / 1000)
}
