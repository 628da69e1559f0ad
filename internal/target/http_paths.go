package target

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
)

// readPaths adds to an output what the paths documents, tool_calls and transcript point to. find returns the value at a path, or an
// error if there is none.
func (s *httpCaller) readPaths(output *eval.Output, find func(path string) (gjson.Result, error)) error {
	if path := s.HTTP.Documents; path != "" {
		found, err := find(path)
		if err != nil {
			return err
		}
		documents, err := eval.ParseDocuments(asValue(found))
		if err != nil {
			return fmt.Errorf("at %q in the reply: %w", path, err)
		}
		output.SetDocuments(documents)
	}
	if path := s.HTTP.ToolCalls; path != "" {
		found, err := find(path)
		// Services leave out the calls of an answer that made none.
		if s.repliesRead.Add(1); err == nil {
			s.foundCalls.Store(true)
			row := eval.Case{Fields: map[string]any{"tool_calls": asValue(found)}}
			if output.ToolCalls, err = row.RecordedCalls(); err != nil {
				return fmt.Errorf("what the reply has at %q is not a list of calls with names: %s", path, s.excerpt(found.Raw))
			}
		}
	}
	if path := s.HTTP.Transcript; path != "" {
		found, err := find(path)
		if err != nil {
			return err
		}
		trace, err := eval.ParseTranscript(asValue(found))
		if err != nil {
			return fmt.Errorf("at %q in the reply: %w", path, err)
		}
		output.SetTrace(trace)
	}
	return nil
}

// RunWarnings returns what the target's answers have shown to be wrong with its settings.
func RunWarnings(t Target) (warnings []string) {
	if a, isApp := unwrap(t).(*application); isApp {
		warnings = a.runWarnings()
		if s, isHTTP := a.caller.(*httpCaller); isHTTP && s.repliesRead.Load() > 0 && !s.foundCalls.Load() {
			return append(warnings,
				fmt.Sprintf("target.http.tool_calls: no reply had anything at %q, so each was scored as having made no call; "+
					"check the path", s.HTTP.ToolCalls))
		}
	}
	return warnings
}

// valueAt joins what a stream's events have at a path into one list. Some services repeat in each event all that they sent before, so a
// list that begins with the entries so far replaces them.
func (st *stream) valueAt(path string) (gjson.Result, error) {
	var entries []string
	matched := false
	for _, e := range st.events {
		found := e.find(toDottedPath(path))
		if found.Type == gjson.Null {
			continue
		}
		var more []string
		for _, entry := range found.Array() {
			more = append(more, entry.Get("@ugly").Raw)
		}
		if matched = true; found.IsArray() && len(more) >= len(entries) && slices.Equal(more[:len(entries)], entries) {
			entries = nil
		}
		entries = append(entries, more...)
	}
	if !matched {
		return gjson.Result{}, fmt.Errorf("no event of the stream has anything at %q", path)
	}
	return gjson.Parse("[" + strings.Join(entries, ",") + "]"), nil
}
