package jinja

import (
	"fmt"
	"slices"
	"strings"
)

// scope holds the variables of one run of a block.
type scope struct {
	outer     *scope
	variables []binding
}

type binding struct {
	name  string
	value any
}

func (s *scope) find(name string) *binding {
	for i := range s.variables {
		if s.variables[i].name == name {
			return &s.variables[i]
		}
	}
	return nil
}

func (s *scope) set(name string, value any) {
	if b := s.find(name); b != nil {
		b.value = value
	} else {
		s.variables = append(s.variables, binding{name, value})
	}
}

func (r *renderer) run(b block) { r.runIn(&scope{outer: r.scope}, b) }

func (r *renderer) runIn(s *scope, b block) jump {
	outer := r.scope
	r.scope = s
	if b.frame != nil {
		for _, name := range b.frame.locals {
			if !b.frame.outer.mentions(name) {
				r.spend(1, len(s.variables))
				cause := `"` + name + `" is used before the template sets it`
				s.set(name, &undefined{err: Error{Cause: cause, Fix: "set it first"}})
			}
		}
	}
	next := r.statements(b.statements)
	r.scope = outer
	return next
}

// capture returns what f writes. Missing values inside f are errors, even if the call is part of a condition.
func (r *renderer) capture(f func()) string {
	if r.escaping {
		fail("inside autoescape, macros, recursive loops, filter blocks and set blocks are not available")
	}
	out, lenient := r.out, r.lenient
	r.out, r.lenient = &strings.Builder{}, false
	f()
	text := r.out.String()
	r.out, r.lenient = out, lenient
	return text
}

func (r *renderer) statements(all []statement) (next jump) {
	r.enter()
	for _, s := range all {
		if r.report != nil {
			next = r.executeAndReport(s)
		} else {
			next = r.execute(s)
		}
		if next != noJump || r.exhausted {
			break
		}
	}
	r.leave()
	return next
}

// executeAndReport runs a statement for Check. If it fails, the error is reported and rendering continues.
func (r *renderer) executeAndReport(s statement) (next jump) {
	scope, out, lenient, escaping, depth := r.scope, r.out, r.lenient, r.escaping, r.depth
	err := catch(&r.line, func() { next = r.execute(s) })
	if err == nil {
		return next
	}
	err.fromPlaceholder = err.fromPlaceholder || r.usesPlaceholder && !err.originKnown
	r.report(err)
	r.scope, r.out, r.lenient, r.escaping, r.depth = scope, out, lenient, escaping, depth
	r.placeholderReads++ // the variables may differ from those of a real rendering from here on
	if set, ok := s.node.(setStatement); ok && set.target.attribute == "" {
		for _, name := range set.target.names() {
			r.scope.set(name, &undefined{err: Error{fromPlaceholder: true}})
		}
	}
	return noJump
}

func (r *renderer) write(text string) {
	r.spend(1, len(text)+1)
	r.out.WriteString(text)
}

func (r *renderer) execute(s statement) jump {
	r.line = s.line
	switch n := s.node.(type) {
	case textStatement:
		r.write(n.text)
	case printStatement:
		r.write(r.printText(r.eval(n.value)))
	case doStatement:
		r.eval(n.value)
	case setStatement:
		r.assign(r.scope, n.target, r.eval(n.value))
	case ifStatement:
		if isTruthy(r.evalLeniently(n.condition)) {
			return r.statements(n.then)
		}
		return r.statements(n.otherwise)
	case *forStatement:
		return r.runLoop(n, r.scope, wrapSingleText(n.over, r.eval(n.over)), 0)
	case withStatement:
		inner := &scope{outer: r.scope}
		for _, b := range n.bindings {
			r.assign(inner, b.target, r.eval(b.value))
		}
		return r.runIn(inner, n.body)
	case autoescapeStatement:
		was := r.escaping
		r.escaping = isTruthy(r.eval(n.enabled))
		r.run(n.body)
		r.escaping = was
	case jump:
		return n
	}
	return noJump
}

func (r *renderer) assign(s *scope, t target, value any) {
	switch {
	case t.parts != nil:
		for i, part := range r.unpack(value, len(t.parts)) {
			r.assign(s, t.parts[i], part)
		}
	case t.attribute == "":
		s.set(t.name, value)
	default:
		switch owner := r.variable(t.name).(type) {
		case namespace:
			r.put(owner.dict, t.attribute, value)
		case *dict:
			r.put(owner, t.attribute, value)
		default:
			panic(wrongType("only a namespace or a map has attributes to set, not %s", owner))
		}
	}
}

func (r *renderer) unpack(value any, n int) []any {
	items := r.items(value)
	if len(items) != n {
		fail("expected %d values to unpack, not %d", n, len(items))
	}
	return items
}

// macro returns a function that sees the variables of the place where it is defined.
func (r *renderer) macro(m *macroExpr) function {
	parent := r.scope
	return func(args arguments) any {
		r.countIterations(maxIterations / maxCalls)
		caller, inner := r.scope, &scope{outer: parent}
		r.scope = inner
		r.bindMacro(m, args)
		text := r.capture(func() { r.runIn(inner, m.body) })
		r.scope = caller
		return text
	}
}

func (r *renderer) bindMacro(m *macroExpr, args arguments) {
	given, named := min(len(args.positional), len(m.params)), r.update(newDict(), arguments{names: args.names, named: args.named})
	take := func(name string) bool {
		value, ok := r.get(named, name)
		if ok {
			r.remove(named, name)
		} else {
			value = newBlank(fmt.Sprintf("%s was called without %q", m.name, name))
		}
		r.scope.set(name, value)
		return ok
	}
	var left []int
	for i, name := range m.params {
		if i < given {
			r.scope.set(name, args.positional[i])
		} else if !take(name) && m.defaults[i] != nil {
			left = append(left, i)
		}
	}
	for _, i := range left {
		r.scope.set(m.params[i], r.eval(m.defaults[i]))
	}
	if m.caller {
		take("caller")
	}
	if m.kwargs {
		r.scope.set("kwargs", named)
	} else if len(named.keys) > 0 {
		panic(badCall("%s got an unexpected argument %q", m.name, named.keys[0]))
	}
	if m.varargs {
		r.scope.set("varargs", tuple(slices.Clone(args.positional[given:])...))
	} else if given < len(args.positional) {
		panic(badCall("%s takes at most %d arguments", m.name, len(m.params)))
	}
}
