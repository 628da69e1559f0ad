package target

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/template"
)

var soleVariable = lazy.Regexp(`^\{\{\s*([\pL_][\pL\pN_]*)\s*\}\}$`)

// requestTemplate is a string of a request that is rendered with a case's fields.
type requestTemplate struct {
	*template.Template
	// soleVariable is the variable's name if the template is only {{ name }}. The value then keeps its JSON type.
	soleVariable string
	source       string
}

// parseTemplates copies a JSON value with a *requestTemplate in place of each string, and adds those to s.templates.
func (s *httpCaller) parseTemplates(value any, report func(error)) any {
	return eval.MapLeaves(value, func(leaf any) any {
		text, isText := leaf.(string)
		if !isText {
			return leaf
		}
		parsed, err := template.Parse(eval.Source{Text: text})
		report(err)
		t := &requestTemplate{Template: parsed, source: text}
		if match := soleVariable().FindStringSubmatch(text); match != nil && s.Convention != eval.Promptfoo {
			t.soleVariable = match[1]
		}
		s.templates = append(s.templates, t)
		return t
	})
}

// renderTemplates renders what parseTemplates made. The result is encoded afterwards, so no case's text can break out of its string.
func renderTemplates(value any, c *eval.Case, extra map[string]any) (rendered any, err error) {
	rendered = eval.MapLeaves(value, func(leaf any) any {
		t, isTemplate := leaf.(*requestTemplate)
		if !isTemplate || err != nil {
			return leaf
		}
		for _, scope := range []map[string]any{extra, c.Fields} {
			if whole, ok := scope[t.soleVariable]; ok && t.soleVariable != "" {
				return whole
			}
		}
		leaf, err = t.Render(c, extra)
		return leaf
	})
	return rendered, err
}

// requestValues returns the variables that a request's templates have besides the case's fields. A
// case's own field of the same name wins, unless the suite sets that prompt.
func (p prompts) requestValues(c *eval.Case, q renderedPrompt) map[string]any {
	values := map[string]any{"id": c.ID}
	if p.user != nil || !c.Has("prompt") {
		values["prompt"] = q.prompt
	}
	if p.system != nil || !c.Has("system_prompt") {
		values["system_prompt"] = q.system
	}
	if !c.Has("messages") {
		values["messages"] = q.chat()
	}
	return values
}

// checkAttachmentsSent refuses a case whose attachments no template of an http
// request would send. A command and a function always get them.
func (s *httpCaller) checkAttachmentsSent(c *eval.Case) problem.List {
	sends := func(t *requestTemplate) bool {
		// A case's own field of either name overrides the one that assay provides.
		return t.soleVariable == "input" || t.Uses("attachments") && !c.Has("attachments") || t.Uses("messages") && !c.Has("messages") ||
			t.Uses("prompt") && s.Convention == eval.Promptfoo
	}
	if c.Attachments() == nil || slices.ContainsFunc(s.templates, sends) {
		return nil
	}
	return problem.List{problem.At(c.Position,
		fmt.Sprintf("case %q has %s, which the http target's request leaves out", c.ID, c.Attachments()[0].Label()),
		`put "{{ messages }}" or "{{ attachments }}" in target.http.body`)}
}

// withAttachmentList gives a case with no attachment an empty list of them, if an http request uses that list.
func (a *application) withAttachmentList(c *eval.Case) *eval.Case {
	s, isHTTP := a.caller.(*httpCaller)
	usesList := func(t *requestTemplate) bool { return t.Uses("attachments") }
	if !isHTTP || c.Has("attachments") || !slices.ContainsFunc(s.templates, usesList) {
		return c
	}
	listed := *c
	listed.Fields = maps.Clone(c.Fields)
	listed.Fields["attachments"] = []any{}
	return &listed
}
