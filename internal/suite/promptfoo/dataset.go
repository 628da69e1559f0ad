package promptfoo

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/template"
	"github.com/assay/assay/internal/yamltree"
)

// Fields that the import adds to a case.
const (
	prefixField = "prompt_prefix"
	suffixField = "prompt_suffix"
	// varsField holds the variables whose names mean something else to assay.
	varsField = "vars"
)

// row is one case before it is written.
type row struct {
	test
	id   string
	vars object
}

// caseFile is the converted dataset as JSON Lines, and the facts about it that the suite's prompts depend on.
type caseFile struct {
	lines             bytes.Buffer
	cases, incomplete int
	// recorded means that every test has its own output. hasAffixes means that some test has a prefix or suffix.
	recorded, hasAffixes bool
	// conversations means that each case has turns, and serial that some test must not run beside another.
	conversations, serial bool
	// userTurns is the most turns of a conversation with a simulated user, or 0 if there is no such user.
	userTurns int
	// nestedVars lists the variables that are under varsField.
	nestedVars []string
	// lists has each printed variable that is a list in some test.
	lists []string
}

func (c *converter) convertDataset(tests []test, prompts []prompt) *caseFile {
	rows := c.expandRows(tests)
	c.findConversations(prompts, rows)
	isConversation := len(prompts) > 0 && prompts[0].conversation != nil
	var wanted object // the variables that some prompt needs
	for _, p := range prompts {
		wanted = append(wanted, unsetVariables(p.combinedText(), nil)...)
	}
	d := &caseFile{}
	if c.writeConversations(d, rows, prompts) {
		return d
	}
	c.simulateUser(d, rows, prompts)
	d.recorded = len(rows) > 0
	printing := slices.Concat(prompts, c.requests)
	for _, r := range rows {
		d.serial = d.serial || textOf(r.option("runSerially")) == "true"
		for _, p := range printing {
			d.lists = slices.Compact(slices.Sorted(slices.Values(append(d.lists, c.printedLists(p, r)...))))
		}
		d.recorded = d.recorded && isSet(r.output)
		if affix := cmp.Or(r.option("prefix"), r.option("suffix")); isSet(affix) {
			d.hasAffixes = true
			if slices.ContainsFunc(prompts, func(p prompt) bool { return !p.plain }) {
				c.noteOmitted(affix.Position, "a prefix or suffix is left out of a prompt that is a list of messages")
			}
		}
		d.findReservedNames(slices.Concat(r.vars, wanted), isConversation || d.userTurns > 0)
	}
	templates := d.parseTemplates(prompts)
	for _, r := range rows {
		values := resolveVars(r.vars)
		c.fillUnsetVars(&r, values, wanted)
		c.writeCase(d, r, c.caseFields(d, r, values, prompts), templates)
	}
	return d
}

// expandRows gives a row for each combination of each test's variables.
func (c *converter) expandRows(tests []test) (rows []row) {
	for i, t := range tests {
		combinations := c.varCombinations(t)
		for j, vars := range combinations {
			if !c.withinLimit(t.Position) {
				return nil
			}
			r := row{test: t, id: fmt.Sprintf("test-%d", i+1), vars: slices.Clone(vars)}
			if len(combinations) > 1 {
				r.id += fmt.Sprintf("-%d", j+1)
			}
			rows = append(rows, r)
		}
	}
	return rows
}

// findReservedNames adds to nestedVars each variable that assay would read as one of its own fields. context, expected and input mean
// the same in both tools, so they stay if they are text.
func (d *caseFile) findReservedNames(vars object, isConversation bool) {
	own := append(eval.KnownFields(), varsField, prefixField, suffixField, "metadata", "messages")
	if d.userTurns > 0 {
		own = append(own, "scenario", "turns")
	}
	for _, v := range vars {
		_, isText := v.value.(string)
		sameMeaning := isText && (v.key == "context" || v.key == "expected" || v.key == "input" && !isConversation)
		if !sameMeaning && slices.Contains(own, eval.FieldName(v.key)) && !slices.Contains(d.nestedVars, v.key) {
			d.nestedVars = append(d.nestedVars, v.key)
		}
	}
}

// fillUnsetVars gives a case an empty value for each variable that a prompt needs and the test does not set.
func (c *converter) fillUnsetVars(r *row, values map[string]any, wanted object) {
	for _, blank := range wanted {
		if values[blank.key] == nil {
			r.vars.set(blank.key, blank.value)
			values[blank.key] = blank.value
			c.noteDifference(r.Position, "a prompt uses %s, which this test does not set, so the case has it empty", eval.Quote(blank.key))
		}
	}
}

