package jinja

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// printText is what {{ }} writes: booleans, lists and maps as JSON, and the rest as Python would.
func (r *renderer) printText(v any) string {
	var text string
	switch v := v.(type) {
	case markup:
		return string(v)
	case null:
		panic(&Error{Cause: "the value to print is null, which counts as absent"})
	case bool, *list, *dict, namespace:
		text = r.json(v, nil)
	default:
		text = r.str(v)
	}
	if r.escaping {
		return string(r.escape(text))
	}
	return text
}

// str is Python's str, except that a list or a map from the case becomes JSON.
func (r *renderer) str(v any) string {
	switch v := r.needDefined(v).(type) {
	case string, dataText:
		return needText(v)
	case markup:
		if r.escaping {
			fail("inside autoescape, a text that is escaped or marked safe can only be printed")
		}
		return string(v)
	case *undefined:
		return ""
	case *list:
		if v.data {
			return r.json(v, nil)
		}
	case *dict:
		if v.data {
			return r.json(v, nil)
		}
	}
	return r.repr(v)
}

// shortRepr shows a value in a message.
func (r *renderer) shortRepr(v any) string { return fmt.Sprintf("%.60s", r.repr(v)) }

// writer builds the text of a nested value.
type writer struct {
	*renderer
	strings.Builder
	sortKeys bool
	// indent is nil for compact JSON.
	indent *string
	level  int
}

func (w *writer) write(text string) {
	w.spend(1, len(text))
	w.WriteString(text)
}

func (r *renderer) repr(v any) string {
	w := writer{renderer: r}
	w.python(v)
	return w.String()
}

func (w *writer) python(v any) {
	w.enter()
	defer w.leave()
	switch v := v.(type) {
	case nil, null:
		w.write("None")
	case bool:
		w.write(map[bool]string{true: "True", false: "False"}[v])
	case int:
		w.write(strconv.Itoa(v))
	case *big.Int:
		w.write(v.String())
	case float64:
		w.write(floatText(v))
	case dataFloat:
		w.write(v.text)
	case string, dataText:
		w.write(quote(needText(v)))
	case *list:
		opening, closing := "[", "]"
		switch {
		case !v.isConcrete():
			panic(wrongType("%s cannot be made into text", v))
		case v.isTuple() && len(v.items) == 1:
			opening, closing = "(", ",)"
		case v.isTuple():
			opening, closing = "(", ")"
		}
		w.writeEntries(opening, ", ", closing, len(v.items), func(i int) { w.python(v.items[i]) })
	case *dict:
		pairs := v.pairs()
		if w.sortKeys {
			pairs = w.sorted(pairs, func(pair any) any { return pair.(*list).items[0] }, false)
		}
		w.writeEntries("{", ", ", "}", len(pairs), func(i int) {
			w.python(pairs[i].(*list).items[0])
			w.write(": ")
			w.python(pairs[i].(*list).items[1])
		})
	case function:
		panic(staticError("a function or a method cannot be printed", "add () to call it"))
	default:
		panic(wrongType("%s cannot be made into text", v))
	}
}

// floatText is Python's repr of a float.
func floatText(f float64) string {
	switch magnitude := math.Abs(f); {
	case !isFinite(f):
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'g', -1, 64), "+"))
	case magnitude >= 1e16 || magnitude < 1e-4 && f != 0:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', -1, 64) + ".0"
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// quote is Python's repr of a text.
func quote(text string) string {
	mark := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		mark = '"'
	}
	out := []byte{byte(mark)}
	for _, c := range text {
		switch control := strings.IndexRune("\n\r\t", c); {
		case c == mark || c == '\\':
			out = append(out, '\\', byte(c))
		case control >= 0:
			out = append(out, '\\', "nrt"[control])
		case unicode.IsPrint(c):
			out = utf8.AppendRune(out, c)
		default:
			out = append(out, escapeRune(c)...)
		}
	}
	return string(append(out, byte(mark)))
}

func escapeRune(c rune) string {
	switch {
	case c <= 0xff:
		return fmt.Sprintf(`\x%02x`, c)
	case c <= 0xffff:
		return fmt.Sprintf(`\u%04x`, c)
	}
	return fmt.Sprintf(`\U%08x`, c)
}

// json writes a value as encoding/json would, with sorted keys, but leaves <, & and > alone: a prompt is no web page.
func (r *renderer) json(v any, indent *string) string {
	w := writer{renderer: r, indent: indent}
	w.jsonValue(v)
	return w.String()
}

func (w *writer) jsonValue(v any) {
	w.enter()
	defer w.leave()
	switch v := v.(type) {
	case nil, null:
		w.write("null")
	case bool:
		w.write(strconv.FormatBool(v))
	case string, dataText, markup:
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(v) // any text can be encoded
		w.write(strings.TrimSuffix(text.String(), "\n"))
	case float64:
		if !isFinite(v) {
			fail("JSON has no number %s", floatText(v))
		}
		w.python(v)
	case *list:
		w.writeEntries("[", ",", "]", len(v.items), func(i int) { w.jsonValue(v.items[i]) })
	case namespace:
		w.jsonValue(v.dict)
	case *dict:
		values := make(map[string]any, len(v.keys))
		for i, key := range v.keys {
			name, ok := asText(key)
			if !ok {
				name = w.json(key, nil)
			}
			values[name] = v.values[i]
		}
		names := slices.Sorted(maps.Keys(values))
		w.writeEntries("{", ",", "}", len(names), func(i int) {
			w.jsonValue(names[i])
			if w.write(":"); w.indent != nil {
				w.write(" ")
			}
			w.jsonValue(values[names[i]])
		})
	default:
		w.python(v)
	}
}

// writeEntries writes n entries between brackets, each on its own line if the writer indents.
func (w *writer) writeEntries(opening, separator, closing string, n int, entry func(int)) {
	lineBreak := func() {
		if w.indent != nil && n > 0 {
			w.write("\n" + w.repeat(*w.indent, w.level))
		}
	}
	w.write(opening)
	w.level++
	for i := range n {
		if i > 0 {
			w.write(separator)
		}
		lineBreak()
		entry(i)
	}
	w.level--
	lineBreak()
	w.write(closing)
}
