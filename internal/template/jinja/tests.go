package jinja

import "slices"

// tests defines the names that can follow "is". A test of a value's type accepts a missing value, even outside a condition.
func tests() builtinFuncs {
	predicate := func(holds func(v any) bool) func(call) any { return func(c call) any { return holds(c.in) } }
	comparing := func(op string) func(call) any { return func(c call) any { return c.compare(op, c.in, c.args[0]) } }
	remainder := func(c call, divisor any, want int) bool { return c.equal(c.binary("%", c.in, divisor), want) }
	return builtinFuncs{
		"defined()":   predicate(func(v any) bool { return !isAbsent(v) }),
		"undefined()": predicate(isAbsent),
		"none()":      func(c call) any { return c.countsAsNone(c.in) },
		"boolean()":   predicate(is[bool]),
		"true()":      predicate(func(v any) bool { return v == any(true) }),
		"false()":     predicate(func(v any) bool { return v == any(false) }),
		"integer()":   predicate(func(v any) bool { return isInteger(v) && !is[bool](v) }),
		"float()":     predicate(isFloat),
		"number()":    predicate(isNumber),
		"string()":    predicate(isText),
		"escaped()":   predicate(is[markup]),
		"mapping()":   predicate(is[*dict]),
		"callable()":  predicate(func(v any) bool { return is[function](v) || is[*loop](v) || isUndefined(v) }),
		"iterable()":  predicate(func(v any) bool { return isSequence(v) || is[*list](v) || is[*loop](v) }),
		"sequence()":  predicate(isSequence),

		"odd()":            func(c call) any { return remainder(c, 2, 1) },
		"even()":           func(c call) any { return remainder(c, 2, 0) },
		"divisibleby(num)": func(c call) any { return remainder(c, c.args[0], 0) },
		"lower()":          func(c call) any { return allOfCase(c.str(c.in), isLower) },
		"upper()":          func(c call) any { return allOfCase(c.str(c.in), isUpper) },
		"filter()":         func(c call) any { return builtins().filters[c.inputName()] != nil || c.inputName() == "random" },
		"test()":           func(c call) any { return builtins().tests[c.inputName()] != nil },
		"sameas(other)":    sameAs,

		"in(seq)":                 comparing("in"),
		"eq == equalto(other)":    comparing("=="),
		"ne !=(other)":            comparing("!="),
		"lt < lessthan(other)":    comparing("<"),
		"le <=(other)":            comparing("<="),
		"gt > greaterthan(other)": comparing(">"),
		"ge >=(other)":            comparing(">="),
	}
}

func (c call) inputName() string {
	name, _ := c.hash(c.in).(string)
	return name
}

func isSequence(v any) bool {
	if l, ok := v.(*list); ok {
		return l.kind < viewKind
	}
	if u, ok := v.(*undefined); ok {
		return !u.null
	}
	return isText(v) || is[*dict](v)
}

// sameAs is Python's "is". It fails for equal texts or large numbers, where Python's answer depends on memory addresses.
func sameAs(c call) any {
	a, b := c.in, c.args[0]
	both := []any{a, b}
	switch small, _ := a.(int); {
	case slices.ContainsFunc(both, isNone):
		return c.equal(a, b)
	case slices.ContainsFunc(both, isUndefined) || kindOf(a) != kindOf(b) || !c.equal(a, b):
		return false
	case is[bool](a) || is[int](a) && small >= -5 && small <= 256:
		return true
	case is[*dict](a) || is[*list](a) && !a.(*list).isTuple():
		return a == b
	}
	panic(staticError("sameas gives no reliable result for "+kindOf(a), "use =="))
}
