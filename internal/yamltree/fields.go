package yamltree

import (
	"reflect"
	"strconv"
	"strings"
)

// Field is one key of a struct, as its tags describe it.
type Field struct {
	Key      string
	Type     reflect.Type
	Doc      string
	Enum     []string
	Min, Max *float64
	Required bool
	index    []int
}

// Fields lists the keys of a struct type, those of embedded structs included.
func Fields(t reflect.Type) []Field {
	var fields []Field
	for f := range t.Fields() {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Anonymous && key == "" && f.Type.Kind() == reflect.Struct {
			for _, inner := range Fields(f.Type) {
				inner.index = append([]int{f.Index[0]}, inner.index...)
				fields = append(fields, inner)
			}
			continue
		}
		if key == "" || key == "-" {
			continue
		}
		field := Field{
			Key: key, Type: f.Type, Doc: f.Tag.Get("doc"), Required: f.Tag.Get("required") == "true",
			Min: parseBound(f.Tag.Get("min")), Max: parseBound(f.Tag.Get("max")), index: f.Index,
		}
		if enum := f.Tag.Get("enum"); enum != "" {
			field.Enum = strings.Split(enum, ",")
		}
		fields = append(fields, field)
	}
	return fields
}

func parseBound(tag string) *float64 {
	value, err := strconv.ParseFloat(tag, 64)
	if err != nil {
		return nil
	}
	return &value
}

// element is what a list's or map's tags say of each of its values.
func (f Field) element(t reflect.Type) Field {
	f.Type, f.Required = t, false
	return f
}
