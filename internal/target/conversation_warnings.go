package target

import (
	"fmt"

	"github.com/assay/assay/internal/eval"
)

// conversationWarnings is Warnings for the settings of conversations and tool loops.
func conversationWarnings(t Target, s Settings) (warnings []string) {
	c, isConversation := t.(*conversation)
	if s.MaxSteps != 0 && (s.Model == "" || len(s.Tools) == 0) {
		warnings = append(warnings, `max_steps is not used: it limits a model that has "tools"`)
	}
	switch {
	case s.Conversation == nil:
	case !isConversation:
		warnings = append(warnings, `conversation is not used: the suite has no "model" or "target", so its recorded outputs are scored`)
	case c.app == nil && c.Stateful != nil:
		warnings = append(warnings, "conversation.stateful is not used: a model is sent the whole conversation in each turn")
	case c.app != nil:
		if request, isHTTP := c.app.caller.(*httpCaller); isHTTP && !request.uses("messages", "session_id") {
			warnings = append(warnings, "target.http: the application cannot tell which conversation a turn belongs to; "+
				"put {{ messages }} or {{ session_id }} in the request")
		}
	}
	return warnings
}

// conversationCaseWarnings is CaseWarnings for a case's turns, scenario and mocks.
func conversationCaseWarnings(t Target, c *eval.Case) (warnings []string) {
	if t, ok := t.(*conversation); ok {
		switch s, _ := t.script(c); {
		case s.scripted() > s.maxTurns:
			warnings = append(warnings, fmt.Sprintf("has more turns than max_turns, so only the first %d are played", s.maxTurns))
		case len(s.turns) == 0 && s.scenario == "" && c.Has("scenario") && t.User == nil:
			warnings = append(warnings, `has a "scenario" that nobody plays; add "user: {model: …}" under conversation`)
		case len(s.turns) == 0 && s.scenario == "" && t.User != nil:
			warnings = append(warnings, `has no "scenario" for the simulated user, so it ends after one answer`)
		}
	} else if c.HasTurnChecks() {
		warnings = append(warnings, `has "turns" that are not played; add "conversation: {}" to a suite with a model or a target`)
	}
	mocks, _ := c.Mocks()
	switch t := unwrap(t).(type) {
	case *modelTarget:
		if len(mocks) > 0 && len(t.tools.tools) == 0 {
			return append(warnings, `has "mocks", which answer nothing, since the suite gives the model no "tools"`)
		}
		for _, mock := range mocks {
			if _, known := t.tools.find(mock.Name); !known {
				return append(warnings, fmt.Sprintf("has a mock of %q, which is not one of the suite's tools", mock.Name))
			}
		}
	case *application:
		if request, isHTTP := t.caller.(*httpCaller); isHTTP && len(mocks) > 0 && !request.uses("mocks") {
			warnings = append(warnings, `has "mocks", which the request leaves out; put "{{ mocks }}" in target.http.body`)
		}
		if len(t.Command) > 0 && len(c.Text("mocks")) > maxMocksInEnvironment {
			warnings = append(warnings, fmt.Sprintf(`has more than %d KiB of "mocks", so the command gets no ASSAY_MOCKS; `+
				"use a python, node or http target", maxMocksInEnvironment>>10))
		}
	}
	return warnings
}
