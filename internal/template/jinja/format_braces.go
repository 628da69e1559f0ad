package jinja

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/lazy"
)

var (
	// bracesField is {name.attribute[key]!conversion:spec}, whose spec may hold further fields.
	bracesField = lazy.Regexp(`^\{([^{}.\[!:]*)((?:\.[^{}.\[!:]+|\[[^\]]+\])*)(?:!([sra]))?(?::((?:[^{}]|\{[^{}]*\})*))?\}`)
	bracesStep  = lazy.Regexp(`\.[^.\[]+|\[[^\]]+\]`)
	bracesSpec  = lazy.Regexp(`^(?s)(?:(.)?([<>=^]))?([-+ ]?)(z?)(#?)(0?)(\d*)([,_]?)(\.\d+)?([bcdeEfFgGnosxX%]?)$`)
)

// formatter is one call of str.format.
type formatter struct {
	*renderer
	positional []any
	named      *dict
	// automatic counts the fields with no number, which cannot be mixed with numbered ones.
	automatic int
	numbered  bool
}

func (r *renderer) formatBraces(format string, positional []any, named *dict) string {
	return (&formatter{renderer: r, positional: positional, named: named}).expand(format)
}

func (f *formatter) expand(text string) string {
	var out strings.Builder
	for {
		at := strings.IndexAny(text, "{}")
		if at < 0 {
			return out.String() + text
		}
		out.WriteString(text[:at])
		if text = text[at:]; len(text) > 1 && text[1] == text[0] {
			out.WriteByte(text[0])
			text = text[2:]
			continue
		}
		field := bracesField().FindStringSubmatch(text)
		if field == nil {
			panic(&Error{Cause: fmt.Sprintf("the format has a stray brace at %.20q", text), Fix: "write {{ or }} for a brace"})
		}
		value := f.followPath(f.argument(field[1]), field[2])
		if field[3] != "" {
			value = f.convert(value, field[3][0])
		}
		formatted := f.format(value, f.expand(field[4]))
		f.spend(1, len(formatted)+4*itemCost)
		out.WriteString(formatted)
		text = text[len(field[0]):]
	}
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

func (f *formatter) argument(name string) any {
	if !isDigits(name) {
		value, ok := f.get(f.named, name)
		if !ok {
			fail("the format has no value for {%.60s}", name)
		}
		return value
	}
	index := f.automatic
	if name == "" {
		f.automatic++
	} else {
		index, f.numbered = parseCount(name), true
	}
	if f.numbered && f.automatic > 0 {
		fail("a format cannot have both {} and numbered fields")
	}
	if index >= len(f.positional) {
		fail("the format needs more values")
	}
	return f.positional[index]
}

// followPath applies each .attribute and [key] in path. Unlike Jinja, Python does not treat the two as the same.
func (f *formatter) followPath(value any, path string) any {
	for _, step := range bracesStep().FindAllString(path, -1) {
		var ok bool
		switch key := step[1 : len(step)-1]; {
		case step[0] == '.':
			value, ok = f.property(value, step[1:])
		case isDigits(key):
			value = f.item(value, parseCount(key))
			ok = !isUndefined(value)
		default:
			value, ok = f.get(needDict(value), key)
		}
		if !ok {
			fail("the format's value has no %.60s", step)
		}
	}
	return value
}

// format is Python's format(value, text).
func (f *formatter) format(value any, text string) string {
	if text == "" {
		return f.str(value)
	}
	parts := bracesSpec().FindStringSubmatch(text)
	if parts == nil {
		fail("%.20q is not a format", text)
	}
	first := func(part string) byte { return (part + "\x00")[0] }
	s := formatSpec{
		fill: parts[1], align: first(parts[2]), sign: first(parts[3]), noNegativeZero: parts[4] != "", alternate: parts[5] != "",
		width: parseCount(parts[7]), grouping: first(parts[8]), precision: -1, verb: first(parts[10]),
	}
	if parts[9] != "" {
		s.precision = parseCount(parts[9][1:])
	}
	if parts[6] != "" && s.fill == "" {
		if s.fill = "0"; isNumber(value) {
			s.align = cmp.Or(s.align, '=')
		}
	}
	s.fill = cmp.Or(s.fill, " ")
	verbIn := func(verbs string) bool { return strings.IndexByte(verbs, s.verb) >= 0 }
	plain := s.sign == 0 && !s.alternate && !s.noNegativeZero && s.grouping == 0
	if text, ok := asText(value); ok && plain && s.align != '=' && verbIn("\x00s") {
		return f.formatText(text, s)
	}
	s.align = cmp.Or(s.align, '>')
	integer := isInteger(value) && s.precision < 0 && !s.noNegativeZero
	switch {
	case s.verb == 'n' && s.grouping != 0:
	case integer && s.verb == 'c' && plain && s.align != '=':
		return f.formatText(charFromCode(value), s)
	case integer && (verbIn("\x00dn") || verbIn("boxX") && s.grouping != ','):
		return f.formatInteger(toBig(value), s)
	case isNumber(value) && verbIn("eEfFgG%") || isFloat(value) && verbIn("\x00n"):
		return f.formatFloat(needFloat(value), s)
	}
	panic(wrongType("%s cannot take the format "+strings.ReplaceAll(quote(text), "%", "%%"), value))
}
