package jinja

import (
	"fmt"
	"slices"
	"strings"
)

// parser reads statements here, and expressions in parser_expr.go.
type parser struct {
	tokens []token
	// line is that of the last token read.
	line    int
	nesting int
	inLoop  bool
	frame   *frame
	// uses records every place where a name is read, in order.
	uses     []Name
	assigned map[string]bool
	// methods holds the names called as x.name(), and keys the names under which the template may store a macro.
	methods []token
	keys    map[string]bool
}

func (p *parser) template(text string) block {
	p.tokens, p.assigned, p.keys = lex(text), map[string]bool{}, map[string]bool{}
	body, _ := p.block(token{}, nil)
	for _, name := range p.methods {
		if known := builtins().methodNames; !p.keys[name.text] && !slices.Contains(known, name.text) {
			p.line = name.line
			panic(unknownName("method", name.text, known))
		}
	}
	return body
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.tokens[0]
	if p.line = t.line; t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (t token) is(words ...string) bool {
	return (t.kind == nameToken || t.kind == symbolToken) && slices.Contains(words, t.text)
}

// accept reads a keyword or a symbol if it comes next.
func (p *parser) accept(word string) bool {
	found := p.peek().is(word)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		panic(p.expected(fmt.Sprintf("%q", word)))
	}
}

func (p *parser) expectKind(kind tokenKind, what string) token {
	if p.peek().kind != kind {
		panic(p.expected(what))
	}
	return p.next()
}

func (p *parser) expected(what string) *Error {
	return syntaxError(p.peek().line, "expected %s, not %.40q", what, p.peek().text)
}

func (p *parser) name() string { return p.expectKind(nameToken, "a name").text }

func (p *parser) closeTag() { p.expectKind(closeToken, `"%}"`) }

func (p *parser) nest() (leave func()) {
	if p.nesting++; p.nesting > maxNesting {
		panic(&Error{Cause: fmt.Sprintf("this template is nested more than %d levels deep", maxNesting), Fix: "simplify it"})
	}
	return func() { p.nesting-- }
}

// statements parses up to one of the tags in ends, and returns that tag's name. The last of ends is the one that closes opening.
func (p *parser) statements(opening token, ends ...string) (all []statement, end string) {
	defer p.nest()()
	if ends != nil {
		p.accept(":")
		p.closeTag()
	}
	for {
		switch t := p.next(); {
		case t.kind == endToken && ends == nil:
			return all, ""
		case t.kind == endToken:
			panic(syntaxError(opening.line, "{%% %s %%} is never closed by {%% %s %%}", opening.text, ends[len(ends)-1]))
		case t.kind == textToken:
			all = append(all, statement{t.line, textStatement{t.text}})
		case t.kind == printToken:
			all = append(all, statement{t.line, printStatement{p.tuple(p.expression)}})
			p.expectKind(closeToken, `"}}"`)
		case p.peek().is(ends...):
			return all, p.next().text
		default:
			all = append(all, statement{t.line, p.tag(p.expectKind(nameToken, "the name of a tag"))})
			p.closeTag()
		}
	}
}

// block parses statements that have their own scope. The names in bound are defined from its start.
func (p *parser) block(opening token, bound []string, ends ...string) (b block, end string) {
	b.frame = &frame{outer: p.frame, mentioned: map[string]bool{}}
	for _, name := range bound {
		b.frame.mentioned[name], p.assigned[name] = true, true
	}
	p.frame = b.frame
	b.statements, end = p.statements(opening, ends...)
	p.frame = b.frame.outer
	return b, end
}

// isolatedBlock reads a block that break and continue cannot leave.
func (p *parser) isolatedBlock(opening token, bound []string) block {
	defer func(was bool) { p.inLoop = was }(p.inLoop)
	p.inLoop = false
	b, _ := p.block(opening, bound, "end"+opening.text)
	return b
}

