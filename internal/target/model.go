package target

import (
	"context"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// modelTarget sends each case to a model.
type modelTarget struct {
	settings Settings
	prompts  prompts
	endpoint llm.Endpoint
	tools    *toolbox
	// structured is set if params give the reply a JSON Schema.
	structured bool
}

func newModel(s Settings, env Env, p prompts, problems *problem.List) Target {
	endpoint, err := env.Models.Resolve(s.Model)
	addProblems(problems, "model", err)
	formats := gjson.Get(eval.Text(s.Params), "[response_format.type,text.format.type,output_config.format.type]")
	return &modelTarget{
		settings: s, prompts: p, endpoint: endpoint, tools: newToolbox(s.Tools, env, problems),
		structured: strings.Contains(formats.Raw, `"json_schema"`),
	}
}

func (t *modelTarget) Describe() (string, eval.Setup) {
	setup := t.prompts.setup(eval.ModelTarget)
	setup.Params = t.settings.Params
	parts := append([]any{t.endpoint.API, t.endpoint.BaseURL, t.endpoint.ModelID(), t.settings.Tools}, t.tools.sources()...)
	if t.settings.MaxSteps != 0 {
		parts = append(parts, t.settings.MaxSteps)
	}
	setup.Fingerprint = eval.Fingerprint(parts...)
	return t.settings.Model, setup
}

func (t *modelTarget) Check(c *eval.Case) problem.List {
	problems := t.prompts.check(c)
	_, err := t.tools.mocks(c)
	problems.AddAt(c.Position, err)
	return problems
}

func (t *modelTarget) Plan(call Call) []llm.PlannedCall {
	q, err := t.prompts.render(call.Case)
	if err != nil {
		return nil // Check has reported it, and Answer would make no call.
	}
	request := t.request(call, q)
	planned := []llm.PlannedCall{{Request: request}}
	if more := t.maxSteps() - 1; more > 0 && t.tools.answersCalls(call.Case) {
		// Each step adds a reply and its results to the request, so the later steps hold maxSteps of those on average.
		planned = append(planned, llm.PlannedCall{Request: request, Conditional: true, Times: more, UnknownOutputs: t.maxSteps()})
	}
	return planned
}

func (t *modelTarget) Answer(ctx context.Context, call Call) (eval.Output, string, error) {
	q, err := t.prompts.render(call.Case)
	if err != nil {
		return eval.Output{}, "", err
	}
	if t.takesSteps(call) {
		output, err := t.runLoop(ctx, call, q)
		return output, q.recorded, err
	}
	reply, err := call.Asker.Ask(ctx, t.request(call, q))
	if err != nil {
		return eval.Output{}, q.recorded, err
	}
	return t.output(call, reply), q.recorded, nil
}

// takesSteps reports whether the model's replies may become turns of later requests.
func (t *modelTarget) takesSteps(call Call) bool {
	return call.Session != nil || t.tools.answersCalls(call.Case)
}

func (t *modelTarget) output(call Call, reply llm.Reply) eval.Output {
	output := eval.Output{
		Text: reply.Text, Thoughts: reply.Thoughts, ToolCalls: reply.ToolCalls, ToolsOffered: t.settings.OffersTools(),
		CutOff: reply.Finish == llm.CutOff, Refused: reply.Finish == llm.Refused, UnknownEnding: reply.UnknownEnding,
		Context: call.Case.Context, Masked: reply.Masked,
		CostUSD: reply.CostUSD, LatencyMS: milliseconds(reply.Latency), FirstTokenMS: milliseconds(reply.FirstToken),
	}
	output.Structured = t.structured && gjson.Valid(reply.Text)
	output.SetTokens(reply.Tokens.Input, reply.Tokens.Output, !reply.Uncounted && reply.Tokens.Input > 0)
	return output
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
		Model: t.settings.Model, System: q.system, Messages: q.messages, Tools: t.tools.offered, Params: t.settings.Params,
		Role: eval.TargetRole, CaseID: call.Case.ID, Repeat: call.Repeat, Fresh: call.Fresh, KeepReasoning: t.takesSteps(call),
	}
}

func (t *modelTarget) Preflight(ctx context.Context) error {
	if err := t.endpoint.CheckParams(t.settings.Params); err != nil {
		return err
	}
	return t.tools.preflight(ctx)
}

func (t *modelTarget) Close() error { return t.tools.close() }

// milliseconds is nil for a reply that was not timed.
func milliseconds(d time.Duration) *float64 {
	if d <= 0 {
		return nil
	}
	return new(float64(d.Microseconds()) / 1000)
}
