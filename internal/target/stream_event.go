package target

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// event is one server-sent event.
type event struct {
	name, data string
	// json is the data if that is JSON.
	json gjson.Result
	// at is the time from the request to the event.
	at time.Duration
}

func newEvent(name, data string, at time.Duration) event {
	e := event{name: name, data: data, at: at}
	if gjson.Valid(data) {
		e.json = gjson.Parse(data)
	}
	return e
}

// Usual names of the events that carry the answer or a failure, and usual data of keep-alives and end marks.
var (
	answerEventNames = []string{"", "message", "data", "token", "delta", "chunk", "text", "content", "answer", "output"}
	errorEventNames  = []string{"error", "failed", "failure", "exception"}
	controlWords     = []string{"ping", "keepalive", "keep-alive", "heartbeat", "done", "end"}
)

// mayHoldAnswer reports whether the event's name is one that services use for the answer's text.
func (e event) mayHoldAnswer() bool {
	return slices.Contains(answerEventNames, strings.ToLower(e.name))
}

// isControl reports whether the data is a keep-alive or an end mark. That is certain only in a stream of JSON.
func (e event) isControl() bool {
	word := strings.ToLower(strings.Trim(e.data, "[]\" \n"))
	return word == "" || slices.Contains(controlWords, word)
}

// kind returns the event's type, from its JSON or else from its name.
func (e event) kind() string {
	return strings.ToLower(cmp.Or(e.json.Get("type").Str, e.json.Get("event").Str, e.name))
}

func (e event) isError() bool {
	kind := e.kind()
	if slices.Contains(errorEventNames, strings.ToLower(e.name)) || slices.Contains(errorEventNames, kind) ||
		e.json.Get("status").Str == "error" && kind == "" {
		return true
	}
	// A tool that failed is a step towards the answer, and not a failure of the stream.
	if strings.Contains(kind, "tool") {
		return false
	}
	failure := e.json.Get("error")
	return failure.Str != "" || failure.Type == gjson.True ||
		failure.IsObject() && len(failure.Map()) > 0 || strings.HasPrefix(e.data, "[ERROR]")
}

func (e event) isThought() bool {
	kind := strings.ToLower(e.name) + " " + e.kind()
	return strings.Contains(kind, "think") || strings.Contains(kind, "thought") || strings.Contains(kind, "reasoning") ||
		e.json.Get("candidates.0.content.parts.0.thought").Bool()
}

// find returns the value at a path in the event. A path that starts with a test, as #(type=="token").text does, finds
// nothing in the events that fail the test. The test sees the event's name as the key "event".
func (e event) find(path string) gjson.Result {
	if !e.json.IsObject() && !e.json.IsArray() {
		return gjson.Result{}
	}
	if !strings.HasPrefix(path, "#(") || e.json.IsArray() {
		return e.json.Get(path)
	}
	object := e.json.Raw
	if e.name != "" && !e.json.Get("event").Exists() {
		object = `{"event":` + strconv.Quote(e.name) + "," + object[1:]
	}
	return gjson.Get("["+object+"]", path)
}