func (p *parser) tag(tag token) any {
	switch tag.text {
	case "if":
		return p.ifTag(tag)
	case "for":
		return p.forTag(tag)
	case "set":
		return p.setTag(tag)
	case "with":
		return p.withTag(tag)
	case "macro":
		name := target{name: p.name()}
		p.recordAssignment(name)
		return setStatement{name, p.macroBody(tag, p.signature(name.name))}
	case "call":
		return p.callTag(tag)
	case "filter":
		capture := &expr{line: tag.line}
		filtered := p.filter(capture)
		for p.accept("|") {
			filtered = p.filter(filtered)
		}
		capture.node = captureExpr{p.isolatedBlock(tag, nil)}
		return printStatement{filtered}
	case "autoescape":
		enabled := p.expression()
		return autoescapeStatement{enabled, p.isolatedBlock(tag, nil)}
	case "print":
		return printStatement{p.expression()}
	case "do":
		return doStatement{p.tuple(p.expression)}
	case "break", "continue":
		if !p.inLoop {
			panic(syntaxError(tag.line, "{%% %s %%} must be directly inside a loop", tag.text))
		}
		if tag.text == "break" {
			return breakLoop
		}
		return continueLoop
	case "include", "import", "from", "extends", "block":
		cause := fmt.Sprintf("{%% %s %%} is not available, since a template reads no other file", tag.text)
		panic(&Error{Cause: cause, Fix: "put the text in this template"})
	}
	if tag.is("else", "elif") || strings.HasPrefix(tag.text, "end") {
		panic(syntaxError(tag.line, "{%% %s %%} does not belong to the tag that is open here", tag.text))
	}
	err := unknownName("tag", tag.text, strings.Fields("if elif else for set with macro call filter raw do break continue"))
	err.Cause = "this template is not valid Jinja: " + err.Cause
	panic(err)
}

// condition reads an expression in which names are optional.
func (p *parser) condition(read func() *expr) *expr {
	defer p.markOptionalSince(len(p.uses))
	return read()
}

func (p *parser) markOptionalSince(use int) {
	for i := len(p.uses) - 1; i >= use; i-- {
		p.uses[i].Optional = true
	}
}

// ifTag reads an elif as an if inside the else branch. It does not recurse, since a long chain would overflow the stack.
func (p *parser) ifTag(tag token) ifStatement {
	var branches, otherwise []statement
	for end := "elif"; end == "elif"; {
		line, s := p.line, ifStatement{}
		s.condition = p.condition(func() *expr { return p.tuple(p.or) })
		p.frame.branches++
		if s.then, end = p.statements(tag, "elif", "else", "endif"); end == "else" {
			otherwise, _ = p.statements(tag, "endif")
		}
		p.frame.branches--
		branches = append(branches, statement{line, s})
	}
	var s ifStatement
	for _, branch := range slices.Backward(branches) {
		s = branch.node.(ifStatement)
		s.otherwise = otherwise
		otherwise = []statement{{branch.line, s}}
	}
	return s
}

func (p *parser) forTag(tag token) *forStatement {
	s := &forStatement{target: p.targets()}
	if slices.Contains(s.target.names(), "loop") {
		panic(syntaxError(p.line, `a loop's variable cannot be named "loop"`))
	}
	p.expect("in")
	s.over = p.tuple(p.or)
	if p.accept("if") {
		p.frame = &frame{outer: p.frame, mentioned: map[string]bool{}}
		s.condition = p.condition(p.expression)
		p.frame = p.frame.outer
	}
	s.recursive = p.accept("recursive")
	outer, end := p.inLoop, ""
	p.inLoop = true
	s.body, end = p.block(tag, append(s.target.names(), "loop"), "else", "endfor")
	if p.inLoop = outer && !s.recursive; end == "else" {
		s.otherwise, _ = p.block(tag, nil, "endfor")
	}
	p.inLoop = outer
	return s
}

