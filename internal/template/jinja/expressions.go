package jinja

import (
	"fmt"
	"slices"
)

func (r *renderer) evalLeniently(e *expr) any {
	was := r.lenient
	r.lenient = true
	value := r.eval(e)
	r.lenient = was
	return value
}

func (r *renderer) evalAll(all []*expr) []any {
	values := make([]any, len(all))
	for i, e := range all {
		values[i] = r.eval(e)
	}
	return values
}

func (r *renderer) eval(e *expr) any {
	r.enter()
	at := place{e.line, r.guesses}
	value := r.compute(e, at)
	r.resume(at)
	r.leave()
	return value
}

// place is an expression's line, and the count of guesses before its operands were computed.
type place struct{ line, guesses int }

// resume returns to an expression from its operands, so that a fault gets its line.
func (r *renderer) resume(at place) { r.line, r.guessed = at.line, r.guesses > at.guesses }

func (r *renderer) compute(e *expr, at place) any {
	switch n := e.node.(type) {
	case literal:
		return n.value
	case variable:
		r.resume(at)
		return r.variable(n.name)
	case listExpr:
		return &list{items: r.evalAll(n.items), kind: n.kind}
	case dictExpr:
		d := newDict()
		for i := range n.keys {
			key, value := r.eval(n.keys[i]), r.eval(n.values[i])
			r.resume(at)
			r.put(d, key, value)
		}
		return d
	case attrExpr:
		of := r.eval(n.of)
		r.resume(at)
		return r.attribute(of, n.name)
	case itemExpr:
		of, key := r.eval(n.of), r.eval(n.key)
		r.resume(at)
		return r.item(of, key)
	case sliceExpr:
		of := r.eval(n.of)
		var bounds [3]any
		for i, bound := range n.bounds {
			if bound != nil {
				bounds[i] = r.eval(bound)
			}
		}
		r.resume(at)
		return r.slice(of, bounds)
	case unaryExpr:
		return r.unary(n.op, r.eval(n.of))
	case binaryExpr:
		return r.computeBinary(n, at)
	case compareExpr:
		left := r.eval(n.first)
		for i, op := range n.ops {
			right := r.eval(n.operands[i])
			if r.resume(at); !r.compare(op, left, right) {
				return false
			}
			left = right
		}
		return true
	case ifExpr:
		if truth(r.evalLeniently(n.condition)) {
			return r.eval(n.then)
		}
		if n.otherwise == nil {
			return blank("the inline if is false and has no else")
		}
		return r.eval(n.otherwise)
	case callExpr:
		return r.computeCall(n, at)
	case filterExpr:
		in := r.eval(n.of)
		if n.filter.name == "join" {
			in = entries(n.of, in)
		}
		args := r.arguments(n.args)
		r.resume(at)
		return r.apply(n.filter, in, args)
	case captureExpr:
		return r.capture(func() { r.run(n.body) })
	}
	return r.macro(e.node.(*macroExpr))
}

func (r *renderer) computeBinary(n binaryExpr, at place) any {
	if n.op == "or" {
		if left := r.evalLeniently(n.left); truth(left) {
			return left
		}
		return r.eval(n.right)
	}
	left := r.eval(n.left)
	if n.op == "and" {
		if !truth(left) {
			return left
		}
		return r.eval(n.right)
	}
	right := r.eval(n.right)
	r.resume(at)
	if n.fixedBase && isNumber(left) && r.repr(left)[0] == '-' {
		// Jinja writes the constant into Python code without its brackets, where ** binds before the sign.
		return r.unary("-", r.binary("**", r.unary("-", left), right))
	}
	return r.binary(n.op, left, right)
}

func (r *renderer) computeCall(n callExpr, at place) any {
	var callee any
	if attr, ok := n.callee.node.(attrExpr); ok {
		of := r.eval(attr.of)
		r.resume(at)
		if callee, ok = r.method(of, attr.name); !ok {
			if callee = r.attribute(of, attr.name); isUndefined(callee) {
				panic(wrongType("%s has no method "+quote(attr.name), of))
			}
		}
	} else {
		callee = r.eval(n.callee)
	}
	args := r.arguments(n.args)
	r.resume(at)
	if l, ok := callee.(*loop); ok && l.recurse != nil {
		callee = l.recurse
	}
	f, ok := callee.(function)
	if u, missing := callee.(*undefined); missing && u.fault.Missing != "" {
		panic(&Error{
			Cause: "there is no function " + quote(u.fault.Missing), certain: true,
			Fix: "Python's functions are not available; use a filter such as | length, loop.index in a loop, or a macro",
		})
	}
	if !ok {
		panic(wrongType("%s cannot be called", callee))
	}
	return f(args)
}

func (r *renderer) arguments(from argumentExprs) arguments {
	args := arguments{r.evalAll(from.positional), from.names, r.evalAll(from.named)}
	if from.spread != nil {
		spread := r.items(r.eval(from.spread))
		r.spend(len(spread), itemCost)
		args.positional = append(args.positional, spread...)
	}
	if from.spreadNamed != nil {
		d := needDict(r.eval(from.spreadNamed))
		r.spend(1, size(d))
		args.names = slices.Clone(args.names)
		for i, key := range d.keys {
			if slices.Contains(from.names, needText(key)) {
				panic(badCall("the argument %q is given twice", key))
			}
			args.names, args.named = append(args.names, needText(key)), append(args.named, d.values[i])
		}
	}
	return args
}

func (r *renderer) variable(name string) any {
	for s := r.scope; s != nil; s = s.outer {
		r.spend(1, len(s.variables))
		if b := s.find(name); b != nil {
			if r.guesses > 0 { // it may have been computed from a stand-in
				r.guesses++
			}
			refuseStale(b.value)
			return b.value
		}
	}
	f, ok := r.fields[name]
	if !ok {
		f = r.load(name)
		r.fields[name] = f
	}
	if f.standIn {
		r.guesses++
	}
	if f.value == nil || f.value == (null{}) {
		return &undefined{fault: Error{Line: r.line, Cause: fmt.Sprintf("%q has no value", name), Missing: name}, null: f.value != nil}
	}
	return f.value
}

// load returns a field with a nil value when nothing has the name.
func (r *renderer) load(name string) field {
	value, ok := r.lookup(name)
	if standIn, guess := value.(StandIn); guess {
		return field{fromData(standIn.Value), true}
	}
	if value == nil {
		if global := builtins().globals[name]; global != nil {
			return field{value: function(func(args arguments) any { return r.apply(global, nil, args) })}
		}
	}
	if !ok {
		return field{}
	}
	return field{value: fromData(value)}
}
