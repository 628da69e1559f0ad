package jinja

func globals() builtinFuncs {
	return builtinFuncs{
		"range(first, second=none, step=1)": func(c call) any {
			start, stop, step := 0, c.int(0), c.int(2)
			if c.args[1] != nil {
				start, stop = stop, c.int(1)
			}
			if step == 0 {
				fail("the step of range cannot be zero")
			}
			numbers := &list{kind: rangeKind}
			for i := start; step > 0 && i < stop || step < 0 && i > stop; i += step {
				if len(numbers.items) == maxIterations {
					fail("range would give more than %d numbers", maxIterations)
				}
				if numbers.items = append(numbers.items, i); i+step < i != (step < 0) { // the next would overflow
					break
				}
			}
			return numbers
		},
		"dict(*)":      func(c call) any { return c.update(newDict(), c.rest) },
		"namespace(*)": func(c call) any { return namespace{c.update(newDict(), c.rest)} },
		"cycler(first, *)": func(c call) any {
			return &cycler{items: append(c.args[:1:1], c.rest.positional...)}
		},
		"joiner(sep=none)": joiner,
		"lipsum(*)":        func(call) any { panic(notRepeatable("lipsum")) },
	}
}

func joiner(c call) any {
	var separator any = ""
	return function(func(arguments) any {
		current := separator
		if separator = c.args[0]; separator == nil {
			separator = ", "
		}
		return current
	})
}

func cyclerMethods() builtinFuncs {
	return builtinFuncs{
		"next()": func(c call) any {
			cycle := c.in.(*cycler)
			current := cycle.items[cycle.next]
			cycle.next = (cycle.next + 1) % len(cycle.items)
			return current
		},
		"reset()": returnsNone(func(c call) { c.in.(*cycler).next = 0 }),
	}
}
