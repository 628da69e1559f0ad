package jinja

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"
)

func (r *renderer) notFound(format string, args ...any) *undefined {
	return &undefined{err: Error{Line: r.line, Cause: fmt.Sprintf(format, args...), fromPlaceholder: r.usesPlaceholder, originKnown: true}}
}

// attribute evaluates of.name. Unless it is called, a map's key wins over a method of that name, so order.items is the data.
func (r *renderer) attribute(of any, name string) any {
	switch v := of.(type) {
	case *undefined:
		if v.blank && !r.lenient {
			return &undefined{err: v.err}
		}
		return v
	case namespace:
		return r.attribute(v.dict, name)
	case *dict:
		if value, ok := r.get(v, name); ok {
			return value
		}
	default:
		if value, ok := r.property(of, name); ok {
			return value
		}
	}
	refuseDunder(name)
	return r.notFound("attribute '%.60s' not found in %s", name, kindOf(of))
}

// property returns an attribute in Python's sense, which excludes a map's keys.
func (r *renderer) property(of any, name string) (any, bool) {
	switch v := of.(type) {
	case *loop:
		if value, ok := v.attribute(name); ok {
			return value, true
		}
	case *cycler:
		if name == "current" {
			return v.items[v.next], true
		}
	case *list:
		if i := slices.Index([]string{"grouper", "list"}, name); i >= 0 && v.kind == groupKind {
			return v.items[i], true
		}
		if v.kind == rangeKind && slices.Contains([]string{"start", "stop", "step"}, name) {
			fail("the attribute %q of a range is not available", name)
		}
	case namespace:
		return r.get(v.dict, name)
	case function:
		fail("the attributes of a macro or a function are not available")
	}
	if isNumber(of) && slices.Contains([]string{"real", "imag", "numerator", "denominator"}, name) {
		fail("the attribute %q of a number is not available", name)
	}
	return r.method(of, name)
}

func refuseDunder(name string) {
	if strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__") {
		fail("Python's own attributes, such as %.60s, are not available", name)
	}
}

// method returns a method, bound to its value.
func (r *renderer) method(of any, name string) (any, bool) {
	m := builtins().methodsOf(of)[name]
	if m == nil {
		return nil, false
	}
	if is[markup](of) {
		panic(staticError("a text that is escaped or marked safe has no methods here", "call the method first"))
	}
	return function(func(args arguments) any { return r.apply(m, of, args) }), true
}

// item evaluates of[key].
func (r *renderer) item(of, key any) any {
	if isUndefined(of) {
		return r.attribute(of, "")
	}
	if name, ok := asText(r.needDefined(key)); ok {
		return r.attribute(of, name)
	}
	i, isInt := asNumber(key).(int)
	switch v := of.(type) {
	case *dict:
		if value, ok := r.get(v, key); ok {
			return value
		}
	case *list:
		if i < 0 {
			i += len(v.items)
		}
		if isInt && i >= 0 && i < len(v.items) {
			return v.items[i]
		}
	case string, dataText, markup:
		text, n := needText(v), r.length(v)
		if i < 0 {
			i += n
		}
		if isInt && i >= 0 && i < n {
			return keepMarkup(of, substring(text, n, i, i+1))
		}
	}
	if isUndefined(key) {
		return key
	}
	return r.notFound("item %s not found in %s", r.shortRepr(key), kindOf(of))
}

// keepMarkup returns text as markup if original is markup.
func keepMarkup(original any, text string) any {
	if is[markup](original) {
		return markup(text)
	}
	return text
}

// substring returns the characters from start up to stop. n is the number of characters in text.
func substring(text string, n, start, stop int) string {
	if n == len(text) {
		return text[start:stop]
	}
	offset := func(from, characters int) int {
		for range characters {
			_, width := utf8.DecodeRuneInString(text[from:])
			from += width
		}
		return from
	}
	from := offset(0, start)
	return text[from:offset(from, stop-start)]
}

// sliceBound converts v to an index into n items, clamped between low and high. It returns absent if v is none.
func sliceBound(v any, n, absent, low, high int) int {
	if isNone(v) {
		return absent
	}
	i := needIndex(v)
	if i < 0 {
		i += n
	}
	return min(max(i, low), high)
}

// needIndex takes any whole number, and brings it within a range where sums cannot overflow.
func needIndex(v any) int {
	if large, ok := v.(*big.Int); ok {
		return large.Sign() * math.MaxInt32
	}
	return min(max(needInt(v), -math.MaxInt32), math.MaxInt32)
}

func (r *renderer) slice(of any, bounds [3]any) any {
	l, isList := of.(*list)
	text, isText := asText(of)
	if !isList && !isText {
		panic(wrongType("%s cannot be sliced", of))
	}
	n, step := r.length(of), 1
	if !isNone(bounds[2]) {
		step = needIndex(bounds[2])
	}
	start, stop := sliceBound(bounds[0], n, 0, 0, n), sliceBound(bounds[1], n, n, 0, n)
	switch {
	case step == 0:
		fail("a slice's step cannot be zero")
	case step < 0:
		start, stop = sliceBound(bounds[0], n, n-1, -1, n-1), sliceBound(bounds[1], n, -1, -1, n-1)
	case step == 1 && isText:
		return keepMarkup(of, substring(text, n, start, max(start, stop)))
	}
	if isText {
		r.spend(n, 4)
		return keepMarkup(of, string(sliceWithStep([]rune(text), start, stop, step)))
	}
	part := &list{items: sliceWithStep(l.items, start, stop, step), kind: l.kind, data: l.data}
	if r.spend(1, size(part)); l.isTuple() {
		part.kind = tupleKind
	}
	return part
}

func sliceWithStep[T any](all []T, start, stop, step int) (chosen []T) {
	for i := start; step > 0 && i < stop || step < 0 && i > stop; i += step {
		chosen = append(chosen, all[i])
	}
	return chosen
}
