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

// caseFile is the cases as JSON Lines, and what the suite must know of them.
type caseFile struct {
	lines             bytes.Buffer
	cases, incomplete int
	// recorded means that every test has its own output; affixed, that some have a prefix or suffix.
	recorded, affixed bool
	// moved lists the variables that are under varsField.
	moved []string
}

func (c *converter) dataset(tests []test, prompts []prompt) *caseFile {
	rows := c.rows(tests)
	c.findConversations(prompts, rows)
	converse := len(prompts) > 0 && prompts[0].conversation != nil
	var wanted object // the variables that some prompt needs
	for _, p := range prompts {
		wanted = append(wanted, blanks(p.whole(), nil)...)
	}
	d := &caseFile{recorded: len(rows) > 0}
	for _, r := range rows {
		d.recorded = d.recorded && given(r.output)
		if affix := cmp.Or(r.option("prefix"), r.option("suffix")); given(affix) {
			d.affixed = true
			if slices.ContainsFunc(prompts, func(p prompt) bool { return !p.plain }) {
				c.lose(affix.Position, "a prefix or suffix is left out of a prompt that is a list of messages")
			}
		}
		d.findClashes(slices.Concat(r.vars, wanted), converse)
	}
	templates := d.templates(prompts)
	for _, r := range rows {
		values := resolve(r.vars)
		c.blankUnset(&r, values, wanted)
		c.write(d, r, c.fields(d, r, values, prompts), templates)
	}
	return d
}

// rows gives a row for each combination of each test's variables.
func (c *converter) rows(tests []test) (rows []row) {
	for i, t := range tests {
		combinations := c.combinations(t)
		for j, vars := range combinations {
			if !c.step(t.Position) {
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

// findClashes moves aside each variable that assay would read as one of its
// own fields. The three whose meaning is the same stay, if they are text.
func (d *caseFile) findClashes(vars object, converse bool) {
	own := append(eval.KnownFields(), varsField, prefixField, suffixField, "metadata", "messages")
	for _, v := range vars {
		_, isText := v.value.(string)
		alike := isText && (v.key == "context" || v.key == "expected" || v.key == "input" && !converse)
		if !alike && slices.Contains(own, eval.FieldName(v.key)) && !slices.Contains(d.moved, v.key) {
			d.moved = append(d.moved, v.key)
		}
	}
}

// blankUnset gives a case the blank of each wanted variable that it lacks.
func (c *converter) blankUnset(r *row, values map[string]any, wanted object) {
	for _, blank := range wanted {
		if values[blank.key] == nil {
			r.vars.set(blank.key, blank.value)
			values[blank.key] = blank.value
			c.differs(r.Position, "a prompt uses %s, which this test does not set, so the case has it empty", eval.Quote(blank.key))
		}
	}
}

// fields lays out a case.
func (c *converter) fields(d *caseFile, r row, values map[string]any, prompts []prompt) object {
	fields := object{{"id", r.id}, {"input", c.input(r, values, prompts)}}
	var moved, metadata object
	for _, v := range r.vars {
		if slices.Contains(d.moved, v.key) {
			moved.set(v.key, v.value)
		} else {
			fields.set(v.key, v.value)
		}
	}
	for _, name := range d.moved {
		moved.fill(name, "")
	}
	for _, entry := range r.metadata {
		metadata.set(entry.Key, entry.Value.Value())
	}
	if d.affixed {
		fields = append(fields, field{prefixField, c.affix(r, "prefix", values)}, field{suffixField, c.affix(r, "suffix", values)})
	}
	if d.recorded {
		fields.set("output", r.output.Value())
	} else if given(r.output) {
		c.lose(r.output.Position, "providerOutput is left out, since not every test has one; the model answers this test")
	}
	fields = append(fields, present(object{{varsField, moved}, {"metadata", metadata}, {"notes", r.description}})...)

	checks, complete := c.checks(r.asserts, r.threshold, r.test, values, 0)
	if transform := cmp.Or(r.option("transform"), r.option("postprocess")); given(transform) {
		c.lose(transform.Position, "transform has no counterpart, so the assertions on its result are left out; do it in a python or node target")
		checks, complete = nil, false
	}
	// A case that has lost every check is skipped, which an empty list would pass.
	if complete || len(checks) > 0 {
		fields.set("checks", checks)
	}
	if !complete {
		fields.set("tags", []string{IncompleteTag})
		d.incomplete++
	}
	return fields
}

// input is what reports and judges show as the question.
func (c *converter) input(r row, values map[string]any, prompts []prompt) any {
	if len(prompts) > 0 && prompts[0].conversation != nil {
		turns, err := prompts[0].conversation(values)
		if err != nil {
			c.fail(r.Position, "mend the prompt at "+prompts[0].String(), "the prompt cannot be filled in for this test: %s", cause(err))
		}
		return turns
	}
	switch {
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

func (c *converter) affix(r row, key string, values map[string]any) string {
	text, err := render(textOf(r.option(key)), values)
	if err != nil {
		c.lose(r.option(key).Position, "the %s is left out: %s", key, cause(err))
	}
	return text
}

// source returns a prompt's template as the suite has it.
func (d *caseFile) source(text string, affix bool) string {
	if affix && d.affixed {
		if open, ok := strings.CutSuffix(text, "{"); ok { // it would join the suffix's braces
			text = open + `{{ "{" }}`
		}
		text = "{{ " + prefixField + " }}" + text + "{{ " + suffixField + " }}"
	}
	parsed, err := template.Parse(eval.Source{Text: text})
	for _, name := range d.moved {
		if err == nil && name != varsField && parsed.Uses(name) {
			text = "{% set " + name + " = " + varsField + "." + name + " %}" + text
		}
	}
	return text
}

// sources respells each string of a JSON value as source does, in place.
func (d *caseFile) sources(value any) any {
	switch v := value.(type) {
	case string:
		return d.source(jinja(v), false)
	case []any:
		for i := range v {
			v[i] = d.sources(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = d.sources(v[key])
		}
	}
	return value
}

// placedTemplate is a template of the suite, and the prompt that it came from.
type placedTemplate struct {
	*template.Template
	from problem.Position
	// unfit is set once a case has failed to fill it in.
	unfit bool
}

func (d *caseFile) templates(prompts []prompt) (templates []*placedTemplate) {
	for _, p := range prompts {
		if parsed, err := template.Parse(eval.Source{Text: d.source(p.whole(), p.plain)}); err == nil {
			templates = append(templates, &placedTemplate{Template: parsed, from: p.Position})
		}
	}
	return templates
}

// write adds a case, having read it back as a run will.
func (c *converter) write(d *caseFile, r row, fields object, templates []*placedTemplate) {
	line := eval.Text(fields)
	var read map[string]any
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber()
	err := decoder.Decode(&read)
	var made *eval.Case
	if err == nil {
		made, err = eval.NewCase(read, r.Position)
	}
	if c.problems.Add(r.Position, err); err != nil {
		return
	}
	for _, t := range templates {
		if problems := t.Check(made); len(problems) > 0 && !t.unfit {
			t.unfit = true
			c.lose(t.from, "this prompt must be mended before it can run: %s", cause(problems))
		}
	}
	d.lines.WriteString(line + "\n")
	d.cases++
}
