package template

import (
	"encoding/json"
	"strconv"
	"unsafe"

	"github.com/nikolalohinski/gonja/v2/exec"

	"github.com/assay/assay/internal/eval"
)

// toEngine copies a value into types that the engine computes with and that
// print as JSON. Being a copy, it is the template's to change.
func toEngine(value any) any {
	switch v := value.(type) {
	case json.Number:
		if whole, err := strconv.Atoi(string(v)); err == nil && v != "-0" {
			return whole
		}
		float, _ := v.Float64()
		return &(&written{decimal(float), v}).value
	case []string:
		return listOf(v)
	case []any:
		return listOf(v)
	case map[string]any:
		copied := make(object, len(v))
		for key, entry := range v {
			copied[key] = toEngine(entry)
		}
		return copied
	}
	return value
}

func listOf[T any](entries []T) list {
	copied := make(list, len(entries))
	for i, entry := range entries {
		copied[i] = toEngine(entry)
	}
	return copied
}

// fromEngine returns a value as JSON has it.
func fromEngine(v *exec.Value) any {
	if number, ok := v.Interface().(*decimal); ok {
		return json.Number(number.String())
	}
	switch {
	case v.IsNil():
		return nil
	case v.IsBool():
		return v.Bool()
	case v.IsNumber():
		return json.Number(v.String())
	case v.IsList():
		entries := make([]any, v.Len())
		for i := range entries {
			entries[i] = fromEngine(v.Index(i))
		}
		return entries
	case v.IsDict():
		fields := map[string]any{}
		v.Iterate(func(_, _ int, key, value *exec.Value) bool {
			fields[key.String()] = fromEngine(value)
			return true
		}, func() {})
		return fields
	}
	return v.String()
}

// decimal is a number that prints as it was written, 19.90 rather than 19.9.
// The engine computes only with a float or a pointer to one, so every *decimal
// points into a written, where its text lies beside it.
type decimal float64

type written struct {
	value decimal
	text  json.Number
}

func (d *decimal) String() string { return string((*written)(unsafe.Pointer(d)).text) }

type list []any

func (l list) String() string { return eval.Text(fromEngine(exec.AsValue(l))) }

// GetItem replaces the engine's indexing, which misses [-1] of a list of one.
func (l list) GetItem(key any) (*exec.Value, bool) {
	i, ok := key.(int)
	if i < 0 {
		i += len(l)
	}
	if !ok || i < 0 || i >= len(l) {
		return exec.AsValue(nil), false
	}
	return exec.ToValue(l[i]), true
}

type object map[string]any

func (o object) String() string { return eval.Text(fromEngine(exec.AsValue(o))) }
