package yamltree

import (
	"reflect"
	"strconv"
	"strings"
)

// Field is one key of a struct, as its tags describe it.
type Field struct {
	Key      string
	Doc      string
	Enum     []string
	Min, Max *float64
	Required bool
	index    []int
}

// Fields lists the keys of a struct type, those of embedded structs included.
func Fields(t reflect.Type) []Field {
	var fields []Field
	for _, f := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if key == "" || key == "-" {
			continue
		}
		field := Field{
			Key: key, Doc: f.Tag.Get("doc"), Required: f.Tag.Get("required") == "true",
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
