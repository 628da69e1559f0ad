package target

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// textChunk is a part of an answer's text, and when it came.
type textChunk struct {
	text string
	at   time.Duration
}

// partialCall is a tool call whose arguments may come in pieces. key distinguishes it from the other calls in progress.
type partialCall struct {
	key, id, name string
	arguments     []string
	at            time.Duration
}

// streamedAnswer gathers an answer from a stream's events.
type streamedAnswer struct {
	// Output holds everything except the text, the thoughts and the tool calls, which come in chunks.
	eval.Output
	thoughts strings.Builder
	chunks   []textChunk
	calls    []*partialCall
	// ended is set while nothing has followed the format's end mark.
	ended bool
	// needsEndMark is set by a provider's opening event. After that, only the
	// provider's own end mark completes the stream, and [DONE] does not.
	needsEndMark bool
}

func (a *streamedAnswer) addText(e event, text string) {
	if text != "" {
		a.chunks, a.ended = append(a.chunks, textChunk{text, e.at}), false
	}
}

// findOrStartCall returns the latest call with this key and id, or starts a new one. An empty id matches any.
func (a *streamedAnswer) findOrStartCall(e event, key, id string) *partialCall {
	a.ended = false
	for _, c := range slices.Backward(a.calls) {
		if c.key == key && (id == "" || id == c.id) {
			return c
		}
	}
	return a.newCall(e, key, id)
}

func (a *streamedAnswer) newCall(e event, key, id string) *partialCall {
	c := &partialCall{key: key, id: id, at: e.at}
	a.calls, a.ended = append(a.calls, c), false
	return c
}

// output joins the chunks, and times the first that is part of the answer.
func (a *streamedAnswer) output() eval.Output {
	var joined strings.Builder
	for _, p := range a.chunks {
		joined.WriteString(p.text)
	}
	output := a.Output
	output.Text, output.Thoughts, output.Tokens = joined.String(), a.thoughts.String(), a.InputTokens+a.OutputTokens
	var times []time.Duration
	thoughts := eval.AnswerOffset(output.Text)
	for _, p := range a.chunks {
		if thoughts -= len(p.text); thoughts < 0 && strings.TrimSpace(p.text) != "" {
			times = append(times, p.at)
			break
		}
	}
	for _, c := range a.calls {
		arguments := toolArguments(strings.Join(c.arguments, ""))
		output.ToolCalls, times = append(output.ToolCalls, eval.ToolCall{ID: c.id, Name: c.name, Arguments: arguments}), append(times, c.at)
	}
	if len(times) > 0 {
		// A coarse clock may show no time at all.
		output.FirstTokenMS = milliseconds(max(slices.Min(times), time.Microsecond))
	}
	return output
}

// streamOutput returns the answer of a stream that was read to its end.
func (s *httpCaller) streamOutput(st *stream) (eval.Output, error) {
	show := func(e event) string { return s.formatEvent(st, e) }
	if err := st.check(show); err != nil {
		return eval.Output{}, err
	}
	if !slices.ContainsFunc(st.events, func(e event) bool { return e.data != "" }) {
		return eval.Output{}, errors.New("the stream ended with no answer in it")
	}
	var a streamedAnswer
	read := s.readEvents
	if s.HTTP.Transcript != "" && s.HTTP.Output == "" && detectFormat(st.events, false) == nil {
		read = func(st *stream, _ *streamedAnswer) error { return s.checkJSON(st) } // The transcript gives the text.
	}
	if err := read(st, &a); err != nil {
		return eval.Output{}, err
	}
	output := a.output()
	if s.HTTP.Context != "" {
		if output.Context = st.passagesAt(toDottedPath(s.HTTP.Context)); output.Context == nil {
			return eval.Output{}, fmt.Errorf("no event of the stream has anything at the context path %q", s.HTTP.Context)
		}
	}
	err := s.readPaths(&output, st.valueAt)
	return output, err
}

// readEvents reads the events by the output path, by their format, or as plain text.
func (s *httpCaller) readEvents(st *stream, a *streamedAnswer) error {
	f := detectFormat(st.events, s.HTTP.Output != "")
	if f == nil && s.HTTP.Output == "" {
		return s.readTextEvents(st, a)
	}
	if f != nil {
		if err := f.readAll(st, a); err != nil {
			return err
		}
	}
	if s.HTTP.Output != "" && !st.readPath(toDottedPath(s.HTTP.Output), a) {
		return s.noAnswerError(st, fmt.Sprintf("no event of the stream has anything at %q", s.HTTP.Output))
	}
	// A service may use a format's event names and keep its text elsewhere.
	if s.HTTP.Output == "" && len(a.chunks)+len(a.calls) == 0 && !a.CutOff && !a.Refused && st.guessTextPath().usual {
		return s.noAnswerError(st, unknownFormat)
	}
	return s.checkJSON(st)
}

