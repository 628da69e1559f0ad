package jinja

import "unicode/utf8"

func dataFilters() builtinFuncs {
	return builtinFuncs{
		"default d(default_value='', boolean=false)": func(c call) any {
			if isAbsent(c.in) || c.bool(1) && !isTruthy(c.in) {
				return c.args[0]
			}
			return c.in
		},
		"attr(name)": func(c call) any {
			if isUndefined(c.in) {
				return c.attribute(c.in, "")
			}
			if value, ok := c.property(c.in, c.text(0)); ok {
				return value
			}
			refuseDunder(c.text(0))
			return c.notFound("attribute '%.60s' not found in %s; attr does not read the keys of a map", c.text(0), kindOf(c.in))
		},
		"tojson(indent=none, sort_keys=true, ensure_ascii=false)": func(c call) any {
			if !c.bool(1) || c.bool(2) {
				panic(badCall("tojson always sorts keys, and never escapes letters"))
			}
			var indent *string
			if !isNone(c.args[0]) {
				indent = new(c.indentation(c.args[0]))
			}
			return c.safeIfEscaping(c.json(c.in, indent))
		},
		"fromjson()": func(c call) any {
			text, ok := asText(c.in)
			if !ok {
				text = c.json(c.in, nil)
			}
			c.spend(len(text), 8)
			return fromJSON(text)
		},
		"pprint()": func(c call) any {
			const width = 80 // beyond which Python breaks the lines
			w := writer{renderer: c.renderer, sortKeys: true}
			if w.python(c.in); utf8.RuneCountInString(w.String()) > width && !isNumber(c.in) {
				panic(&Error{Cause: "pprint is available only for a value that fits on a line", Fix: "use tojson(indent=2)"})
			}
			return w.String()
		},
	}
}

// indentation reads a text, or a number of spaces.
func (r *renderer) indentation(v any) string {
	if isText(v) && !is[markup](v) {
		return needText(v)
	}
	return r.repeat(" ", needInt(v))
}
