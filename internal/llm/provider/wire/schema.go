package wire

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// withOrderedProperties returns a value in which each JSON Schema has its properties in the order of its "required" list, and
// then the others by name. A model writes them in the order that it gets, so "reasoning" must be able to come before "answer".
func withOrderedProperties(value any) any {
	switch value := value.(type) {
	case []any:
		list := slices.Clone(value)
		for i := range list {
			list[i] = withOrderedProperties(list[i])
		}
		return list
	case map[string]any:
		object := maps.Clone(value)
		for key, inner := range value {
			object[key] = withOrderedProperties(inner)
		}
		properties, _ := object["properties"].(map[string]any)
		if required, _ := object["required"].([]any); len(required) > 0 && len(properties) > 1 {
			object["properties"] = inOrder(properties, required)
		}
		return object
	}
	return value
}

func inOrder(object map[string]any, first []any) json.RawMessage {
	rank := func(name string) uint { return uint(slices.IndexFunc(first, func(n any) bool { return n == name })) } // -1 comes last
	names := slices.Sorted(maps.Keys(object))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	members := make([]string, len(names))
	for i, name := range names {
		member := eval.Text(map[string]any{name: object[name]})
		members[i] = member[1 : len(member)-1]
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}")
}
