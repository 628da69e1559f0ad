package otlp

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	common "go.opentelemetry.io/proto/otlp/common/v1"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
)

// attributes holds a span's attributes, or any object within them, as JSON values.
type attributes map[string]any

func readAttributes(pairs []*common.KeyValue) attributes {
	a := make(attributes, len(pairs))
	for _, pair := range pairs {
		a[pair.GetKey()] = jsonValue(pair.GetValue())
	}
	return a
}

func jsonValue(value *common.AnyValue) any {
	switch v := value.GetValue().(type) {
	case *common.AnyValue_StringValue:
		return v.StringValue
	case *common.AnyValue_BoolValue:
		return v.BoolValue
	case *common.AnyValue_IntValue:
		return json.Number(strconv.FormatInt(v.IntValue, 10))
	case *common.AnyValue_DoubleValue:
		if !math.IsNaN(v.DoubleValue) && !math.IsInf(v.DoubleValue, 0) {
			return json.Number(strconv.FormatFloat(v.DoubleValue, 'g', -1, 64))
		}
	case *common.AnyValue_ArrayValue:
		list := []any{}
		for _, entry := range v.ArrayValue.GetValues() {
			list = append(list, jsonValue(entry))
		}
		return list
	case *common.AnyValue_KvlistValue:
		return map[string]any(readAttributes(v.KvlistValue.GetValues()))
	}
	return nil
}

// first returns the value of the first of keys that has one.
func (a attributes) first(keys ...string) any {
	for _, key := range keys {
		if value := a[key]; value != nil && value != "" {
			return value
		}
	}
	return nil
}

func (a attributes) text(keys ...string) string { return eval.Text(a.first(keys...)) }

// maxNumber keeps sums of tokens and costs finite.
const maxNumber = 1e12

// number is like first, for a number that some exporters send as text. It returns nil unless the number is from 0 to maxNumber.
func (a attributes) number(keys ...string) *float64 {
	if n, err := strconv.ParseFloat(a.text(keys...), 64); err == nil && n >= 0 && n <= maxNumber {
		return &n
	}
	return nil
}

func (a attributes) count(keys ...string) int {
	if n := a.number(keys...); n != nil {
		return int(*n)
	}
	return 0
}

// object is like first, for an object. It returns nil for any other value.
func (a attributes) object(keys ...string) attributes {
	object, _ := a.first(keys...).(map[string]any)
	return object
}

// indexed gathers the keys prefix.N.rest into one object for each N, in order of N.
func (a attributes) indexed(prefix string) []attributes {
	byIndex := map[int]attributes{}
	for key, value := range a {
		tail, found := strings.CutPrefix(key, prefix+".")
		digits, rest, _ := strings.Cut(tail, ".")
		if index, err := strconv.Atoi(digits); found && err == nil {
			if byIndex[index] == nil {
				byIndex[index] = attributes{}
			}
			byIndex[index][rest] = value
		}
	}
	var list []attributes
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		list = append(list, byIndex[index])
	}
	return list
}

// jsonDecoder decodes the attributes that hold JSON as text. It applies the limits on values to them, which checkLimits cannot.
type jsonDecoder struct {
	counter event.Counter
	// err is set once a text exceeds a limit. No text is decoded from then on.
	err error
}

// decode returns value, decoded if it is JSON text: SDKs that lack nested
// attributes send them that way.
func (j *jsonDecoder) decode(value any) any {
	text, isText := value.(string)
	data := []byte(text)
	if !isText || j.err != nil || !json.Valid(data) {
		return value
	}
	if _, j.err = j.counter.AddJSON(data, 0); j.err != nil {
		return value
	}
	_ = eval.DecodeJSON(data, &value) // It is valid.
	return value
}

// objects returns the objects in a list, which may be JSON text.
func (j *jsonDecoder) objects(value any) (found []attributes) {
	list, _ := j.decode(value).([]any)
	for _, entry := range list {
		if object, ok := entry.(map[string]any); ok {
			found = append(found, object)
		}
	}
	return found
}

// object returns an object, which may be JSON text, or nil.
func (j *jsonDecoder) object(value any) attributes {
	object, _ := j.decode(value).(map[string]any)
	return object
}

// arguments returns a tool call's arguments as JSON with sorted keys, or nil. Text that is not JSON becomes a JSON string.
func (j *jsonDecoder) arguments(value any) json.RawMessage {
	if value == nil || value == redactedText {
		return nil
	}
	raw, _ := json.Marshal(j.decode(value)) // What was decoded can be encoded.
	return raw
}

// texts returns the entries of a list, or a lone value, as texts.
func texts(value any) (found []string) {
	list, isList := value.([]any)
	if !isList && value != nil {
		list = []any{value}
	}
	for _, entry := range list {
		found = append(found, eval.Text(entry))
	}
	return found
}
