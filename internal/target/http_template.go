package target

import (
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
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

// parseTemplates copies a JSON value with a *requestTemplate in place of each string, and appends those to all.
func parseTemplates(value any, all *[]*requestTemplate, report func(error)) any {
	switch v := value.(type) {
	case string:
		parsed, err := template.Parse(eval.Source{Text: v})
		report(err)
		t := &requestTemplate{Template: parsed, source: v}
		if match := soleVariable().FindStringSubmatch(v); match != nil {
			t.soleVariable = match[1]
		}
		*all = append(*all, t)
		return t
	case []any:
		list := make([]any, len(v))
		for i, entry := range v {
			list[i] = parseTemplates(entry, all, report)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			object[key] = parseTemplates(v[key], all, report)
		}
		return object
	}
	return value
}

// renderTemplates renders what parseTemplates made. The result is encoded afterwards, so no case's text can break out of its string.
func renderTemplates(value any, c *eval.Case, extra map[string]any) (_ any, err error) {
	switch v := value.(type) {
	case *requestTemplate:
		for _, scope := range []map[string]any{extra, c.Fields} {
			if whole, ok := scope[v.soleVariable]; ok && v.soleVariable != "" {
				return whole, nil
			}
		}
		return v.Render(c, extra)
	case []any:
		list := make([]any, len(v))
		for i, entry := range v {
			if list[i], err = renderTemplates(entry, c, extra); err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, entry := range v {
			if object[key], err = renderTemplates(entry, c, extra); err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return value, nil
}

// requestValues returns the variables that a request's templates have besides the case's fields. A
// case's own field of the same name wins, unless the suite sets that prompt.
func (p prompts) requestValues(c *eval.Case, q renderedPrompt) map[string]any {
	turns := q.messages
	if q.system != "" {
		turns = append([]eval.Message{{Role: "system", Content: q.system}}, turns...)
	}
	messages := make([]any, len(turns))
	for i, turn := range turns {
		messages[i] = turn.ChatMessage(turn.ChatContent())
	}
	values := map[string]any{"id": c.ID}
	if p.user != nil || !c.Has("prompt") {
		values["prompt"] = q.prompt
	}
	if p.system != nil || !c.Has("system_prompt") {
		values["system_prompt"] = q.system
	}
	if !c.Has("messages") {
		values["messages"] = messages
	}
	return values
}
