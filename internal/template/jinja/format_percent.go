package jinja

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/internal/lazy"
)

var percentField = lazy.Regexp(`^(?s)(\([^()]*\))?([-+ #0]*)(\*|\d*)(\.\*|\.\d*)?[hlL]?(.?)`)

// formatPercent evaluates format % values.
func (r *renderer) formatPercent(format string, values any) string {
	rest := []any{values}
	// Python allows unused values if they could have been looked up by key.
	l, keyed := values.(*list)
	if keyed && l.isTuple() {
		rest, keyed = l.items, false
	}
	keyed = keyed && l.kind < viewKind || is[*dict](values) || isUndefined(r.needDefined(values))
	next := func() any {
		if len(rest) == 0 {
			fail("the format %.60q needs more values", format)
		}
		value := rest[0]
		rest = rest[1:]
		return value
	}
	var out strings.Builder
	for text := format; ; {
		before, after, found := strings.Cut(text, "%")
		r.spend(1, len(before)+4*itemCost)
		if out.WriteString(before); !found {
			break
		}
		if strings.HasPrefix(after, "%") {
			out.WriteByte('%')
			text = after[1:]
			continue
		}
		field := percentField().FindStringSubmatch(after)
		if !strings.ContainsAny(field[5], "sradiuoxXeEfFgGc") {
			panic(&Error{Cause: fmt.Sprintf("%.20q is not a format", "%"+field[0]), Fix: "write %% for a percent sign"})
		}
		if key := field[1]; key != "" {
			value, ok := r.get(needDict(values), key[1:len(key)-1])
			if !ok {
				fail("the format has no value for %.60s", key)
			}
			rest = []any{value}
		}
		s := percentSpec(field[2], field[3], field[4], next)
		s.verb = field[5][0]
		formatted := r.percentValue(next(), s)
		r.spend(1, len(formatted))
		out.WriteString(formatted)
		text = after[len(field[0]):]
	}
	if len(rest) > 0 && !keyed {
		fail("the format %.60q was given too many values", format)
	}
	return out.String()
}

func percentSpec(flags, width, precision string, next func() any) formatSpec {
	s := formatSpec{fill: " ", align: '>', precision: -1, alternate: strings.Contains(flags, "#")}
	if width != "*" {
		s.width = parseCount(width)
	} else if s.width = needIndex(next()); s.width < 0 {
		s.width, flags = -s.width, flags+"-"
	}
	if precision == ".*" {
		s.precision = max(needIndex(next()), 0)
	} else if precision != "" {
		s.precision = parseCount(precision[1:])
	}
	if strings.Contains(flags, "-") {
		s.align = '<'
	} else if strings.Contains(flags, "0") {
		s.align, s.fill = '=', "0"
	}
	if strings.Contains(flags, "+") {
		s.sign = '+'
	} else if strings.Contains(flags, " ") {
		s.sign = ' '
	}
	return s
}

func (r *renderer) percentValue(v any, s formatSpec) string {
	switch s.verb {
	case 'd', 'i', 'u':
		if !isInteger(v) {
			v = truncate(needFloat(v))
		}
		return r.formatInteger(toBig(v), s)
	case 'o', 'x', 'X':
		return r.formatInteger(toBig(v), s)
	case 'e', 'E', 'f', 'F', 'g', 'G':
		return r.formatFloat(needFloat(v), s)
	}
	if s.align == '=' {
		s.align, s.fill = '>', " "
	}
	if s.verb != 'c' {
		return r.formatText(r.convert(v, s.verb), s)
	}
	text, ok := asText(v)
	if !ok {
		text = charFromCode(v)
	} else if utf8.RuneCountInString(text) != 1 {
		fail("%%c takes one character")
	}
	return r.pad(text, s.width, s.align, s.fill)
}
