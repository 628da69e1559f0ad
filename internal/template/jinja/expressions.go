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
	at := checkpoint{e.line, r.placeholderReads}
	value := r.compute(e, at)
	r.restore(at)
	r.leave()
	return value
}

// checkpoint holds an expression's line, and the count of placeholder reads before its operands were evaluated.
type checkpoint struct{ line, placeholderReads int }

// restore is called after an expression's operands are evaluated, so that an error gets the expression's line.
func (r *renderer) restore(at checkpoint) {
	r.line, r.usesPlaceholder = at.line, r.placeholderReads > at.placeholderReads
}

func (r *renderer) compute(e *expr, at checkpoint) any {
	switch n := e.node.(type) {
	case literal:
		return n.value
	case variable:
		r.restore(at)
		return r.variable(n.name)
	case listExpr:
		return &list{items: r.evalAll(n.items), kind: n.kind}
	case dictExpr:
		d := newDict()
		for i := range n.keys {
			key, value := r.eval(n.keys[i]), r.eval(n.values[i])
			r.restore(at)
			r.put(d, key, value)
		}
		return d
	case attrExpr:
		of := r.eval(n.of)
		r.restore(at)
		return r.attribute(of, n.name)
	case itemExpr:
		of, key := r.eval(n.of), r.eval(n.key)
		r.restore(at)
		return r.item(of, key)
	case sliceExpr:
		of := r.eval(n.of)
		var bounds [3]any
		for i, bound := range n.bounds {
			if bound != nil {
				bounds[i] = r.eval(bound)
			}
		}
		r.restore(at)
		return r.slice(of, bounds)
	case unaryExpr:
		return r.unary(n.op, r.eval(n.of))
	case binaryExpr:
		return r.computeBinary(n, at)
	case compareExpr:
		left := r.eval(n.first)
		for i, op := range n.ops {
			right := r.eval(n.operands[i])
			if r.restore(at); !r.compare(op, left, right) {
				return false
			}
			left = right
		}
		return true
	case ifExpr:
		if isTruthy(r.evalLeniently(n.condition)) {
			return r.eval(n.then)
		}
		if n.otherwise == nil {
			return newBlank("the inline if is false and has no else")
		}
		return r.eval(n.otherwise)
	case callExpr:
		return r.computeCall(n, at)
	case filterExpr:
		in := r.eval(n.of)
		if n.filter.name == "join" {
			in = wrapSingleText(n.of, in)
		}
		args := r.arguments(n.args)
		r.restore(at)
		return r.apply(n.filter, in, args)
	case captureExpr:
		return r.capture(func() { r.run(n.body) })
	}
	return r.macro(e.node.(*macroExpr))
}

func (r *renderer) computeBinary(n binaryExpr, at checkpoint) any {
	if n.op == "or" {
		if left := r.evalLeniently(n.left); isTruthy(left) {
			return left
		}
		return r.eval(n.right)
	}
	left := r.eval(n.left)
	if n.op == "and" {
		if !isTruthy(left) {
			return left
		}
		return r.eval(n.right)
	}
	right := r.eval(n.right)
	r.restore(at)
	if n.constantBase && isNumber(left) && r.repr(left)[0] == '-' {
		// Jinja writes the constant into Python code without its brackets, where ** binds before the sign.
		return r.unary("-", r.binary("**", r.unary("-", left), right))
	}
	return r.binary(n.op, left, right)
}

func (r *renderer) computeCall(n callExpr, at checkpoint) any {
	var callee any
	if attr, ok := n.callee.node.(attrExpr); ok {
		of := r.eval(attr.of)
		r.restore(at)
		if callee, ok = r.method(of, attr.name); !ok {
			if callee = r.attribute(of, attr.name); isUndefined(callee) {
				panic(wrongType("%s has no method "+quote(attr.name), of))
			}
		}
	} else {
		callee = r.eval(n.callee)
	}
	args := r.arguments(n.args)
	r.restore(at)
	if l, ok := callee.(*loop); ok && l.recurse != nil {
		callee = l.recurse
	}
	f, ok := callee.(function)
	if u, missing := callee.(*undefined); missing && u.err.Missing != "" {
		const fix = "Python's functions are not available; use a filter such as | length, loop.index in a loop, or a macro"
		panic(staticError("there is no function "+quote(u.err.Missing), fix))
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
			if r.placeholderReads > 0 { // it may have been computed from a placeholder
				r.placeholderReads++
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
	if f.isPlaceholder {
		r.placeholderReads++
	}
	if f.value == nil || f.value == (null{}) {
		return &undefined{err: Error{Line: r.line, Cause: fmt.Sprintf("%q has no value", name), Missing: name}, null: f.value != nil}
	}
	return f.value
}

// load looks a name up in the case, and then among the globals. If neither has it, the field's value is nil.
func (r *renderer) load(name string) field {
	value, ok := r.lookup(name)
	if placeholder, isPlaceholder := value.(Placeholder); isPlaceholder {
		return field{fromData(placeholder.Value), true}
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
