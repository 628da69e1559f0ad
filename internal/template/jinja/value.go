package jinja

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A value is nil (Python's None), a bool, an int, a *big.Int too large for an int, a float64, a string,
// a *loop, or one of the types below.
type (
	// null is a JSON null in the case. It acts like None, but also counts as absent.
	null struct{}
	// dataFloat is a decimal number from the case. It prints as it was written: 19.90 rather than 19.9.
	dataFloat struct {
		text  string
		value float64
	}
	// dataText is an unchanged string from the case. It acts like any string, but for and join treat it as a list of one.
	dataText string
	// markup is text that is safe in HTML, which escape leaves alone.
	markup    string
	namespace struct{ *dict }
	cycler    struct {
		items []any
		next  int
	}
	function func(args arguments) any
)

// undefined is a value that is not there.
type undefined struct {
	// err is raised when the value is used.
	err Error
	// blank is set when the template itself left the value out, as x if false does. It prints as nothing.
	blank bool
	// null is set for a field that holds null.
	null bool
}

func newBlank(cause string) *undefined { return &undefined{err: Error{Cause: cause}, blank: true} }

func (u *undefined) error() *Error { return new(u.err) }

type listKind int

const (
	plainKind listKind = iota
	tupleKind
	groupKind // a tuple from groupby
	rangeKind
	viewKind      // keys(), values() or items()
	generatorKind // a lazy sequence in Jinja, which can be read only once
)

type list struct {
	items []any
	kind  listKind
	// data is set for a list from the case, or a slice of one. It prints as JSON.
	data bool
	// read is set once a generator has been read.
	read    bool
	changes int
	// origin is what a view or a generator was made from.
	origin *origin
}

func newList(items []any) *list       { return &list{items: items} }
func tuple(items ...any) *list        { return &list{items: items, kind: tupleKind} }
func generator(items []any) *list     { return &list{items: items, kind: generatorKind} }
func (l *list) isTuple() bool         { return l.kind == tupleKind || l.kind == groupKind }
func (l *list) isConcrete() bool      { return l.kind == plainKind || l.isTuple() }
func (l *list) sameKind(o *list) bool { return l.kind == o.kind || l.isTuple() && o.isTuple() }

func toAnySlice[T any](items []T) []any {
	all := make([]any, len(items))
	for i, item := range items {
		all[i] = item
	}
	return all
}

// fromData copies a value from the case into the interpreter's types.
func fromData(value any) any {
	switch v := value.(type) {
	case nil:
		return null{}
	case string:
		return dataText(v)
	case bool, int, float64:
		return v
	case json.Number:
		if integer, err := strconv.Atoi(string(v)); err == nil && v != "-0" {
			return integer
		}
		if len(v) <= maxDigits && v != "-0" && !strings.ContainsAny(string(v), ".eE") {
			if integer, ok := new(big.Int).SetString(string(v), 10); ok {
				return integer
			}
		}
		float, _ := v.Float64()
		return dataFloat{string(v), float}
	case []string:
		return fromData(toAnySlice(v))
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = fromData(item)
		}
		return &list{items: items, data: true}
	case map[string]any:
		d := &dict{data: true, index: make(map[any]int, len(v))}
		for i, key := range slices.Sorted(maps.Keys(v)) {
			d.keys, d.values, d.index[key] = append(d.keys, key), append(d.values, fromData(v[key])), i
		}
		return d
	}
	text, err := json.Marshal(value)
	if err != nil {
		fail("%v", err)
	}
	return fromJSON(string(text))
}

func fromJSON(text string) any {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		fail("%.60q is not JSON", text)
	}
	return fromData(value)
}

// is reports whether v has the Go type T.
func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

func isNone(v any) bool { return v == nil || v == (null{}) }

func isUndefined(v any) bool { return is[*undefined](v) }

func isAbsent(v any) bool { return isUndefined(v) || v == (null{}) }

func isText(v any) bool { return is[string](v) || is[dataText](v) || is[markup](v) }

