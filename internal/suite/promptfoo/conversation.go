package promptfoo

import (
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// historyVariable holds, in promptfoo, the earlier tests of a conversation with their outputs.
const historyVariable = "_conversation"

func (p prompt) usesHistory() bool { return strings.Contains(p.source, historyVariable) }

// systemField holds the system message of a case that is a conversation.
const systemField = "system_message"

// turnOf renders a prompt that loops over historyVariable for one test. ok is false unless the prompt is an optional system
// message, the earlier turns as they were, and the user's new message.
func turnOf(p prompt, vars map[string]any) (system, user string, ok bool) {
	const asked, answered = "an earlier question", "an earlier answer"
	vars = maps.Clone(vars)
	sent := []any{map[string]any{"role": "user", "content": asked}}
	vars[historyVariable] = []any{map[string]any{"prompt": sent, "input": asked, "output": answered}}
	messages, err := p.conversation(vars)
	if len(messages) > 0 && messages[0].get("role") == "system" {
		system, messages = eval.Text(messages[0].get("content")), messages[1:]
	}
	if err != nil || len(messages) != 3 {
		return "", "", false
	}
	user, _ = messages[2].get("content").(string)
	want := []object{message("user", asked), message("assistant", answered), message("user", user)}
	return system, user, user != "" && eval.Text(messages) == eval.Text(want)
}

// writeConversations writes a case for each conversation of a prompt that loops over historyVariable, with a turn for each test.
// It returns false, and writes nothing, for any other prompt.
func (c *converter) writeConversations(d *caseFile, rows []row, prompts []prompt) bool {
	i := slices.IndexFunc(prompts, prompt.usesHistory)
	if i < 0 {
		return false
	}
	p := prompts[i]
	if len(prompts) > 1 || p.conversation == nil || slices.ContainsFunc(rows, func(r row) bool {
		_, _, ok := turnOf(p, resolveVars(r.vars))
		return !ok
	}) {
		c.noteOmitted(p.Position, "%s is empty, so no test sees the turns before it; "+
			"it is imported only for a single prompt that repeats each input and output as a message", historyVariable)
		return false
	}
	c.noteDifference(p.Position, "the tests of each conversation became the turns of one case, which passes only if they all do; "+
		"a script's context.vars does not have a turn's variables")
	for _, turns := range groupConversations(rows) {
		c.writeCase(d, turns[0], c.conversationFields(d, p, turns), nil)
	}
	d.conversations = true
	prompts[0] = prompt{label: p.label, config: p.config, system: new("{{ " + systemField + " }}")}
	return true
}

func groupConversations(rows []row) (groups [][]row) {
	indexes := map[string]int{}
	for _, r := range rows {
		id := ""
		for _, entry := range r.metadata {
			if entry.Key == "conversationId" {
				id = entry.Value.Text
			}
		}
		if _, known := indexes[id]; !known {
			indexes[id], groups = len(groups), append(groups, nil)
		}
		groups[indexes[id]] = append(groups[indexes[id]], r)
	}
	return groups
}

func (c *converter) conversationFields(d *caseFile, p prompt, rows []row) object {
	fields, complete := object{{"id", rows[0].id}}, true
	var turns []any
	var notes []string
	for _, r := range rows {
		vars := resolveVars(r.vars)
		system, user, _ := turnOf(p, vars)
		if fields.setDefault(systemField, system); fields.get(systemField) != system {
			c.noteOmitted(r.Position, "this test's system message is left out, since a conversation keeps its first")
		}
		checks, whole := c.transformedChecks(r.test, vars)
		turn := object{{"user", user}} // A case whose first turn is written as a map needs no input.
		if complete = complete && whole; len(checks) > 0 {
			turn.set("checks", checks)
		}
		turns = append(turns, turn)
		if r.description != "" {
			notes = append(notes, r.description)
		}
	}
	fields = append(fields, withoutEmpty(object{{"turns", turns}, {"notes", strings.Join(notes, "\n")}})...)
	if complete {
		return append(fields, field{"checks", []any{}}) // so that a conversation with no assertion passes, and is not skipped
	}
	d.incomplete++
	return append(fields, field{"tags", []string{IncompleteTag}})
}
