// Package yamltree parses YAML into a tree whose nodes know their line, and decodes that tree into structs. It reports all
// mistakes together, each with its line and a fix. It also derives a JSON Schema from the same structs, and writes a tree as
// JSON or YAML. What the values mean is left to its callers.
package yamltree

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// Kind is what a node holds.
type Kind int

// The kinds of JSON value.
const (
	Null Kind = iota
	Text
	Number
	Bool
	List
	Map
)

// Node is a value and its position. Aliases and merge keys are already resolved, so nodes may be shared: treat them as read-only. Get,
// Keys, Find, At, Contains and Value accept a nil Node as an absent value.
type Node struct {
	Kind Kind
	// Position is the line on which the value starts.
	Position problem.Position
	// Text is a scalar as it was written, without its quotes.
	Text    string
	Items   []*Node
	Entries []Entry // in the file's order
	// size and height measure the value with its aliases expanded.
	size, height int
}

// Entry is one key of a map.
type Entry struct {
	Key      string
	Position problem.Position
	Value    *Node
}

// Get returns the value of a map's key, or nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, entry := range n.Entries {
		if entry.Key == key {
			return entry.Value
		}
	}
	return nil
}

// Keys returns a map's keys in the file's order.
func (n *Node) Keys() []string {
	if n == nil {
		return nil
	}
	keys := make([]string, len(n.Entries))
	for i, entry := range n.Entries {
		keys[i] = entry.Key
	}
	return keys
}

// Find returns the value at a dotted path, such as gate.rules.0.metric, or nil.
func (n *Node) Find(path string) *Node {
	for n != nil && path != "" {
		n, _, path = n.step(path)
	}
	return n
}

// At returns the position of a dotted path, or of the longest start of that path that exists.
func (n *Node) At(path string) (found problem.Position) {
	if n != nil {
		found = n.Position
	}
	for n != nil && path != "" {
		var pos problem.Position
		if n, pos, path = n.step(path); n != nil {
			found = pos
		}
	}
	return found
}

// step follows the first part of a path.
func (n *Node) step(path string) (next *Node, pos problem.Position, rest string) {
	first, rest, _ := strings.Cut(path, ".")
	if i, err := strconv.Atoi(first); err == nil && i >= 0 && i < len(n.Items) {
		return n.Items[i], n.Items[i].Position, rest
	}
	if first == "0" && n.Kind != List {
		return n, n.Position, rest // a list of one, without its brackets
	}
	// A key may itself contain dots, as model names do, so the longest matching key wins.
	for _, entry := range n.Entries {
		if after, ok := strings.CutPrefix(path+".", entry.Key+"."); ok && (next == nil || len(after) <= len(rest)) {
			next, pos, rest = entry.Value, entry.Position, strings.TrimSuffix(after, ".")
		}
	}
	return next, pos, rest
}

// Contains reports whether the node, or any value within it, satisfies test.
func (n *Node) Contains(test func(*Node) bool) bool {
	return n != nil && (test(n) ||
		slices.ContainsFunc(n.Items, func(item *Node) bool { return item.Contains(test) }) ||
		slices.ContainsFunc(n.Entries, func(entry Entry) bool { return entry.Value.Contains(test) }))
}

// Size is about how many bytes the value would take as JSON.
func (n *Node) Size() int { return n.size }

// Value returns the node as a JSON value: string, json.Number, bool, nil, []any or map[string]any.
func (n *Node) Value() any {
	if n == nil {
		return nil
	}
	switch n.Kind {
	case Text:
		return n.Text
	case Number:
		number, _ := asNumber(n.Text)
		return number
	case Bool:
		return strings.EqualFold(n.Text, "true")
	case List:
		list := make([]any, len(n.Items))
		for i, item := range n.Items {
			list[i] = item.Value()
		}
		return list
	case Map:
		fields := make(map[string]any, len(n.Entries))
		for _, entry := range n.Entries {
			fields[entry.Key] = entry.Value.Value()
		}
		return fields
	}
	return nil
}

// FromValue converts a JSON value to a tree in which every node has the position pos. A map's keys are sorted; a type that needs
// another order provides a Node method.
func FromValue(value any, pos problem.Position) *Node {
	n := &Node{Position: pos}
	switch v := value.(type) {
	case nil:
	case interface{ Node(problem.Position) *Node }:
		return v.Node(pos)
	case string:
		n.Kind, n.Text = Text, v
	case bool:
		n.Kind, n.Text = Bool, strconv.FormatBool(v)
	case []any:
		n.Kind = List
		for _, item := range v {
			n.Items = append(n.Items, FromValue(item, pos))
		}
	case map[string]any:
		n.Kind = Map
		for _, key := range slices.Sorted(maps.Keys(v)) {
			n.Entries = append(n.Entries, Entry{Key: key, Position: pos, Value: FromValue(v[key], pos)})
		}
	case json.Number, int, float64:
		n.Kind, n.Text = Number, eval.Text(v)
	default:
		var plain any
		if err := eval.DecodeJSON([]byte(eval.Text(v)), &plain); err != nil {
			plain = eval.Text(v)
		}
		return FromValue(plain, pos)
	}
	return n
}

// describe names a node in a message.
func (n *Node) describe() string {
	switch n.Kind {
	case Null:
		return "empty"
	case List:
		return "a list"
	case Map:
		return "a map"
	}
	return eval.Quote(n.Text)
}

// IsNumber reports whether text is exactly a JSON number. 007, +82 and 1,250 are not.
func IsNumber(text string) bool {
	isDigit := func(b byte) bool { return '0' <= b && b <= '9' }
	return text != "" && (text[0] == '-' || isDigit(text[0])) && isDigit(text[len(text)-1]) && json.Valid([]byte(text))
}

// asNumber accepts JSON's numbers, and also .5. YAML's other spellings stay text, since 007 and 0x1F in a dataset are codes rather than
// 7 and 31.
func asNumber(text string) (json.Number, bool) {
	if strings.HasPrefix(text, ".") || strings.HasPrefix(text, "-.") {
		text = strings.Replace(text, ".", "0.", 1)
	}
	return json.Number(text), IsNumber(text)
}
