package otlp

import (
	"cmp"
	"slices"
	"strings"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// Spans decodes an export of traces. The error wraps event.ErrTooLarge if the export exceeds a limit.
func (enc Encoding) Spans(body []byte) ([]Span, error) {
	data := new(trace.TracesData)
	if err := enc.decode(body, "trace", data); err != nil {
		return nil, err
	}
	var spans []Span
	decoder := new(jsonDecoder)
	for _, resource := range data.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			name := eval.Fingerprint(scope.GetScope().GetName())
			for _, raw := range scope.GetSpans() {
				spans = append(spans, readSpan(raw, name, decoder))
			}
		}
	}
	return spans, decoder.err
}

// record is the attributes of a span or of a log record.
type record struct {
	attributes
	*jsonDecoder
}

func readSpan(raw *trace.Span, scope string, decoder *jsonDecoder) Span {
	r := record{readAttributes(raw.GetAttributes()), decoder}
	s := Span{
		TraceID: hexID(raw.GetTraceId(), 16), ID: hexID(raw.GetSpanId(), 8), Parent: hexID(raw.GetParentSpanId(), 8),
		Start: nanoseconds(raw.GetStartTimeUnixNano()), End: nanoseconds(raw.GetEndTimeUnixNano()),
		Kind: r.kind(), Failed: raw.GetStatus().GetCode() == trace.Status_STATUS_CODE_ERROR,
		Entry: raw.GetFlags()&uint32(trace.SpanFlags_SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK) != 0 ||
			raw.GetKind() == trace.Span_SPAN_KIND_SERVER || raw.GetKind() == trace.Span_SPAN_KIND_CONSUMER,
	}
	r.readLabels(&s)
	switch s.Kind {
	case ModelSpan:
		s.Scope = scope
		r.readCall(&s)
		var events Span
		for _, e := range raw.GetEvents() {
			record{readAttributes(e.GetAttributes()), decoder}.readEvent(e.GetName(), &events)
		}
		for _, e := range r.objects(r.attributes["events"]) { // Older versions of Pydantic AI put the events in an attribute.
			record{e, decoder}.readEvent(e.text("event.name"), &events)
		}
		s.fillFrom(&events)
	case ToolSpan:
		if s.Step = r.toolCall(raw.GetName()); s.Failed && s.Step.Result == nil && raw.GetStatus().GetMessage() != "" {
			s.Step.Result = new(raw.GetStatus().GetMessage())
		}
	case RetrievalSpan:
		s.Step = r.retrieval()
	default:
		s.Input = r.question()
	}
	return s
}

func nanoseconds(unix uint64) int64 { return max(int64(unix), 0) }

var (
	modelKeys = []string{
		"gen_ai.request.model", "llm.model_name", "ai.model.id", "gen_ai.response.model", "langfuse.observation.model.name",
	}
	replyKeys = []string{
		"gen_ai.output.messages", "gen_ai.completion", "gen_ai.completion.0.content", "gen_ai.completion.0.role",
		"llm.output_messages.0.message.content", "llm.output_messages.0.message.role", "gcp.vertex.agent.llm_response",
		"ai.response.text", "ai.response.toolCalls", "ai.response.object",
	}
	inputTokenKeys = []string{
		"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt",
		"ai.usage.inputTokens", "ai.usage.promptTokens",
	}
	outputTokenKeys = []string{
		"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion",
		"ai.usage.outputTokens", "ai.usage.completionTokens",
	}
	// kindKeys are the attributes in which the conventions say what a span is, and kindsByName has their values.
	kindKeys = []string{
		"openinference.span.kind", "gen_ai.operation.name", "llm.request.type", "traceloop.span.kind", "langfuse.observation.type",
	}
	kindsByName = map[string]Kind{
		"llm": ModelSpan, "chat": ModelSpan, "completion": ModelSpan, "text_completion": ModelSpan, "generate_content": ModelSpan,
		"call_llm": ModelSpan, "generation": ModelSpan,
		"tool": ToolSpan, "execute_tool": ToolSpan, "retriever": RetrievalSpan, "retrieval": RetrievalSpan,
		"agent": AgentSpan, "invoke_agent": AgentSpan,
		"create_agent": "", "agent_step": "", "invoke_workflow": "", "workflow": "", "task": "", "chain": "", "prompt": "",
		"embedding": "", "embeddings": "", "rerank": "", "reranker": "", "guardrail": "", "evaluator": "",
	}
)

func (r record) kind() Kind {
	if r.text("gen_ai.tool.name", "tool.name") == "(merged tools)" { // Google ADK's summary of calls that have spans of their own
		return ""
	}
	switch operation := r.text("ai.operationId"); { // the Vercel AI SDK
	case strings.HasSuffix(operation, ".doGenerate") || strings.HasSuffix(operation, ".doStream"):
		return ModelSpan
	case operation == "ai.toolCall":
		return ToolSpan
	case operation != "":
		return ""
	}
	for _, key := range kindKeys {
		if kind, known := kindsByName[strings.ToLower(r.text(key))]; known {
			return kind
		}
	}
	// The span does not say what it is, or not in a known word, so its other attributes decide.
	switch {
	case r.first("gen_ai.tool.name", "ai.toolCall.name", "gcp.vertex.agent.tool_call_args") != nil:
		return ToolSpan
	case r.first("gen_ai.retrieval.documents", "retrieval.documents.0.document.content", "retrieval.documents.0.document.id") != nil:
		return RetrievalSpan
	case r.first("gcp.vertex.agent.llm_request") != nil && r.first(modelKeys...) != nil:
		return ModelSpan
	case r.first("gen_ai.agent.name", "gen_ai.agent.id") != nil:
		return AgentSpan
	case r.first(replyKeys...) != nil && r.first(replyKeys...) != "{}":
		return ModelSpan
	case r.first(modelKeys...) != nil && r.first(slices.Concat(inputTokenKeys, outputTokenKeys, kindKeys, []string{
		"gen_ai.system", "gen_ai.provider.name", "gen_ai.input.messages", "gen_ai.output", "ai.prompt.messages",
	})...) != nil:
		return ModelSpan
	}
	return ""
}

