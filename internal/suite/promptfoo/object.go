package promptfoo

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// object is a map that keeps its keys in order, so that the written suite and cases are easy to read.
type object []field

type field struct {
	key   string
	value any
}

func (o object) index(key string) int {
	return slices.IndexFunc(o, func(f field) bool { return f.key == key })
}

func (o object) get(key string) any {
	if i := o.index(key); i >= 0 {
		return o[i].value
	}
	return nil
}

func (o *object) set(key string, value any) {
	o.setDefault(key, value)
	(*o)[o.index(key)].value = value
}

// setDefault sets a key unless it is already set.
func (o *object) setDefault(key string, value any) {
	if o.index(key) < 0 {
		*o = append(*o, field{key, value})
	}
}

// unusedKey returns key, numbered if it is taken.
func (o object) unusedKey(key string) string {
	free := key
	for n := 2; o.index(free) >= 0; n++ {
		free = fmt.Sprintf("%s-%d", key, n)
	}
	return free
}

func (o object) asMap() map[string]any {
	m := make(map[string]any, len(o))
	for _, f := range o {
		m[f.key] = f.value
	}
	return m
}

// withoutEmpty drops the fields that are nil, an empty text or an empty object.
func withoutEmpty(o object) object {
	return slices.DeleteFunc(o, func(f field) bool {
		inner, isObject := f.value.(object)
		text, isText := f.value.(string)
		return f.value == nil || isObject && len(inner) == 0 || isText && text == ""
	})
}

// MarshalJSON writes the keys in order.
func (o object) MarshalJSON() ([]byte, error) {
	pairs := make([]string, len(o))
	for i, f := range o {
		pairs[i] = yamltree.ToJSON(f.key) + ":" + yamltree.ToJSON(f.value)
	}
	return []byte("{" + strings.Join(pairs, ",") + "}"), nil
}

// Node converts the object to a tree with the keys in the same order.
func (o object) Node(pos problem.Position) *yamltree.Node {
	n := &yamltree.Node{Kind: yamltree.Map, Position: pos}
	for _, f := range o {
		n.Entries = append(n.Entries, yamltree.Entry{Key: f.key, Position: pos, Value: yamltree.FromValue(f.value, pos)})
	}
	return n
}

func encodeSuite(suite object, header []string) ([]byte, error) {
	var out bytes.Buffer
	for _, line := range header {
		// A line break in a description would end the comment.
		out.WriteString("# " + strings.Map(func(r rune) rune {
			if !unicode.IsPrint(r) {
				return ' '
			}
			return r
		}, strings.TrimRight(line, "\n")) + "\n")
	}
	body, err := yaml.Dump(suite.Node(problem.Position{}).YAML(), yaml.WithIndent(2), yaml.WithLineWidth(-1))
	return append(out.Bytes(), body...), err
}
