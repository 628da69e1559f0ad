package jinja

import (
	"slices"
	"strings"
)

func listFilters() builtinFuncs {
	return builtinFuncs{
		"length count()": func(c call) any { return c.length(c.in) },
		"list()":         func(c call) any { return newList(slices.Clone(c.items(c.in))) },
		"first()":        func(c call) any { return c.pickItem(func(items []any) any { return items[0] }) },
		"last()":         func(c call) any { return c.pickItem(func(items []any) any { return items[len(items)-1] }) },
		"reverse()": func(c call) any {
			if text, ok := asText(c.in); ok {
				return keepMarkup(c.in, reverseText(text))
			}
			items := slices.Clone(c.items(c.in))
			slices.Reverse(items)
			if l, ok := c.in.(*list); ok && l.kind == generatorKind {
				return newList(items)
			}
			return generator(items)
		},
		"join(d='', attribute=none)": func(c call) any {
			var texts []string
			pick := c.getter(c.args[1], nil)
			for _, item := range c.items(c.in) {
				texts = append(texts, c.str(pick(item)))
			}
			return c.join(texts, c.str(c.args[0]))
		},
		"sum(attribute=none, start=0)": func(c call) any {
			total, pick := c.args[1], c.getter(c.args[0], nil)
			if isText(total) {
				panic(badCall("sum cannot start from a text; join puts texts together"))
			}
			for _, item := range c.items(c.in) {
				total = c.binary("+", total, pick(item))
			}
			return total
		},
		"min(case_sensitive=false, attribute=none)": func(c call) any { return c.minOrMax("<") },
		"max(case_sensitive=false, attribute=none)": func(c call) any { return c.minOrMax(">") },
		"unique(case_sensitive=false, attribute=none)": func(c call) any {
			seen, key := newDict(), c.sortKey(c.args[1], nil, c.bool(0))
			for _, item := range c.items(c.in) {
				if _, ok := c.get(seen, key(item)); !ok {
					c.put(seen, key(item), item)
				}
			}
			return generator(seen.values)
		},
		"items()": func(c call) any {
			if isAbsent(c.needDefined(c.in)) {
				return generator(nil)
			}
			return generator(needDict(c.in).pairs())
		},
		"sort(reverse=false, case_sensitive=false, attribute=none)": sortFilter,
		"dictsort(case_sensitive=false, by='key', reverse=false)": func(c call) any {
			by := slices.Index([]string{"key", "value"}, c.text(1))
			if by < 0 {
				panic(badCall(`dictsort sorts by "key" or by "value"`))
			}
			return newList(c.sorted(needDict(c.in).pairs(), c.sortKey(by, nil, c.bool(0)), c.int(2) != 0))
		},
		"groupby(attribute, default=none, case_sensitive=false)": groupBy,
		"batch(linecount, fill_with=none)":                       batchFilter,
		"slice(slices, fill_with=none)":                          sliceFilter,

		"map(*)":                   mapFilter,
		"select(*)":                func(c call) any { return c.selectItems(nil, true) },
		"reject(*)":                func(c call) any { return c.selectItems(nil, false) },
		"selectattr(attribute, *)": func(c call) any { return c.selectItems(c.args[0], true) },
		"rejectattr(attribute, *)": func(c call) any { return c.selectItems(c.args[0], false) },
	}
}

// pickItem calls pick on the input's items. If there are none, it returns an undefined value.
func (c call) pickItem(pick func(items []any) any) any {
	items := c.items(c.in)
	if len(items) == 0 {
		return &undefined{err: Error{Cause: "the list is empty", fromPlaceholder: c.usesPlaceholder}, blank: true}
	}
	return pick(items)
}

// getter returns a function that follows a path such as "address.lines.0". A path of none gives the item itself.
func (r *renderer) getter(path, fallback any) func(any) any {
	var keys []any
	if text, ok := asText(path); ok {
		for key := range strings.SplitSeq(text, ".") {
			if index, ok := parseInteger(key, 10); ok && isDigits(key) {
				keys = append(keys, index)
			} else {
				keys = append(keys, key)
			}
		}
	} else if !isNone(path) {
		keys = []any{path}
	}
	return func(item any) any {
		r.spend(len(keys), itemCost)
		for _, key := range keys {
			if item = r.item(item, key); !isNone(fallback) && isUndefined(item) {
				item = fallback
			}
		}
		return item
	}
}

