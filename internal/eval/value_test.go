package eval

import (
	"testing"

	"github.com/assay/assay/internal/testkit"
)

func TestMapLeavesCopiesAValueAndVisitsKeysInOrder(t *testing.T) {
	t.Parallel()
	value := map[string]any{"b": []any{"x", nil, []any{}}, "a": map[string]any{"c": true}}
	var visited []any
	mapped := MapLeaves(value, func(leaf any) any {
		visited = append(visited, leaf)
		return len(visited)
	})
	testkit.Equal(t, "the leaves", visited, []any{true, "x", nil})
	testkit.Equal(t, "the copy", Text(mapped), `{"a":{"c":1},"b":[2,3,[]]}`)
	testkit.Equal(t, "the original", Text(value), `{"a":{"c":true},"b":["x",null,[]]}`)
}
