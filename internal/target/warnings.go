package target

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// Warnings returns a warning for each setting that t, which was made from s, does not use as it is written.
func Warnings(t Target, s Settings) (warnings []string) {
	unused := func(key string, given bool, why string) {
		if given {
			warnings = append(warnings, fmt.Sprintf("%s is not used: %s", key, why))
		}
	}
	warnings, t = conversationWarnings(t, s), unwrap(t)
	if _, isModel := t.(*modelTarget); isModel {
		return warnings
	}
	a, isApp := t.(*application)
	why := "it is sent only to a model, and the target is your application"
	if !isApp {
		why = `the suite has no "model" or "target", so its recorded outputs are scored`
	}
	unused("params", len(s.Params) > 0, why)
	unused("tools", len(s.Tools) > 0, why)
	if !isApp {
		unused("system_prompt", s.SystemPrompt != nil, why)
		unused("prompt", s.Prompt != nil, why)
		return warnings
	}
	if _, isFunction := a.caller.(*functionCaller); !isFunction {
		why = "it is for a python or node target"
		unused("target.interpreter", a.Interpreter != "", why)
		unused("target.workers", a.Workers != 0, why+"; max_concurrency limits the calls at once")
	}
	request, isHTTP := a.caller.(*httpCaller)
	if !isHTTP {
		return warnings
	}
	why = "an http target starts no program"
	unused("target.dir", a.Dir != "", why)
	unused("target.env", len(a.Env) > 0, why)
	why = "no template of the request has {{ %s }} or {{ messages }}"
	unused("system_prompt", s.SystemPrompt != nil && !request.uses("system_prompt", "messages"), fmt.Sprintf(why, "system_prompt"))
	unused("prompt", s.Prompt != nil && !request.uses("prompt", "messages"), fmt.Sprintf(why, "prompt"))
	if !slices.ContainsFunc(request.templates, func(part *requestTemplate) bool { return part.Reads().Fields != nil }) {
		warnings = append(warnings, "target.http: every case sends the same request; put {{ prompt }} in the body or the query")
	}
	return append(warnings, request.warnings...)
}

// CaseWarnings says which parts of a case the target would leave out or send twice. Each warning is worded to follow the case's name.
func CaseWarnings(t Target, c *eval.Case) (warnings []string) {
	var p prompts
	warnings, t = conversationCaseWarnings(t, c), unwrap(t)
	switch t := t.(type) {
	case recordedTarget:
		return recordedWarnings(c)
	case *modelTarget:
		p = t.prompts
	case *application:
		p = t.prompts
		request, isHTTP := t.caller.(*httpCaller)
		if isHTTP && len(c.Messages) > 1 && request.uses("prompt") && !request.uses("messages", "input", "session_id") &&
			!slices.Contains(p.reads().Fields, "messages") {
			warnings = append(warnings, `is a conversation, and the request has only its last user turn; `+
				`put "{{ messages }}" in target.http.body`)
		}
	}
	if p.system != nil && eval.LeadingSystemTurns(c.Fields["input"]) > 0 {
		warnings = append(warnings, "has a system turn, and the suite has a system_prompt; the target is given both, "+
			"so remove the turn if it only repeats the prompt")
	}
	return warnings
}

// uses reports whether a template of the request has any of the names.
func (s *httpCaller) uses(names ...string) bool {
	return slices.ContainsFunc(s.templates, func(part *requestTemplate) bool {
		return slices.ContainsFunc(part.Reads().Fields, func(name string) bool { return slices.Contains(names, eval.Fold(name)) })
	})
}
