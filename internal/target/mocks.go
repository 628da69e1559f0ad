package target

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// mockSet is a case's mocks, and which of them have answered a call of the sample.
type mockSet struct {
	mocks []eval.Mock
	used  []bool
}

func newMockSet(mocks []eval.Mock) *mockSet { return &mockSet{mocks, make([]bool, len(mocks))} }

// take returns the mock that answers a call, or nil. Of those that match, only the ones that name the most arguments count. They
// answer in their order, and the last one answers from then on, so that a tool can answer differently after a change.
func (s *mockSet) take(call eval.ToolCall) *eval.Mock {
	arguments, chosen := argumentsOf(call), -1
	for i, mock := range s.mocks {
		if mock.Name != call.Name || !hasArguments(arguments, mock.Arguments) {
			continue
		}
		if chosen < 0 {
			chosen = i
		} else if more := len(mock.Arguments) - len(s.mocks[chosen].Arguments); more > 0 || more == 0 && s.used[chosen] {
			chosen = i
		}
	}
	if chosen < 0 {
		return nil
	}
	s.used[chosen] = true
	return &s.mocks[chosen]
}

// hasArguments reports whether a call has each of the wanted arguments. It may have others too.
func hasArguments(arguments, wanted map[string]any) bool {
	for name, value := range wanted {
		if !sameJSON(arguments[name], value) {
			return false
		}
	}
	return true
}

// sameJSON compares JSON values. 5 equals 5.0, and two long ids that differ in their last digit do not.
func sameJSON(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		other, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, other, sameJSON)
	case []any:
		other, ok := b.([]any)
		return ok && slices.EqualFunc(a, other, sameJSON)
	case json.Number:
		other, ok := b.(json.Number)
		if !ok || !strings.ContainsAny(string(a+other), ".eE") {
			return a == other
		}
		x, _ := a.Float64()
		y, _ := other.Float64()
		return x == y
	}
	return a == b
}