func (r *renderer) sortKey(path, fallback any, caseSensitive bool) func(any) any {
	pick := r.getter(path, fallback)
	return func(item any) any {
		key := pick(item)
		if text, ok := asText(key); ok && !caseSensitive {
			r.spend(1, len(text))
			return lower(text)
		}
		return key
	}
}

func (c call) minOrMax(op string) any {
	key := c.sortKey(c.args[1], nil, c.bool(0))
	return c.pickItem(func(items []any) any {
		best, bestKey := items[0], key(items[0])
		for _, item := range items[1:] {
			if k := key(item); c.compare(op, k, bestKey) {
				best, bestKey = item, k
			}
		}
		return best
	})
}

func sortFilter(c call) any {
	paths := c.args[2:]
	if text, ok := asText(c.args[2]); ok {
		paths = toAnySlice(c.split(text, ",", -1))
	}
	var keys []func(any) any
	for _, path := range paths {
		keys = append(keys, c.sortKey(path, nil, c.bool(1)))
	}
	return newList(c.sorted(c.items(c.in), func(item any) any {
		parts := make([]any, len(keys))
		for i, key := range keys {
			parts[i] = key(item)
		}
		return newList(parts)
	}, c.int(0) != 0))
}

func groupBy(c call) any {
	key, label := c.sortKey(c.args[0], c.args[1], c.bool(2)), c.getter(c.args[0], c.args[1])
	var groups []any
	var members *list
	for _, item := range c.sorted(c.items(c.in), key, false) {
		if members == nil || !c.equal(key(members.items[0]), key(item)) {
			members = &list{}
			groups = append(groups, &list{items: []any{label(item), members}, kind: groupKind})
		}
		members.items = append(members.items, item)
	}
	return newList(groups)
}

func batchFilter(c call) any {
	n := needIndex(c.args[0])
	var rows, row []any
	for _, item := range c.items(c.in) {
		if len(row) == n {
			rows, row = append(rows, newList(row)), nil
		}
		row = append(row, item)
	}
	if row == nil {
		return generator(rows)
	}
	if !isNone(c.args[1]) && len(row) < n {
		c.spend(n, itemCost)
		row = append(row, slices.Repeat(c.args[1:], n-len(row))...)
	}
	return generator(append(rows, newList(row)))
}

func sliceFilter(c call) any {
	n, items := c.int(0), c.items(c.in)
	if n == 0 {
		fail("slice needs a number above 0")
	}
	c.spend(n, 4*itemCost)
	height, longer := len(items)/n, len(items)%n
	all := make([]any, max(n, 0))
	for i := range all {
		column := slices.Clone(items[i*height+min(i, longer) : (i+1)*height+min(i+1, longer)])
		if i >= longer && !isNone(c.args[1]) {
			column = append(column, c.args[1])
		}
		all[i] = newList(column)
	}
	return generator(all)
}

// itemsOrEmpty returns the input's items for map and select, which treat any false value as an empty list.
func (c call) itemsOrEmpty() []any {
	if !is[*list](c.in) && !isTruthy(c.needDefined(c.in)) {
		return nil
	}
	return c.items(c.in)
}

// namedBuiltin returns a function that applies the filter or test named by the call's first extra argument.
func (c call) namedBuiltin(find func(name string) *builtin) func(any) any {
	b, args := find(needText(c.rest.positional[0])), c.rest
	args.positional = args.positional[1:]
	return func(item any) any { return c.apply(b, item, args) }
}

func mapFilter(c call) any {
	var change func(any) any
	if len(c.rest.positional) > 0 {
		change = c.namedBuiltin(builtins().filter)
	} else {
		args, _ := (&builtin{name: "map", params: []string{"attribute", "default"}, defaults: []any{nil}}).bind(c.rest)
		change = c.getter(args[0], args[1])
	}
	var results []any
	for _, item := range c.itemsOrEmpty() {
		results = append(results, change(item))
	}
	return generator(results)
}

// selectItems keeps the items for which the test gives want. The test counts as a condition, so an item may lack the attribute.
func (c call) selectItems(path any, want bool) any {
	pick, test := c.getter(path, nil), func(v any) any { return v }
	if len(c.rest.positional) > 0 {
		test = c.namedBuiltin(builtins().test)
	}
	for _, argument := range c.rest.positional {
		c.needDefined(argument)
	}
	var kept []any
	items, was := c.itemsOrEmpty(), c.lenient
	c.lenient = true
	for _, item := range items {
		if isTruthy(test(pick(item))) == want {
			kept = append(kept, item)
		}
	}
	c.lenient = was
	return generator(kept)
}
