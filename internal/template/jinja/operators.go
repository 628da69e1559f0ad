package jinja

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"
)

func (r *renderer) unary(op string, v any) any {
	switch {
	case op == "not":
		return !isTruthy(v)
	case !isNumber(v):
		panic(wrongType("%s cannot take the sign "+op, v))
	case op == "+":
		if is[dataFloat](v) {
			return v
		}
		return asNumber(v)
	}
	if f, ok := asNumber(v).(float64); ok {
		return -f
	}
	return r.arithmetic("-", 0, asNumber(v))
}

func (r *renderer) binary(op string, a, b any) any {
	if op == "~" {
		return r.concat(r.str(a), r.str(b))
	}
	if isNumber(a) && isNumber(b) {
		return r.arithmetic(op, asNumber(a), asNumber(b))
	}
	if is[int](asNumber(a)) && op == "*" {
		a, b = b, a
	}
	text, isText := asText(a)
	other, otherIsText := asText(b)
	l, isList := a.(*list)
	m, otherIsList := b.(*list)
	times, isInt := asNumber(b).(int)
	switch {
	case op == "+" && isText && otherIsText:
		if !is[markup](a) && !is[markup](b) {
			return r.concat(text, other)
		}
		return markup(r.concat(string(r.escape(a)), string(r.escape(b))))
	case op == "+" && (isText && isNumber(b) || isNumber(a) && otherIsText):
		err := wrongType("cannot compute %s + %s", a, b)
		err.Fix = "write ~ in place of + to join them, or | int or | float to make the text a number"
		panic(err)
	case op == "+" && isList && otherIsList && (l.isConcrete() && l.sameKind(m) || !l.isTuple() && !m.isTuple()):
		r.spend(1, size(l)+size(m))
		return l.withItems(slices.Concat(l.items, m.items))
	case op == "*" && isText && isInt:
		return keepMarkup(a, r.repeat(text, times))
	case op == "*" && isList && isInt && l.isConcrete():
		r.spend(times, size(l))
		return l.withItems(slices.Repeat(l.items, max(times, 0)))
	case op == "%" && isText && !is[markup](a):
		return r.formatPercent(text, b)
	}
	panic(wrongType("cannot compute %s "+strings.ReplaceAll(op, "%", "%%")+" %s", a, b))
}

// withItems returns items as a tuple if l is one, and otherwise as a list.
func (l *list) withItems(items []any) *list {
	if l.isTuple() {
		return tuple(items...)
	}
	return newList(items)
}

func (r *renderer) concat(a, b string) string {
	r.spend(1, len(a)+len(b))
	return a + b
}

func (r *renderer) repeat(text string, times int) string {
	r.spend(times, len(text))
	return strings.Repeat(text, max(times, 0))
}

func (r *renderer) compare(op string, a, b any) bool {
	r.needDefined(a)
	r.needDefined(b)
	switch op {
	case "==":
		return r.equal(a, b)
	case "!=":
		return !r.equal(a, b)
	case "in":
		return r.contains(b, a)
	case "not in":
		return !r.contains(b, a)
	}
	order, ordered := r.order(a, b)
	return ordered && (order < 0 && op[0] == '<' || order > 0 && op[0] == '>' || order == 0 && len(op) == 2)
}

// countsAsNone reports whether v equals none. Null counts as absent, so in a condition a missing field equals none too.
func (r *renderer) countsAsNone(v any) bool {
	if u, ok := v.(*undefined); ok {
		return u.null || r.lenient && !u.blank
	}
	return isNone(v)
}

func (r *renderer) equal(a, b any) bool {
	r.enter()
	defer r.leave()
	if isNumber(a) && isNumber(b) {
		order, ordered := r.order(a, b)
		return ordered && order == 0
	}
	if isNone(a) || isNone(b) {
		return r.countsAsNone(a) && r.countsAsNone(b)
	}
	if isUndefined(r.needDefined(a)) || isUndefined(r.needDefined(b)) {
		return isUndefined(a) && isUndefined(b)
	}
	switch a := a.(type) {
	case string, dataText, markup:
		text, ok := asText(b)
		r.spend(1, min(size(a), len(text))/itemCost)
		return ok && text == needText(a)
	case *list:
		other, ok := b.(*list)
		if ok && (a.kind >= viewKind || other.kind >= viewKind) {
			panic(wrongType("cannot compare %s with %s", a, other))
		}
		return ok && a.sameKind(other) && slices.EqualFunc(a.items, other.items, r.equal)
	case *dict:
		other, ok := b.(*dict)
		if !ok || len(other.keys) != len(a.keys) {
			return false
		}
		for i, key := range a.keys {
			if value, ok := r.get(other, key); !ok || !r.equal(a.values[i], value) {
				return false
			}
		}
		return true
	case function:
		panic(staticError("a function or a method cannot be compared", "add () to call it"))
	}
	return a == b
}

// order compares two values. They are not ordered when one is NaN.
func (r *renderer) order(a, b any) (order int, ordered bool) {
	r.enter()
	defer r.leave()
	if isNumber(a) && isNumber(b) {
		return orderNumbers(asNumber(a), asNumber(b))
	}
	if first, ok := asText(a); ok {
		if second, ok := asText(b); ok {
			r.spend(1, min(len(first), len(second))/itemCost)
			return strings.Compare(first, second), true
		}
	}
	first, _ := a.(*list)
	second, _ := b.(*list)
	if first == nil || second == nil || !first.isConcrete() || !first.sameKind(second) {
		panic(wrongType("cannot compare %s with %s", a, b))
	}
	for i := range min(len(first.items), len(second.items)) {
		if !r.equal(first.items[i], second.items[i]) {
			return r.order(first.items[i], second.items[i])
		}
	}
	return cmp.Compare(len(first.items), len(second.items)), true
}

func orderNumbers(a, b any) (order int, ordered bool) {
	if x, ok := a.(int); ok {
		if y, ok := b.(int); ok {
			return cmp.Compare(x, y), true
		}
	}
	exact := func(v any) *big.Float {
		f, ok := v.(float64)
		if !ok {
			return new(big.Float).SetInt(toBig(v))
		}
		if math.IsNaN(f) {
			return nil
		}
		return big.NewFloat(f)
	}
	x, y := exact(a), exact(b)
	if x == nil || y == nil {
		return 0, false
	}
	return x.Cmp(y), true
}

func (r *renderer) contains(container, part any) bool {
	switch v := container.(type) {
	case string, dataText, markup:
		r.spend(1, size(v)/itemCost)
		return strings.Contains(needText(v), needText(part))
	case *dict:
		_, ok := r.get(v, part)
		return ok
	}
	return slices.ContainsFunc(r.items(container), func(item any) bool { return r.equal(item, part) })
}

// sorted is Python's sorted: stable, even in reverse.
func (r *renderer) sorted(items []any, key func(any) any, reverse bool) []any {
	keyed := make([][2]any, len(items))
	for i, item := range items {
		keyed[i] = [2]any{key(item), item}
	}
	slices.SortStableFunc(keyed, func(a, b [2]any) int {
		order, ordered := r.order(a[0], b[0])
		if !ordered {
			fail("nan cannot be sorted")
		}
		if reverse {
			return -order
		}
		return order
	})
	result := make([]any, len(items))
	for i, pair := range keyed {
		result[i] = pair[1]
	}
	return result
}