func (p *parser) setTag(tag token) setStatement {
	s := setStatement{target: p.targets()}
	if s.target.parts == nil && p.accept(".") {
		s.target.attribute = p.name()
		p.keys[s.target.attribute] = true
		p.recordUse(s.target.name)
	}
	if p.accept("=") {
		s.value = p.tuple(p.expression)
	} else {
		capture := &expr{line: tag.line}
		for s.value = capture; p.accept("|"); {
			s.value = p.filter(s.value)
		}
		if p.peek().kind != closeToken {
			panic(p.expected(`"="`))
		}
		capture.node = captureExpr{p.isolatedBlock(tag, nil)}
	}
	p.recordAssignment(s.target)
	return s
}

func (p *parser) withTag(tag token) (s withStatement) {
	var names []string
	for p.peek().kind != closeToken {
		if s.bindings != nil {
			p.expect(",")
		}
		t := p.targets()
		p.expect("=")
		s.bindings, names = append(s.bindings, setStatement{t, p.expression()}), append(names, t.names()...)
	}
	s.body, _ = p.block(tag, names, "endwith")
	return s
}

func (p *parser) callTag(tag token) printStatement {
	caller := &macroExpr{name: "caller"}
	if p.peek().is("(") {
		caller = p.signature("caller")
	}
	e := p.expression()
	call, ok := e.node.(callExpr)
	if !ok {
		panic(syntaxError(tag.line, "%s", "{% call %} takes the call of a macro"))
	}
	call.args.names, call.args.named = append(call.args.names, "caller"), append(call.args.named, p.macroBody(tag, caller))
	return printStatement{&expr{e.line, call}}
}

func (p *parser) signature(name string) *macroExpr {
	m := &macroExpr{name: name}
	p.expect("(")
	p.separated(")", func() {
		param := p.name()
		var value *expr
		if p.accept("=") {
			value = p.expression()
		} else if len(m.defaults) > 0 && m.defaults[len(m.defaults)-1] != nil {
			panic(syntaxError(p.line, "%q has no default, but follows a parameter that has one", param))
		}
		if slices.Contains(m.params, param) {
			panic(syntaxError(p.line, "the parameter %q is named twice", param))
		}
		m.params, m.defaults = append(m.params, param), append(m.defaults, value)
	})
	return m
}

func (p *parser) macroBody(tag token, m *macroExpr) *expr {
	start := len(p.uses)
	m.body = p.isolatedBlock(tag, m.params)
	reads := func(name string) bool {
		return !slices.Contains(m.params, name) && slices.ContainsFunc(p.uses[start:], func(use Name) bool { return use.Text == name })
	}
	m.varargs, m.kwargs, m.caller = reads("varargs"), reads("kwargs"), reads("caller")
	return &expr{tag.line, m}
}

func (p *parser) targets() target {
	defer p.nest()()
	var parts []target
	for {
		var part target
		if p.accept("(") {
			part = p.targets()
			p.expect(")")
		} else if part.name = p.name(); isConstant(part.name) {
			panic(syntaxError(p.line, "%s cannot be given a value", part.name))
		}
		comma := p.accept(",")
		if !comma && parts == nil {
			return part
		}
		if parts = append(parts, part); !comma || p.peek().is(")") {
			return target{parts: parts}
		}
	}
}

func (t target) names() (names []string) {
	if t.parts == nil {
		return []string{t.name}
	}
	for _, part := range t.parts {
		names = append(names, part.names()...)
	}
	return names
}

func (p *parser) recordUse(name string) {
	p.uses, p.frame.mentioned[name] = append(p.uses, Name{Text: name, Line: p.line}), true
}

func (p *parser) recordAssignment(t target) {
	for _, name := range t.names() {
		if !p.frame.mentioned[name] && p.frame.branches == 0 {
			p.frame.locals = append(p.frame.locals, name)
		}
		p.frame.mentioned[name], p.assigned[name] = true, true
	}
}
