package eval

import (
	"testing"

	"github.com/assay/assay/internal/testkit"
)

func TestGroupByCaseKeepsTheOrderAndLeavesItsInputAlone(t *testing.T) {
	t.Parallel()
	b0, b1, a0, b2 := Result{CaseID: "b"}, Result{CaseID: "b", Repeat: 1}, Result{CaseID: "a"}, Result{CaseID: "b", Repeat: 2}
	results := []Result{b0, b1, a0, b2}
	cases, index := GroupByCase(results)
	testkit.Equal(t, "cases", cases, [][]Result{{b0, b1, b2}, {a0}})
	testkit.Equal(t, "index", index, map[string]int{"b": 0, "a": 1})
	_ = append(cases[1], a0)
	testkit.Equal(t, "input", results, []Result{b0, b1, a0, b2})
}
