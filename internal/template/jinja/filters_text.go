package jinja

import (
	"strings"
	"unicode/utf8"
)

// refuseMarkup fails if the input is escaped or marked safe. It is for filters that Jinja runs differently on such text.
func (c call) refuseMarkup(filter string) {
	if is[markup](c.in) {
		panic(staticError(filter+" does not take a text that is escaped or marked safe", "use "+filter+" first"))
	}
}

func textFilters() builtinFuncs {
	transform := func(change func(string) string) func(call) any {
		return func(c call) any { return keepMarkup(c.in, change(c.str(c.in))) }
	}
	return builtinFuncs{
		"string()":         transform(func(text string) string { return text }),
		"upper()":          transform(upper),
		"lower()":          transform(lower),
		"capitalize()":     transform(capitalize),
		"title()":          func(c call) any { return titleFilter(c.str(c.in)) },
		"trim(chars=none)": func(c call) any { return keepMarkup(c.in, c.strip(c.str(c.in), c.args[0], strings.TrimFunc)) },
		"center(width=80)": func(c call) any { return keepMarkup(c.in, c.pad(c.str(c.in), c.int(0), 'c', " ")) },
		"wordcount()":      func(c call) any { return len(strings.FieldsFunc(c.str(c.in), func(r rune) bool { return !isWord(r) })) },
		"replace(old, new, count=none)": func(c call) any {
			count := -1
			if !isNone(c.args[2]) {
				count = c.int(2)
			}
			return c.replace(c.str(c.in), c.str(c.args[0]), c.str(c.args[1]), count)
		},
		"format(*)": func(c call) any {
			if c.refuseMarkup("format"); c.rest.names == nil {
				return c.formatPercent(c.str(c.in), tuple(c.rest.positional...))
			}
			if len(c.rest.positional) > 0 {
				panic(badCall("format takes positional arguments or named ones, not both"))
			}
			return c.formatPercent(c.str(c.in), c.update(newDict(), c.rest))
		},
		"indent(width=4, first=false, blank=false)":                                         indent,
		"truncate(length=255, killwords=false, end='...', leeway=none)":                     truncateFilter,
		"wordwrap(width=79, break_long_words=true, wrapstring=none, break_on_hyphens=true)": wordWrap,
	}
}

// titleFilter differs from the method: a word begins only after white space, a hyphen or an opening bracket.
func titleFilter(text string) string {
	separates := func(c rune) bool { return isSpace(c) || strings.ContainsRune("-({[<", c) }
	var out strings.Builder
	for text != "" {
		first, width := utf8.DecodeRuneInString(text)
		end := strings.IndexFunc(text, func(c rune) bool { return separates(c) != separates(first) })
		if end < 0 {
			end = len(text)
		}
		out.WriteString(upper(text[:width]) + lower(text[width:end]))
		text = text[end:]
	}
	return out.String()
}

func indent(c call) any {
	margin, lines := c.indentation(c.args[0]), splitLines(needText(c.in)+"\n", false)
	c.spend(len(lines), len(margin)+itemCost)
	if string(c.escape(margin)) != margin {
		c.refuseMarkup("indent")
	}
	for i, line := range lines {
		if i == 0 && c.bool(1) || i > 0 && (line != "" || c.bool(2)) {
			lines[i] = margin + line
		}
	}
	return keepMarkup(c.in, strings.Join(lines, "\n"))
}

func truncateFilter(c call) any {
	length, end, leeway := needIndex(c.args[0]), c.text(2), 5
	if !isNone(c.args[3]) {
		leeway = needIndex(c.args[3])
	}
	kept := length - utf8.RuneCountInString(end)
	if kept < 0 || leeway < 0 {
		fail("truncate's length must be at least that of its ending, and its leeway must not be negative")
	}
	n := c.length(c.in)
	if n <= length+leeway {
		return c.in
	}
	text := substring(needText(c.in), n, 0, kept)
	if space := strings.LastIndexByte(text, ' '); space >= 0 && !c.bool(1) {
		text = text[:space]
	}
	return c.binary("+", keepMarkup(c.in, text), c.args[2])
}