func asText(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case dataText:
		return string(v), true
	case markup:
		return string(v), true
	}
	return "", false
}

// kindOf names a value's type in a message.
func kindOf(v any) string {
	switch v := v.(type) {
	case nil:
		return "none"
	case null:
		return "null"
	case bool:
		return "a boolean"
	case int, *big.Int:
		return "a whole number"
	case float64, dataFloat:
		return "a decimal number"
	case string, dataText:
		return "a text"
	case markup:
		return "a text that is escaped or marked safe"
	case *list:
		return [...]string{"a list", "a tuple", "a tuple", "a range", "a view of a map", "a generator"}[v.kind]
	case *dict:
		return "a map"
	case namespace:
		return "a namespace"
	case *loop:
		return "a loop"
	case *cycler:
		return "a cycler"
	case function:
		return "a function"
	}
	return "a missing value"
}

// wrongType returns the error of an operation that does not accept these values. Each %s in format becomes a value's type.
func wrongType(format string, values ...any) *Error {
	kinds := make([]any, len(values))
	for i, v := range values {
		if u, ok := v.(*undefined); ok {
			return u.error()
		}
		kinds[i] = kindOf(v)
	}
	err := &Error{Cause: fmt.Sprintf(format, kinds...), failsForAnyValue: !slices.ContainsFunc(values, isNone)}
	if err.failsForAnyValue {
		err.Fix = "correct the case or the template; | int, | float, | string and | list convert a value"
	}
	return err
}

func needText(v any) string {
	text, ok := asText(v)
	if !ok {
		panic(wrongType("expected a text, not %s", v))
	}
	return text
}

func needDict(v any) *dict {
	d, ok := v.(*dict)
	if !ok {
		panic(wrongType("expected a map, not %s", v))
	}
	return d
}

// needDefined returns v. It fails if v is missing, except in a condition.
func (r *renderer) needDefined(v any) any {
	if u, ok := v.(*undefined); ok && !u.blank && !r.lenient {
		panic(u.error())
	}
	return v
}

func isTruthy(v any) bool {
	switch v := asNumber(v).(type) {
	case nil, null, *undefined:
		return false
	case int:
		return v != 0
	case float64:
		return v != 0
	case string, dataText, markup, *dict:
		return size(v) > 0
	case *list:
		if v.kind == generatorKind && len(v.items) == 0 {
			panic(&Error{
				Cause: "in Jinja, the result of a filter such as select or map is true even when it is empty", Fix: "add | list to it",
			})
		}
		return len(v.items) > 0
	}
	return true
}

// items returns what a loop over the value would give. The caller must not change the result.
func (r *renderer) items(v any) []any {
	switch v := r.needDefined(v).(type) {
	case *undefined, null:
		return nil
	case string, dataText, markup:
		r.spend(size(v), itemCost)
		return toAnySlice(strings.Split(needText(v), ""))
	case *list:
		if v.read && len(v.items) > 0 {
			panic(&Error{Cause: "in Jinja, the result of a filter such as select or map can be read only once", Fix: "add | list to it"})
		}
		v.read = v.kind == generatorKind
		return v.items
	case *dict:
		r.spend(1, size(v))
		keys := slices.Clone(v.keys)
		if v.data {
			slices.SortStableFunc(keys, func(a, b any) int {
				first, _ := a.(string)
				second, _ := b.(string)
				return cmp.Compare(strings.ToLower(first), strings.ToLower(second))
			})
		}
		return keys
	}
	panic(wrongType("cannot loop over %s", v))
}

func (r *renderer) length(v any) int {
	switch v := r.needDefined(v).(type) {
	case *undefined, null:
		return 0
	case string, dataText, markup:
		r.spend(1, size(v)/itemCost)
		return utf8.RuneCountInString(needText(v))
	case *list:
		return len(v.items)
	case *dict:
		return len(v.keys)
	case *loop:
		return v.length()
	}
	panic(wrongType("%s has no length", v))
}
