package jinja

import "slices"

func (c call) list() *list { return c.in.(*list) }

func (c call) indexOf(start, stop int) int {
	for i := start; i < stop; i++ {
		if c.equal(c.list().items[i], c.args[0]) {
			return i
		}
	}
	panic(errorf("the list does not contain %s", c.shortRepr(c.args[0])))
}

func tupleMethods() builtinFuncs {
	return builtinFuncs{
		"index(value, start=none, stop=none)": func(c call) any {
			n := len(c.list().items)
			return c.indexOf(sliceBound(c.args[1], n, 0, 0, n), sliceBound(c.args[2], n, n, 0, n))
		},
		"count(value)": func(c call) any {
			n := 0
			for _, item := range c.list().items {
				if c.equal(item, c.args[0]) {
					n++
				}
			}
			return n
		},
	}
}

func listMethods() builtinFuncs {
	// mutator wraps a method that replaces the list's items. It works on a copy, because a filter may be reading the old ones.
	mutator := func(change func(c call, items []any) []any) func(call) any {
		return returnsNone(func(c call) { c.list().items = change(c, slices.Clone(c.list().items)) })
	}
	return builtinFuncs{
		"copy()":       func(c call) any { return newList(slices.Clone(c.list().items)) },
		"append(item)": returnsNone(func(c call) { c.list().items = append(c.list().items, c.args[0]) }),
		"extend(iterable)": mutator(func(c call, items []any) []any {
			more := c.items(c.args[0])
			c.spend(len(more), itemCost)
			return append(items, more...)
		}),
		"insert(index, item)": mutator(func(c call, items []any) []any {
			return slices.Insert(items, sliceBound(c.int(0), len(items), 0, 0, len(items)), c.args[1])
		}),
		"remove(value)": mutator(func(c call, items []any) []any {
			i := c.indexOf(0, len(items))
			return slices.Delete(items, i, i+1)
		}),
		"clear()":   mutator(func(call, []any) []any { return nil }),
		"reverse()": mutator(func(_ call, items []any) []any { slices.Reverse(items); return items }),
		"sort(reverse=false)": mutator(func(c call, items []any) []any {
			return c.sorted(items, func(item any) any { return item }, c.bool(0))
		}),
		"pop(index=-1)": func(c call) any {
			items, i := c.list().items, c.int(0)
			if i < 0 {
				i += len(items)
			}
			if i < 0 || i >= len(items) {
				fail("the list has no item %d to pop", c.int(0))
			}
			c.list().items = slices.Concat(items[:i], items[i+1:])
			return items[i]
		},
	}
}
