package jinja

import (
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// The methods in this file go from the lowest operator precedence to the highest.

func (p *parser) node(node any) *expr { return &expr{p.line, node} }

// tuple reads one item, or several that commas make a tuple.
func (p *parser) tuple(item func() *expr) *expr {
	first := item()
	if !p.peek().is(",") {
		return first
	}
	items := []*expr{first}
	for p.accept(",") && p.peek().kind != closeToken && !p.peek().is(")") {
		items = append(items, item())
	}
	return p.node(listExpr{tupleKind, items})
}

// separated reads items with commas between them, and then the closing bracket.
func (p *parser) separated(closing string, item func()) {
	for !p.accept(closing) {
		if item(); !p.accept(",") {
			p.expect(closing)
			return
		}
	}
}

func (p *parser) expression() *expr {
	defer p.nest()()
	e := p.or()
	for p.accept("if") {
		choice := ifExpr{then: e, condition: p.condition(p.or)}
		if p.accept("else") {
			choice.otherwise = p.expression()
		}
		e = p.node(choice)
	}
	return e
}

func (p *parser) binary(operand func() *expr, ops ...string) *expr {
	start := len(p.uses)
	e := operand()
	for p.peek().is(ops...) {
		op, middle := p.next(), len(p.uses)
		if op.text == "or" {
			p.markOptionalSince(start)
		}
		right := operand()
		e = &expr{op.line, binaryExpr{op.text, e, right, op.text == "**" && start == middle && len(p.uses) > middle}}
	}
	return e
}

func (p *parser) or() *expr  { return p.binary(p.and, "or") }
func (p *parser) and() *expr { return p.binary(p.not, "and") }

func (p *parser) not() *expr {
	if p.accept("not") {
		defer p.nest()()
		return p.node(unaryExpr{"not", p.not()})
	}
	return p.comparison()
}

func (p *parser) comparison() *expr {
	chain := compareExpr{first: p.sum()}
	for {
		switch {
		case p.peek().is("==", "!=", "<", "<=", ">", ">=", "in"):
			chain.ops = append(chain.ops, p.next().text)
		case p.accept("not"):
			p.expect("in")
			chain.ops = append(chain.ops, "not in")
		case chain.ops == nil:
			return chain.first
		default:
			return p.node(chain)
		}
		chain.operands = append(chain.operands, p.sum())
	}
}

func (p *parser) sum() *expr     { return p.binary(p.concat, "+", "-") }
func (p *parser) concat() *expr  { return p.binary(p.product, "~") }
func (p *parser) product() *expr { return p.binary(p.power, "*", "/", "//", "%") }

// power groups from the left, as Jinja does and Python does not.
func (p *parser) power() *expr { return p.binary(p.filtered, "**") }

func (p *parser) filtered() *expr {
	start := len(p.uses)
	e := p.signed()
	for first := true; ; first = false {
		switch {
		case p.accept("|"):
			if first && p.peek().is("default", "d") {
				p.markOptionalSince(start)
			}
			e = p.filter(e)
		case p.accept("is"):
			e = p.test(e)
		case p.accept("("):
			e = p.node(callExpr{e, p.arguments()})
		default:
			return e
		}
	}
}

func (p *parser) signed() *expr {
	if p.peek().is("-", "+") {
		defer p.nest()()
		op := p.next()
		return &expr{op.line, unaryExpr{op.text, p.signed()}}
	}
	return p.postfix(p.primary())
}

func (p *parser) filter(of *expr) *expr {
	f := filterExpr{of: of, filter: builtins().filter(p.name())}
	if p.accept("(") {
		f.args = p.arguments()
	}
	return p.checkArguments(f)
}

func (p *parser) test(of *expr) *expr {
	negated := p.accept("not")
	f := filterExpr{of: of, filter: builtins().test(p.name())}
	t := p.peek()
	bare := t.kind == nameToken && !t.is("else", "or", "and", "is") || t.kind == stringToken || t.kind == numberToken || t.is("[", "{")
	if p.accept("(") {
		f.args = p.arguments()
	} else if bare {
		f.args.positional = []*expr{p.postfix(p.primary())}
	}
	if negated {
		return p.node(unaryExpr{"not", p.checkArguments(f)})
	}
	return p.checkArguments(f)
}

// checkArguments checks a filter's arguments while parsing, so that the error shows even if no case reaches the filter.
func (p *parser) checkArguments(f filterExpr) *expr {
	if f.args.spread == nil && f.args.spreadNamed == nil {
		f.filter.bind(arguments{make([]any, len(f.args.positional)), f.args.names, make([]any, len(f.args.names))})
	}
	return p.node(f)
}

// arguments reads what follows a call's opening bracket.
func (p *parser) arguments() (args argumentExprs) {
	p.separated(")", func() {
		switch {
		case args.spreadNamed != nil:
			panic(p.expected(`")"`))
		case p.accept("**"):
			args.spreadNamed = p.expression()
		case args.spread == nil && p.accept("*"):
			args.spread = p.expression()
		case p.peek().kind == nameToken && p.tokens[1].is("="):
			name := p.name()
			if p.next(); slices.Contains(args.names, name) {
				panic(syntaxError(p.line, "the argument %q is given twice", name))
			}
			args.names, args.named, p.keys[name] = append(args.names, name), append(args.named, p.expression()), true
		case args.names != nil || args.spread != nil:
			panic(p.expected("a named argument"))
		default:
			args.positional = append(args.positional, p.expression())
		}
	})
	return args
}

func (p *parser) postfix(e *expr) *expr {
	for {
		switch {
		case p.accept("."):
			if p.peek().kind == numberToken {
				e = p.node(itemExpr{e, p.primary()})
				continue
			}
			name := p.expectKind(nameToken, "a name")
			if e = p.node(attrExpr{e, name.text}); p.peek().is("(") {
				p.methods = append(p.methods, name)
			}
		case p.accept("["):
			e = p.subscript(e)
		case p.accept("("):
			e = p.node(callExpr{e, p.arguments()})
		default:
			return e
		}
	}
}

func (p *parser) subscript(of *expr) *expr {
	defer p.nest()()
	var bounds [3]*expr
	colons := 0
	for {
		if !p.peek().is(":", "]") {
			bounds[colons] = p.expression()
		}
		if colons == 2 || !p.accept(":") {
			break
		}
		colons++
	}
	if colons > 0 {
		p.expect("]")
		return p.node(sliceExpr{of, bounds})
	}
	if bounds[0] == nil {
		panic(p.expected("a key or an index"))
	}
	keys := bounds[:1:1]
	for p.accept(",") {
		keys = append(keys, p.expression())
	}
	if p.expect("]"); len(keys) > 1 {
		return p.node(itemExpr{of, p.node(listExpr{tupleKind, keys})})
	}
	return p.node(itemExpr{of, keys[0]})
}

func isConstant(name string) bool {
	return slices.Contains([]string{"true", "True", "false", "False", "none", "None"}, name)
}

func (p *parser) primary() *expr {
	switch t := p.peek(); {
	case t.is("none", "None"):
		p.next()
		return p.node(literal{nil})
	case t.kind == nameToken && isConstant(t.text):
		return p.node(literal{strings.EqualFold(p.name(), "true")})
	case t.kind == nameToken:
		p.recordUse(p.name())
		return p.node(variable{t.text})
	case t.kind == stringToken:
		var text strings.Builder
		for p.peek().kind == stringToken {
			text.WriteString(p.next().text)
		}
		return p.node(literal{text.String()})
	case t.kind == numberToken:
		if len(p.next().text) > maxDigits {
			fail("a number may have at most %d digits", maxDigits)
		}
		if integer, ok := new(big.Int).SetString(t.text, 0); ok {
			return p.node(literal{fromBig(integer)})
		}
		float, _ := strconv.ParseFloat(strings.ReplaceAll(t.text, "_", ""), 64)
		return p.node(literal{float})
	case p.accept("("):
		if p.accept(")") {
			return p.node(listExpr{kind: tupleKind})
		}
		e := p.tuple(p.expression)
		p.expect(")")
		return e
	case p.accept("["):
		var l listExpr
		p.separated("]", func() { l.items = append(l.items, p.expression()) })
		return p.node(l)
	case p.accept("{"):
		var d dictExpr
		p.separated("}", func() {
			p.keys[p.peek().text] = true
			d.keys = append(d.keys, p.expression())
			p.expect(":")
			d.values = append(d.values, p.expression())
		})
		return p.node(d)
	}
	panic(p.expected("a value"))
}
