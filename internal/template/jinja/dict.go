package jinja

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
)

// dict is a map that keeps its keys in the order in which they were added.
type dict struct {
	keys, values []any
	// index maps each key's hash to its position in keys.
	index map[any]int
	// data is set for a map from the case. It prints as JSON, and its keys start out sorted.
	data    bool
	changes int
}

func newDict() *dict { return &dict{index: map[any]int{}} }

// compositeKey is the hash of a tuple or of a large number.
type compositeKey string

// hash returns a comparable Go value. Keys that are equal in Python, such as 1, 1.0 and true, have the same hash.
func (r *renderer) hash(key any) any {
	switch k := asNumber(r.needDefined(key)).(type) {
	case nil, null:
		return nil
	case *undefined:
		return compositeKey("undefined")
	case int:
		return k
	case string, dataText, markup:
		r.spend(1, size(k)/itemCost)
		return needText(k)
	case *big.Int:
		return compositeKey(k.String())
	case float64:
		if k != math.Trunc(k) || math.IsInf(k, 0) {
			return k
		}
		return r.hash(truncate(k))
	case *list:
		if k.isTuple() {
			r.enter()
			defer r.leave()
			var parts strings.Builder
			for _, item := range k.items {
				hash := r.hash(item)
				part := fmt.Sprintf("%T %v", hash, hash)
				r.spend(1, len(part))
				fmt.Fprintf(&parts, "(%d:%s", len(part), part)
			}
			return compositeKey(parts.String())
		}
	}
	panic(wrongType("%s cannot be a key", key))
}

func (r *renderer) get(d *dict, key any) (any, bool) {
	if i, ok := d.index[r.hash(key)]; ok {
		return d.values[i], true
	}
	return nil, false
}

func (r *renderer) put(d *dict, key, value any) {
	r.spend(4, itemCost)
	hash := r.hash(key)
	if i, ok := d.index[hash]; ok {
		d.values[i] = value
		return
	}
	d.index[hash], d.keys, d.values = len(d.keys), append(d.keys, key), append(d.values, value)
}

func (r *renderer) remove(d *dict, key any) {
	r.spend(1, size(d))
	at := d.index[r.hash(key)]
	delete(d.index, r.hash(key))
	d.keys, d.values = slices.Delete(d.keys, at, at+1), slices.Delete(d.values, at, at+1)
	for hash, i := range d.index {
		if i > at {
			d.index[hash]--
		}
	}
}

func (d *dict) pairs() []any {
	pairs := make([]any, len(d.keys))
	for i, key := range d.keys {
		pairs[i] = tuple(key, d.values[i])
	}
	return pairs
}

// update adds the arguments of dict(): a map or a list of pairs, and then the named ones.
func (r *renderer) update(d *dict, args arguments) *dict {
	if len(args.positional) > 1 {
		fail("a map is made from at most one other value")
	}
	for _, source := range args.positional {
		if other, ok := source.(*dict); ok {
			source = newList(other.pairs())
		}
		for _, pair := range r.items(source) {
			both := r.unpack(pair, 2)
			r.put(d, both[0], both[1])
		}
	}
	for i, name := range args.names {
		r.put(d, name, args.named[i])
	}
	return d
}

func dictMethods() builtinFuncs {
	view := func(items []any) any { return &list{items: items, kind: viewKind} }
	return builtinFuncs{
		"keys()":   func(c call) any { return view(slices.Clone(needDict(c.in).keys)) },
		"values()": func(c call) any { return view(slices.Clone(needDict(c.in).values)) },
		"items()":  func(c call) any { return view(needDict(c.in).pairs()) },
		"get(key, default=none)": func(c call) any {
			if value, ok := c.get(needDict(c.in), c.args[0]); ok {
				return value
			}
			return c.args[1]
		},
		"setdefault(key, default=none)": func(c call) any {
			if value, ok := c.get(needDict(c.in), c.args[0]); ok {
				return value
			}
			c.put(needDict(c.in), c.args[0], c.args[1])
			return c.args[1]
		},
		"pop(key, *)": func(c call) any {
			if value, ok := c.get(needDict(c.in), c.args[0]); ok {
				c.remove(needDict(c.in), c.args[0])
				return value
			}
			if len(c.rest.positional) != 1 {
				fail("the map has no key %s", c.shortRepr(c.args[0]))
			}
			return c.rest.positional[0]
		},
		"popitem()": func(c call) any {
			d := needDict(c.in)
			if len(d.keys) == 0 {
				fail("the map is empty")
			}
			last := tuple(d.keys[len(d.keys)-1], d.values[len(d.keys)-1])
			c.remove(d, last.items[0])
			return last
		},
		"update(*)": returnsNone(func(c call) { c.update(needDict(c.in), c.rest) }),
		"copy()":    func(c call) any { return c.update(newDict(), arguments{positional: []any{c.in}}) },
		"clear()": returnsNone(func(c call) {
			d := needDict(c.in)
			d.keys, d.values, d.index = nil, nil, map[any]int{}
		}),
	}
}