// readLabels reads what a span of any kind may say about its trace.
func (r record) readLabels(s *Span) {
	s.Conversation = r.text("gen_ai.conversation.id", "session.id", "gcp.vertex.agent.session_id", "ai.telemetry.metadata.sessionId")
	s.Tags, s.Context = texts(r.decode(r.first("assay.tags", "tag.tags"))), texts(r.first("assay.context"))
	s.Force = r.first("assay.force") == true
}

// readCall reads a model call.
func (r record) readCall(s *Span) {
	s.Input, s.Reply = r.prompt(), r.reply()
	s.RequestModel, s.ResponseID = r.text(modelKeys...), r.text("gen_ai.response.id", "ai.response.id")
	s.Model = cmp.Or(r.text("gen_ai.response.model", "ai.response.model"), s.RequestModel)
	reasons := texts(r.decode(r.first("gen_ai.response.finish_reasons", "gen_ai.completion.0.finish_reason", "llm.finish_reason",
		"ai.response.finishReason")))
	if finish, _ := llm.ParseFinishReason(cmp.Or(reasons...)); finish == llm.CutOff || finish == llm.Refused {
		s.FinishReason = cmp.Or(reasons...)
	}
	s.Tokens = llm.Tokens{
		Input: r.count(inputTokenKeys...), Output: r.count(outputTokenKeys...),
		CacheRead: r.count("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens",
			"gen_ai.usage.details.cache_read_tokens", "llm.token_count.prompt_details.cache_read",
			"ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"),
		CacheWrite: r.count("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens",
			"gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.details.cache_write_tokens",
			"llm.token_count.prompt_details.cache_write", "ai.usage.inputTokenDetails.cacheWriteTokens"),
	}
	if cached := s.Tokens.CacheRead + s.Tokens.CacheWrite; cached > s.Tokens.Input { // Anthropic's own count leaves the cache out.
		s.Tokens.Input += cached
	}
	s.CostUSD = r.number("llm.cost.total", "gen_ai.usage.cost", "operation.cost")
	input, output := r.number("gen_ai.usage.input_cost", "llm.cost.prompt"), r.number("gen_ai.usage.output_cost", "llm.cost.completion")
	if s.CostUSD == nil && input != nil && output != nil {
		s.CostUSD = new(*input + *output)
	}
}

func (r record) toolCall(spanName string) *eval.Step {
	arguments := r.first("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "gen_ai.tool.args", "ai.toolCall.args",
		"ai.toolCall.input", "tool_arguments", "input.value", "langfuse.observation.input")
	if wrapped := r.jsonDecoder.object(r.first("traceloop.entity.input")); arguments == nil {
		arguments = wrapped.first("inputs", "input_str", "kwargs")
	}
	step := &eval.Step{
		Kind: eval.ToolCallStep, Arguments: r.arguments(arguments),
		CallID: r.text("gen_ai.tool.call.id", "ai.toolCall.id", "tool.id", "tool_call.id"),
		Name: cmp.Or(r.text("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"),
			strings.TrimPrefix(spanName, "execute_tool ")),
	}
	for _, key := range []string{
		"gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "gen_ai.output", "ai.toolCall.result", "ai.toolCall.output",
		"tool_response", "output.value", "traceloop.entity.output", "langfuse.observation.output",
	} {
		result := r.attributes[key]
		hidden := result == redactedText || key == "gcp.vertex.agent.tool_response" && result == "{}"
		if result != nil && !hidden {
			step.Result = new(eval.Text(result))
			break
		}
	}
	return step
}

// retrieval returns nil if the span does not say what it found, which is not the same as finding nothing.
func (r record) retrieval() *eval.Step {
	step := &eval.Step{Kind: eval.RetrievalStep, Text: r.text("gen_ai.retrieval.query.text", "input.value"), Documents: []eval.Document{}}
	found := slices.Concat(r.indexed("retrieval.documents"), r.objects(r.attributes["gen_ai.retrieval.documents"]))
	for _, d := range found {
		document := eval.Document{ID: d.text("document.id", "id"), Text: d.text("document.content", "content", "text")}
		if document.Score = d.number("document.score", "score"); document.Text == redactedText {
			document.Text = ""
		}
		if document.ID != "" || document.Text != "" {
			step.Documents = append(step.Documents, document)
		}
	}
	output := r.text("gen_ai.retrieval.documents", "output.value")
	foundNothing := found == nil && (output == "[]" || strings.ReplaceAll(output, " ", "") == `{"documents":[]}`)
	if len(step.Documents) == 0 && !foundNothing {
		return nil
	}
	return step
}
