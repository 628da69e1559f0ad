package otlp

import (
	"cmp"
	"maps"
	"strings"

	logs "go.opentelemetry.io/proto/otlp/logs/v1"

	"github.com/assay/assay/internal/eval"
)

// detailsEvent holds a whole model call. The GenAI conventions' older events hold one message each.
const detailsEvent = "gen_ai.client.inference.operation.details"

// Logs decodes an export of logs. It returns what the GenAI events among them say, as Spans of the kind LogRecords,
// and ignores all other records. The error is as for Spans.
func (enc Encoding) Logs(body []byte) ([]Span, error) {
	data := new(logs.LogsData)
	if err := enc.decode(body, "logs", data); err != nil {
		return nil, err
	}
	var found []Span
	open := map[string]int{} // by trace and span id, the place in found of a call whose reply has not come yet
	decoder := new(jsonDecoder)
	for _, resource := range data.GetResourceLogs() {
		for _, scope := range resource.GetScopeLogs() {
			for _, raw := range scope.GetLogRecords() {
				r := record{readAttributes(raw.GetAttributes()), decoder}
				name := cmp.Or(raw.GetEventName(), r.text("event.name"))
				if !strings.HasPrefix(name, "gen_ai.") {
					continue
				}
				maps.Copy(r.attributes, decoder.object(jsonValue(raw.GetBody())))
				at := nanoseconds(cmp.Or(raw.GetTimeUnixNano(), raw.GetObservedTimeUnixNano()))
				s := Span{Kind: LogRecords, TraceID: hexID(raw.GetTraceId(), 16), ID: hexID(raw.GetSpanId(), 8), End: at}
				key := s.TraceID + s.ID
				i, isOpen := open[key]
				if !isOpen || name == detailsEvent {
					i, found = len(found), append(found, s)
				}
				r.readEvent(name, &found[i])
				if open[key] = i; found[i].Reply != nil || name == detailsEvent {
					delete(open, key)
				}
			}
		}
	}
	return withText(found), decoder.err
}

// withText drops the records that say nothing of a call. A call that was logged outside any span becomes a trace of its own.
func withText(found []Span) (kept []Span) {
	for _, s := range found {
		if s.Input == nil && s.Reply == nil && s.Model == "" {
			continue
		}
		if s.TraceID == "" || s.ID == "" {
			s.Kind, s.ID = ModelSpan, contentID(&s)
			s.TraceID = s.ID + s.ID
		}
		kept = append(kept, s)
	}
	return kept
}

// contentID returns a span id that is the same whenever these records are sent again.
func contentID(s *Span) string { return eval.Fingerprint(s) }

// readEvent adds what a span event or a log record says about a model call to s.
func (r record) readEvent(name string, s *Span) {
	switch name {
	case detailsEvent, "gen_ai.content.prompt", "gen_ai.content.completion":
		var call Span
		r.readLabels(&call)
		r.readCall(&call)
		s.fillFrom(&call)
	case "gen_ai.system.message", "gen_ai.user.message", "gen_ai.assistant.message", "gen_ai.tool.message":
		if r.first("content", "tool_calls") == nil { // With content capture off, the events come with no text.
			return
		}
		r.attributes["tool_call_id"] = r.first("tool_call_id", "id")
		role := strings.Split(name, ".")[1]
		s.Input = append(s.Input, firstMessages(func() []eval.Message { return r.chatMessage(r.attributes, role) })...)
	case "gen_ai.choice":
		if s.Reply == nil && r.count("index") == 0 {
			s.Reply = mergeReply(firstMessages(r.choice))
		}
	}
}

func (r record) choice() []eval.Message {
	message := r.jsonDecoder.object(r.first("message"))
	if message == nil { // Strands sends a list of parts as the message, and Google ADK has content in its place.
		t := r.newTurn("assistant", "")
		if t.addContent(r.first("message", "content")); t.Content == "" && t.ToolCalls == nil {
			return nil
		}
		return t.messages()
	}
	if message["tool_calls"] == nil {
		message["tool_calls"] = r.first("tool_calls")
	}
	if message.first("content", "tool_calls") == nil {
		return nil
	}
	return r.chatMessage(message, "assistant")
}
