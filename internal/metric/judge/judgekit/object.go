package judgekit

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// Object is the JSON object of a reply, with its keys in lower case.
type Object map[string]any

// FindObject returns the JSON object in a reply that has all of keys, which are in lower case. The object may be in a code fence
// or among sentences. Two objects that disagree are an error, because one may be quoted from the graded text. text must be
// free of thoughts, as Ask passes it.
func FindObject(text string, keys ...string) (Object, error) {
	all := outermostObjects(text)
	if len(all) == 0 {
		return nil, errors.New("it holds no whole JSON object")
	}
	missing := all[len(all)-1].missingKey(keys)
	found := slices.DeleteFunc(all, func(o Object) bool { return o.missingKey(keys) != "" })
	if len(found) == 0 {
		return nil, fmt.Errorf("it has no %q", missing)
	}
	last := found[len(found)-1]
	for _, other := range found {
		if slices.ContainsFunc(keys, func(key string) bool { return other.Text(key) != last.Text(key) }) {
			return nil, errors.New("it holds two verdicts that disagree")
		}
	}
	return last, nil
}

func (o Object) missingKey(keys []string) string {
	for _, key := range keys {
		if o[key] == nil {
			return key
		}
	}
	return ""
}

// Text returns a value as trimmed text.
func (o Object) Text(key string) string { return strings.TrimSpace(eval.Text(o[key])) }

// Number returns a value that is written as a number or a string, and checks that it is between low and high.
func (o Object) Number(key string, low, high float64) (float64, error) {
	value, err := strconv.ParseFloat(o.Text(key), 64)
	if err != nil || math.IsNaN(value) {
		return 0, fmt.Errorf("its %s is not a number", key)
	}
	if value < low || value > high {
		return 0, fmt.Errorf("its %s is %g, on a scale from %g to %g", key, value, low, high)
	}
	return value, nil
}

// AsObject returns a nested value as an Object, which is empty if the value is not a JSON object.
func AsObject(value any) Object {
	fields, _ := value.(map[string]any)
	o := make(Object, len(fields))
	for key, value := range fields {
		lower := strings.ToLower(key)
		if _, exact := fields[lower]; key == lower || !exact {
			o[lower] = value
		}
	}
	return o
}

// outermostObjects returns the outermost JSON objects in a text. It never looks inside a
// broken one, where an object quoted from the graded text could pass for the verdict.
func outermostObjects(text string) []Object {
	// Models break lines inside strings, which JSON forbids.
	text = strings.Map(func(r rune) rune { return max(r, ' ') }, text)
	var found []Object
	for {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			return found
		}
		text = text[start:]
		if !strings.HasPrefix(strings.TrimLeft(text[1:], " "), `"`) {
			text = text[1:]
			continue
		}
		fields, length := leadingObject(text)
		if fields == nil {
			// What came before may have been a quotation, and this the verdict.
			found, text = nil, afterBraces(text)
			continue
		}
		found, text = append(found, AsObject(fields)), text[length:]
	}
}

// afterBraces returns what follows the brace that matches text's first byte.
func afterBraces(text string) string {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return text[i+1:]
			}
		}
	}
	return ""
}

// Property is one key of a reply, with the JSON Schema of its value.
type Property struct{ Name, Schema string }

// ReasonProperty comes first in every verdict, so that the judge thinks before it decides.
var ReasonProperty = Property{"reason", `{"type":"string"}`}

// Schema describes an object in the subset of JSON Schema that every provider
// takes, with its properties in order.
func Schema(properties ...Property) []byte {
	names, entries := make([]string, len(properties)), make([]string, len(properties))
	for i, p := range properties {
		name, _ := json.Marshal(p.Name)
		names[i], entries[i] = string(name), string(name)+":"+p.Schema
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s],"additionalProperties":false}`,
		strings.Join(entries, ","), strings.Join(names, ","))
}
