package yamltree

import (
	"encoding"
	"encoding/json"
	"reflect"

	"github.com/assay/assay/internal/eval"
)

// Schema is a JSON Schema, draft 7.
type Schema = map[string]any

// SchemaOf describes the maps that Decode accepts for these structs. A field's current value becomes its default. The schema is
// stricter than Decode, which also accepts "10" for a number, yes for true, and an enum's values in any letter case.
func SchemaOf(outs ...any) Schema {
	properties, required := Schema{}, []string{}
	for _, out := range outs {
		v := reflect.ValueOf(out).Elem()
		for _, f := range Fields(v.Type()) {
			value := v.FieldByIndex(f.index)
			property := f.schema(value)
			if f.Doc != "" {
				property["description"] = f.Doc
			}
			if !value.IsZero() && value.Kind() != reflect.Struct {
				property["default"] = value.Interface()
			}
			if properties[f.Key] = property; f.Required {
				required = append(required, f.Key)
			}
		}
	}
	if len(required) > 0 {
		return Schema{"type": "object", "properties": properties, "additionalProperties": false, "required": required}
	}
	return Schema{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
}

// textTypes lists the JSON types that Decode accepts for a string field.
func textTypes() []string { return []string{"string", "number", "boolean"} }

func (f Field) schema(v reflect.Value) Schema {
	inner := func() Schema { return f.schema(reflect.New(v.Type().Elem()).Elem()) }
	switch v.Addr().Interface().(type) {
	case **Node, *json.RawMessage, *any:
		return Schema{}
	case *eval.Source:
		file := Schema{
			"type": "object", "properties": Schema{"file": Schema{"type": "string"}},
			"required": []string{"file"}, "additionalProperties": false,
		}
		return Schema{"anyOf": []Schema{{"type": textTypes()}, file}}
	case *eval.Duration:
		return Schema{"type": "string", "pattern": `^(0|([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+)$`}
	case encoding.TextUnmarshaler:
		return Schema{"type": textTypes()}
	}
	switch v.Kind() {
	case reflect.Pointer:
		return inner()
	case reflect.Struct:
		return SchemaOf(v.Addr().Interface())
	case reflect.Slice:
		return ListOf(inner())
	case reflect.Array:
		return Schema{"type": "array", "items": inner(), "minItems": v.Len(), "maxItems": v.Len()}
	case reflect.Map:
		return Schema{"type": []string{"object", "null"}, "additionalProperties": inner()}
	}
	return f.scalarSchema(v)
}

// ListOf describes a list of items, or one item without the brackets.
func ListOf(item Schema) Schema {
	return Schema{"anyOf": []Schema{{"type": []string{"array", "null"}, "items": item}, item}}
}

func (f Field) scalarSchema(v reflect.Value) Schema {
	switch {
	case f.Enum != nil:
		return Schema{"enum": f.Enum}
	case v.Kind() == reflect.String:
		return Schema{"type": textTypes()}
	case v.Kind() == reflect.Bool:
		return Schema{"type": "boolean"}
	}
	number := Schema{"type": "integer"}
	if v.CanFloat() {
		number["type"] = "number"
	}
	if f.Min != nil {
		number["minimum"] = *f.Min
	}
	if f.Max != nil {
		number["maximum"] = *f.Max
	}
	return number
}
