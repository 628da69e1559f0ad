package yamltree

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// Decoder fills structs from a tree.
type Decoder struct {
	// ReadSource reads the file of an eval.Source given as {file: path}. Without it that form is refused.
	ReadSource func(path string) (eval.Source, error)
}

// Decode fills the structs that outs point to from the map n, whose keys may belong to any of them. what names n in messages.
//
// A field's json tag is its key, and its enum, min, max and required tags are checked. A field keeps its value if its key is absent,
// empty or invalid. A problem.Position field named Position gets the map's position, and a *Node field gets its value undecoded.
func (d Decoder) Decode(n *Node, what string, outs ...any) problem.List {
	state := decodeState{Decoder: d}
	state.decodeStructs(n, what, outs...)
	return state.problems
}

// decodeState is one call of Decode. Its methods report whether they set their value.
type decodeState struct {
	Decoder
	problems problem.List
}

func (d *decodeState) fail(pos problem.Position, fix, format string, args ...any) bool {
	d.problems = append(d.problems, problem.At(pos, fmt.Sprintf(format, args...), fix))
	return false
}

func (d *decodeState) decodeValue(n *Node, f Field, v reflect.Value) bool {
	switch out := v.Addr().Interface().(type) {
	case **Node:
		*out = n
		return true
	case *eval.Source:
		return d.decodeSource(n, f, out)
	case *json.RawMessage:
		*out = json.RawMessage(n.JSON())
		return true
	case encoding.TextUnmarshaler:
		return d.unmarshalText(n, f, out)
	}
	switch v.Kind() {
	case reflect.Pointer:
		inner := reflect.New(v.Type().Elem())
		ok := d.decodeValue(n, f, inner.Elem())
		if ok {
			v.Set(inner)
		}
		return ok
	case reflect.Interface:
		if value := n.Value(); value != nil {
			v.Set(reflect.ValueOf(value))
		}
		return true
	case reflect.Struct:
		return d.decodeStructs(n, f.Key, v.Addr().Interface())
	case reflect.Slice, reflect.Array:
		return d.decodeList(n, f, v)
	case reflect.Map:
		return d.decodeMap(n, f, v)
	}
	return d.decodeScalar(n, f, v)
}

func (d *decodeState) decodeStructs(n *Node, what string, outs ...any) bool {
	var keys []string
	var fields []Field
	var values []reflect.Value
	for _, pointer := range outs {
		out := reflect.ValueOf(pointer).Elem()
		for _, f := range Fields(out.Type()) {
			keys, fields, values = append(keys, f.Key), append(fields, f), append(values, out.FieldByIndex(f.index))
		}
		if place := out.FieldByName("Position"); place.IsValid() && place.Type() == reflect.TypeFor[problem.Position]() {
			place.Set(reflect.ValueOf(n.Position))
		}
	}
	if n.Kind != Map && n.Kind != Null {
		fix := fmt.Sprintf("write keys and values, such as %s: …", slices.Concat(keys, []string{"key"})[0])
		return d.fail(n.Position, fix, "%s must be a map, not %s", what, n.describe())
	}
	var misspelt []string // a misspelt key is one mistake, not an unknown key and a missing one
	for _, entry := range n.Entries {
		if !slices.Contains(keys, entry.Key) {
			d.fail(entry.Position, unknownKeyFix(entry, keys), "unknown key %s in %s", eval.Quote(entry.Key), what)
			misspelt = append(misspelt, eval.Nearest(entry.Key, keys))
		}
	}
	for i, f := range fields {
		given := n.Get(f.Key)
		switch {
		case given != nil && given.Kind != Null:
			d.decodeValue(given, f, values[i])
		case f.Required && !slices.Contains(misspelt, f.Key):
			d.fail(n.Position, fmt.Sprintf("add %s: …", f.Key), "%s has no %q", what, f.Key)
		}
	}
	return true
}

func unknownKeyFix(entry Entry, keys []string) string {
	if entry.Value.Kind == Null && eval.Nearest(entry.Key, keys) == "" {
		return "inside { }, put a space after each colon, and quotes around a value that holds a comma"
	}
	return eval.Suggest(entry.Key, keys)
}

func (d *decodeState) decodeList(n *Node, f Field, v reflect.Value) bool {
	items := n.Items
	if n.Kind != List {
		items = []*Node{n} // people leave the brackets off a list of one
	}
	list := reflect.New(v.Type()).Elem()
	if v.Kind() == reflect.Slice {
		list = reflect.MakeSlice(v.Type(), len(items), len(items))
	} else if len(items) != v.Len() {
		return d.fail(n.Position, "write them in brackets, with commas between",
			"%s must have %d values, not %d", f.Key, v.Len(), len(items))
	}
	element := f // a list's tags apply to each of its values
	element.Key = "an entry of " + f.Key
	if n.Kind != List && v.Type().Elem().Kind() != reflect.Struct {
		element.Key = f.Key
	}
	for i, item := range items {
		d.decodeValue(item, element, list.Index(i))
	}
	v.Set(list)
	return true
}

func (d *decodeState) decodeMap(n *Node, f Field, v reflect.Value) bool {
	if n.Kind != Map {
		return d.fail(n.Position, "write keys and values, such as name: …", "%s must be a map, not %s", f.Key, n.describe())
	}
	entries := reflect.MakeMapWithSize(v.Type(), len(n.Entries))
	for _, entry := range n.Entries {
		element, value := f, reflect.New(v.Type().Elem()).Elem()
		element.Key = f.Key + "." + entry.Key
		d.decodeValue(entry.Value, element, value)
		entries.SetMapIndex(reflect.ValueOf(entry.Key).Convert(v.Type().Key()), value)
	}
	v.Set(entries)
	return true
}

func (d *decodeState) decodeSource(n *Node, f Field, out *eval.Source) bool {
	if n.Kind != Map || d.ReadSource == nil {
		out.Position = n.Position
		return d.decodeScalar(n, f, reflect.ValueOf(&out.Text).Elem())
	}
	path := n.Get("file")
	if len(n.Entries) != 1 || path == nil || path.Text == "" {
		return d.fail(n.Position, `put the text in quotes if it starts with { or holds ": "`,
			"%s must be text or {file: path}, not a map with the keys %q", f.Key, n.Keys())
	}
	source, err := d.ReadSource(path.Text)
	d.problems.AddAt(path.Position, err)
	*out = source
	return err == nil
}

func (d *decodeState) unmarshalText(n *Node, f Field, out encoding.TextUnmarshaler) bool {
	var text string
	if !d.decodeScalar(n, f, reflect.ValueOf(&text).Elem()) {
		return false
	}
	var problems problem.List
	problems.AddAt(n.Position, out.UnmarshalText([]byte(text)))
	for _, p := range problems {
		d.fail(p.Position, p.Fix, "%s: %s", f.Key, p.Cause)
	}
	return len(problems) == 0
}