// caseFields returns the fields of a case in the order in which they are written.
func (c *converter) caseFields(d *caseFile, r row, values map[string]any, prompts []prompt) object {
	fields := object{{"id", r.id}}
	if d.userTurns > 0 {
		fields.set("scenario", c.scenario(r, values))
	} else {
		fields.set("input", c.caseInput(r, values, prompts))
	}
	var moved, metadata object
	for _, v := range r.vars {
		if slices.Contains(d.nestedVars, v.key) {
			moved.set(v.key, v.value)
		} else {
			fields.set(v.key, v.value)
		}
	}
	for _, name := range d.nestedVars {
		moved.setDefault(name, "")
	}
	for _, entry := range r.metadata {
		metadata.set(entry.Key, entry.Value.Value())
	}
	if d.hasAffixes {
		fields = append(fields, field{prefixField, c.renderAffix(r, "prefix", values)},
			field{suffixField, c.renderAffix(r, "suffix", values)})
	}
	if d.recorded {
		fields.set("output", r.output.Value())
	} else if isSet(r.output) {
		c.noteOmitted(r.output.Position, "providerOutput is left out, since not every test has one; the model answers this test")
	}
	fields = append(fields, withoutEmpty(object{{varsField, moved}, {"metadata", metadata}, {"notes", r.description}})...)

	checks, complete := c.transformedChecks(r.test, values)
	// A case whose assertions were all left out gets no checks field, so it is skipped. With an empty list it would pass.
	if complete || len(checks) > 0 {
		fields.set("checks", checks)
	}
	if !complete {
		fields.set("tags", []string{IncompleteTag})
		d.incomplete++
	}
	return fields
}

// caseInput is what reports and judges show as the question.
func (c *converter) caseInput(r row, values map[string]any, prompts []prompt) any {
	if len(prompts) > 0 && prompts[0].conversation != nil {
		turns, err := prompts[0].conversation(values)
		if err != nil {
			c.fail(r.Position, "fix the prompt at "+prompts[0].String(), "the prompt cannot be filled in for this test: %s", causeOf(err))
		} else if err := c.attachImages(turns); err != nil {
			c.noteOmitted(prompts[0].Position, "this prompt has an image's path in place of the image: %s", err)
		}
		return turns
	}
	for _, p := range prompts {
		if filled, _ := render(p.combinedText(), values); imageReference().MatchString(filled) {
			c.noteOmitted(p.Position, "this prompt has an image's path in place of the image; write it as messages with an image part")
		}
	}
	switch query, _ := values["query"].(string); {
	case query != "" && values["context"] != nil: // as promptfoo's RAG assertions take it
		return query
	case len(r.vars) == 1:
		return eval.Text(r.vars[0].value)
	case len(r.vars) == 0 && len(prompts) > 0:
		return prompts[0].user
	}
	lines := make([]string, len(r.vars))
	for i, v := range r.vars {
		lines[i] = v.key + ": " + eval.Text(v.value)
	}
	return strings.Join(lines, "\n")
}

func (c *converter) renderAffix(r row, key string, values map[string]any) string {
	text, err := render(textOf(r.option(key)), values)
	if err != nil {
		c.noteOmitted(r.option(key).Position, "the %s is left out: %s", key, causeOf(err))
	}
	return text
}

// suiteTemplate adapts a prompt's template to the converted cases: it adds their prefix and suffix, and defines the nested variables.
func (d *caseFile) suiteTemplate(text string, affix bool) string {
	if affix && d.hasAffixes {
		if open, ok := strings.CutSuffix(text, "{"); ok { // it would join the suffix's braces
			text = open + `{{ "{" }}`
		}
		text = "{{ " + prefixField + " }}" + text + "{{ " + suffixField + " }}"
	}
	text = withListsJoined(text, d.lists)
	parsed, err := template.Parse(eval.Source{Text: text})
	for _, name := range d.nestedVars {
		if err == nil && name != varsField && parsed.Uses(name) {
			text = "{% set " + name + " = " + varsField + "." + name + " %}" + text
		}
	}
	return text
}

// rewriteTemplates converts each string in a JSON value to a template of the suite, in place.
func (d *caseFile) rewriteTemplates(value any) any {
	switch v := value.(type) {
	case string:
		return d.suiteTemplate(toJinja(v), false)
	case []any:
		for i := range v {
			v[i] = d.rewriteTemplates(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = d.rewriteTemplates(v[key])
		}
	}
	return value
}

// promptTemplate is a template of the suite, with the position of the prompt that it came from.
type promptTemplate struct {
	*template.Template
	from problem.Position
	// failed is set once a case has failed to fill it in.
	failed bool
}

func (d *caseFile) parseTemplates(prompts []prompt) (templates []*promptTemplate) {
	for _, p := range prompts {
		if parsed, err := template.Parse(eval.Source{Text: d.suiteTemplate(p.combinedText(), p.plain)}); err == nil {
			templates = append(templates, &promptTemplate{Template: parsed, from: p.Position})
		}
	}
	return templates
}

// writeCase adds a case to the dataset, after checking that a run can read it and render the prompts with it.
func (c *converter) writeCase(d *caseFile, r row, fields object, templates []*promptTemplate) {
	line := eval.Text(fields)
	read, _ := yamltree.FromValue(json.RawMessage(line), r.Position).Value().(map[string]any)
	parsed, err := eval.NewCase(read, r.Position)
	if c.problems.AddAt(r.Position, err); err != nil {
		return
	}
	for _, t := range templates {
		if problems := t.Check(parsed); len(problems) > 0 && !t.failed {
			t.failed = true
			c.noteOmitted(t.from, "this prompt must be fixed before it can run: %s", causeOf(problems))
		}
	}
	d.lines.WriteString(line + "\n")
	d.cases++
}
