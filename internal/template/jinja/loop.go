package jinja

// loop is Jinja's loop variable. Like Jinja's, it tests an entry against the loop's condition as late as possible,
// because the body may change what the condition reads.
type loop struct {
	// pull returns the next entry that passes the condition.
	pull    func() (any, bool)
	entries []any
	index   int
	depth   int
	changed *list
	// recurse is nil unless the loop is recursive.
	recurse function
}

// has reports whether the loop has an entry at index.
func (l *loop) has(index int) bool {
	for len(l.entries) <= index {
		entry, ok := l.pull()
		if !ok {
			return false
		}
		l.entries = append(l.entries, entry)
	}
	return index >= 0
}

func (l *loop) length() int {
	for l.has(len(l.entries)) {
		continue
	}
	return len(l.entries)
}

func (l *loop) attribute(name string) (any, bool) {
	neighbour := func(index int) (any, bool) {
		if l.has(index) {
			return l.entries[index], true
		}
		return newBlank("the loop has no " + name + " here"), true
	}
	switch name {
	case "index":
		return l.index + 1, true
	case "index0":
		return l.index, true
	case "revindex":
		return l.length() - l.index, true
	case "revindex0":
		return l.length() - l.index - 1, true
	case "first":
		return l.index == 0, true
	case "last":
		return !l.has(l.index + 1), true
	case "length":
		return l.length(), true
	case "depth":
		return l.depth + 1, true
	case "depth0":
		return l.depth, true
	case "previtem":
		return neighbour(l.index - 1)
	case "nextitem":
		return neighbour(l.index + 1)
	}
	return nil, false
}

func loopMethods() builtinFuncs {
	return builtinFuncs{
		"cycle(first, *)": func(c call) any {
			values := append(c.args[:1:1], c.rest.positional...)
			return values[c.in.(*loop).index%len(values)]
		},
		"changed(*)": func(c call) any {
			l, now := c.in.(*loop), tuple(c.rest.positional...)
			changed := l.changed == nil || !c.equal(l.changed, now)
			l.changed = now
			return changed
		},
	}
}

func (r *renderer) runLoop(s *forStatement, parent *scope, over any, depth int) jump {
	if d, ok := over.(*dict); ok && len(s.target.parts) == 2 { // for key, value in map, as in Nunjucks
		keys := r.items(d)
		for i, key := range keys {
			value, _ := r.get(d, key)
			keys[i] = tuple(key, value)
		}
		over = newList(keys)
	}
	source, next := newList(r.items(over)), 0
	if l, ok := over.(*list); ok {
		source = l // the body may add to it
	}
	l := &loop{depth: depth}
	l.pull = func() (any, bool) {
		for next < len(source.items) {
			entry := source.items[next]
			if next++; s.condition == nil || r.passesCondition(s, parent, entry) {
				r.spend(1, itemCost)
				return entry, true
			}
		}
		return nil, false
	}
	if s.recursive {
		l.recurse = func(args arguments) any {
			if len(args.positional) != 1 || args.names != nil {
				panic(badCall("loop takes one argument"))
			}
			r.countIterations(maxIterations / maxCalls)
			return r.capture(func() { r.runLoop(s, parent, args.positional[0], depth+1) })
		}
	}
	usesPlaceholder, finished := r.usesPlaceholder, false
	for i := 0; !r.exhausted && l.has(i); i++ {
		r.countIterations(1)
		l.index, r.usesPlaceholder = i, usesPlaceholder
		inner := &scope{outer: parent, variables: append(make([]binding, 0, 2), binding{"loop", l})}
		r.assign(inner, s.target, l.entries[i])
		next := r.runIn(inner, s.body)
		if finished = finished || next == noJump; next == breakLoop {
			break
		}
	}
	if !finished { // Jinja also runs else when break or continue ended every iteration early
		return r.runIn(&scope{outer: parent}, s.otherwise)
	}
	return noJump
}

func (r *renderer) passesCondition(s *forStatement, parent *scope, entry any) bool {
	current := r.scope
	r.scope = &scope{outer: parent}
	r.assign(r.scope, s.target, entry)
	passes := isTruthy(r.evalLeniently(s.condition))
	r.scope = current
	return passes
}

// wrapSingleText turns a string from the case into a list of one, since a context with one passage is often a plain string.
// It does the same for a fallback given with default or "or". Any other string stays one, and loops go over its characters.
func wrapSingleText(from *expr, value any) any {
	single := is[dataText](value)
	switch n := from.node.(type) {
	case filterExpr:
		single = single || n.filter.name == "default"
	case binaryExpr:
		single = single || n.op == "or"
	}
	if text, _ := asText(value); single && text != "" {
		return newList([]any{value})
	}
	return value
}
