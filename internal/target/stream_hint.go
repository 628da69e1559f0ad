package target

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/secret"
)

const unknownFormat = "the stream is not in a format that assay knows"

// usualTextKeys are the keys under which services usually put the answer's text.
var usualTextKeys = []string{"text", "content", "delta", "token", "chunk", "answer", "response", "output", "completion", "message"}

// textPath is a path at which events have text.
type textPath struct {
	path string
	// usual is set if its last key is one of usualTextKeys.
	usual bool
	// first is the first event that has it, and distinct holds its different texts.
	first    event
	distinct map[string]bool
}

// guessTextPath guesses where the answer is: under a usual key if there is one, and then where the text varies most.
// Its path is "" if no event has any text.
func (st *stream) guessTextPath() textPath {
	var best textPath
	paths := map[string]textPath{}
	for _, e := range st.events {
		if e.isThought() {
			continue
		}
		eachString(e.json, "", func(path string, value gjson.Result) {
			p, seen := paths[path]
			if !seen {
				key := path[strings.LastIndexByte(path, '.')+1:]
				p = textPath{path: path, usual: slices.Contains(usualTextKeys, key), first: e, distinct: map[string]bool{}}
				paths[path] = p
			}
			p.distinct[value.Str] = true
			if p.usual && !best.usual || p.usual == best.usual && len(p.distinct) > len(best.distinct) {
				best = p
			}
		})
	}
	return best
}

// eachString visits the strings within an object or a list that are not empty, to a limited depth.
func eachString(value gjson.Result, prefix string, visit func(path string, value gjson.Result)) {
	const maxDepth = 10
	if value.Type != gjson.JSON || strings.Count(prefix, ".") > maxDepth {
		return
	}
	value.ForEach(func(key, inner gjson.Result) bool {
		path := prefix + gjson.Escape(key.String())
		if inner.Str != "" {
			visit(path, inner)
		}
		eachString(inner, path+".", visit)
		return true
	})
}

// noAnswerError is the error of a stream whose answer was not found. It shows an event, and says what to write in the suite.
func (s *httpCaller) noAnswerError(st *stream, cause string) error {
	shown := st.events[slices.IndexFunc(st.events, func(e event) bool { return e.data != "" })]
	fix := `send each piece as JSON and add "output: PATH" under target.http, or send plain text in events with no name`
	switch guess := st.guessTextPath(); {
	case s.HTTP.Output != "" && !slices.ContainsFunc(st.events, func(e event) bool { return e.json.IsObject() }):
		fix = `its events are plain text, so remove "output:" from target.http`
	case guess.path != "":
		shown, fix = guess.first, "under target.http, write "+strconv.Quote("output: "+guess.path)
	}
	// The fix comes first, since reports cut a long error short.
	return fmt.Errorf("%s; %s. One event is: %s", cause, fix, s.formatEvent(st, shown))
}

// formatEvent formats an event for an error. A secret may be split over several events, so the
// event's text is masked if the texts of all events together hold one.
func (s *httpCaller) formatEvent(st *stream, e event) string {
	joinsToSecret := func(textOf func(event) string) bool {
		var joined strings.Builder
		for _, other := range st.events {
			joined.WriteString(textOf(other))
		}
		return s.secrets.MaskMessage(joined.String()) != joined.String()
	}
	// An excerpt is short, so only the first strings can be in it.
	const maxStrings = 100
	data, seen := s.secrets.MaskMessage(e.data), 0
	if e.json.Type != gjson.JSON && !e.isError() && joinsToSecret(func(other event) string {
		if other.json.Type == gjson.String {
			return other.json.Str
		}
		return other.data
	}) {
		data = secret.Mask
	}
	eachString(e.json, "", func(path string, value gjson.Result) {
		if seen++; seen <= maxStrings && joinsToSecret(func(other event) string { return other.json.Get(path).Str }) {
			data = strings.ReplaceAll(data, value.Raw, strconv.Quote(secret.Mask))
		}
	})
	if e.name != "" {
		data = "event: " + e.name + ", data: " + data
	}
	return s.excerpt(data)
}