// checkJSON refuses a stream of JSON with an event that cannot be read, or whose last "done" is false.
func (s *httpCaller) checkJSON(st *stream) error {
	unfinished := false
	for i, e := range st.events {
		switch done := e.json.Get("done"); {
		case done.IsBool():
			unfinished = !done.Bool()
		case e.json.Exists() || e.isControl():
		case strings.HasPrefix(strings.TrimSpace(e.data), "{"):
			return fmt.Errorf("event %d of the stream is not valid JSON", i+1)
		case e.mayHoldAnswer():
			return fmt.Errorf("event %d of the stream is not JSON, as the others are: %s", i+1, s.formatEvent(st, e))
		}
	}
	if unfinished && !st.done {
		return errors.New(`the stream ended before an event with "done": true`)
	}
	return nil
}

// readPath takes the text from a path in each event, and reports whether any event had the path.
func (st *stream) readPath(path string, a *streamedAnswer) (matched bool) {
	a.chunks = nil
	hadThoughts := a.thoughts.Len() > 0
	for _, e := range st.events {
		found := e.find(path)
		if found.Type == gjson.Null {
			continue
		}
		if matched = true; e.isThought() {
			if !hadThoughts {
				a.thoughts.WriteString(asText(found))
			}
			continue
		}
		parts := []gjson.Result{found}
		if strings.Contains(path, "#.") { // every entry of a list
			parts = found.Array()
		}
		for _, part := range parts {
			a.addText(e, asText(part))
		}
	}
	return matched
}

// readTextEvents reads a stream whose pieces are plain text, or all JSON strings.
func (s *httpCaller) readTextEvents(st *stream, a *streamedAnswer) error {
	pieces := slices.DeleteFunc(slices.Clone(st.events), func(e event) bool {
		has := func(path string) bool { return path != "" && e.find(toDottedPath(path)).Type != gjson.Null }
		return !e.mayHoldAnswer() || e.data == "" || has(s.HTTP.Context) || has(s.HTTP.Documents) || has(s.HTTP.ToolCalls)
	})
	// An object amid text is part of the text. At either end, it is more likely metadata.
	if len(pieces) == 0 || looksLikeObject(pieces[0].data) || looksLikeObject(pieces[len(pieces)-1].data) {
		return s.noAnswerError(st, unknownFormat)
	}
	quoted := !slices.ContainsFunc(pieces, func(e event) bool { return e.json.Type != gjson.String })
	if !quoted && slices.ContainsFunc(pieces, func(e event) bool { return e.json.IsObject() }) &&
		!slices.ContainsFunc(pieces, func(e event) bool { return !e.json.IsObject() && !e.isControl() }) {
		return s.noAnswerError(st, unknownFormat) // JSON between keep-alives
	}
	for _, e := range pieces {
		if quoted {
			a.addText(e, e.json.Str)
		} else {
			a.addText(e, e.data)
		}
	}
	return nil
}

// looksLikeObject also holds for what was meant as JSON and is not, such as a Python dict.
func looksLikeObject(data string) bool {
	data = strings.TrimSpace(data)
	return strings.HasPrefix(data, "{") && strings.HasSuffix(data, "}") && strings.Contains(data, ":")
}

// passagesAt collects the passages at a path, or returns nil if no event has the path.
func (st *stream) passagesAt(path string) (all []string) {
	for _, e := range st.events {
		all = appendNewPassages(all, e.find(path))
	}
	return all
}

// appendNewPassages adds an event's passages, except those of earlier events: some services repeat them in each.
func appendNewPassages(earlier []string, value gjson.Result) []string {
	found := readPassages(value)
	if earlier == nil {
		return found
	}
	return append(earlier, slices.DeleteFunc(found, func(p string) bool { return slices.Contains(earlier, p) })...)
}

// setTokens keeps the token counts that an event gives. A later count replaces an earlier one.
func (a *streamedAnswer) setTokens(input, output int64) {
	a.InputTokens, a.OutputTokens = cmp.Or(max(int(input), 0), a.InputTokens), cmp.Or(max(int(output), 0), a.OutputTokens)
}

// setFinishReason records why the answer ended, given any provider's finish reason. An application need not send one.
func (a *streamedAnswer) setFinishReason(reason string) error {
	if reason == "" {
		return nil
	}
	finish, unknown := llm.ParseFinishReason(reason)
	if finish.Failed() {
		return fmt.Errorf("the stream reported an error: the answer ended with %q", reason)
	}
	a.CutOff, a.Refused, a.UnknownEnding = a.CutOff || finish == llm.CutOff, a.Refused || finish == llm.Refused, unknown
	return nil
}
