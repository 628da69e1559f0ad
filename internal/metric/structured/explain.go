package structured

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/text"
)

// condition is one of the parts of an expression that && joins.
type condition struct {
	// program is nil for a part that cannot run by itself.
	program  *vm.Program
	operands []operand
}

// operand is a part of an expression whose value helps to explain the result.
type operand struct {
	source  string
	program *vm.Program
}

func conditionsOf(node ast.Node, compile func(source string) (*vm.Program, error)) []condition {
	if both, ok := node.(*ast.BinaryNode); ok && (both.Operator == "&&" || both.Operator == "and") {
		return append(conditionsOf(both.Left, compile), conditionsOf(both.Right, compile)...)
	}
	var c condition
	c.program, _ = compile(node.String())
	add := func(source string) {
		if program, err := compile(source); err == nil {
			c.operands = append(c.operands, operand{source, program})
		}
	}
	for _, side := range comparedNodes(node) {
		if len(variableNames(side)) > 0 { // A constant is plain to see.
			add(side.String())
		}
	}
	if c.operands == nil {
		for _, name := range variableNames(node) {
			add(name)
		}
	}
	return []condition{c}
}

var comparisons = []string{"==", "!=", "<", "<=", ">", ">=", "in", "contains", "startsWith", "endsWith", "matches"}

// comparedNodes returns both sides of each comparison that logical operators join.
func comparedNodes(node ast.Node) []ast.Node {
	switch n := node.(type) {
	case *ast.UnaryNode:
		return comparedNodes(n.Node)
	case *ast.ConditionalNode:
		return slices.Concat(comparedNodes(n.Cond), comparedNodes(n.Exp1), comparedNodes(n.Exp2))
	case *ast.BinaryNode:
		if slices.Contains(comparisons, n.Operator) {
			return []ast.Node{n.Left, n.Right}
		}
		return append(comparedNodes(n.Left), comparedNodes(n.Right)...)
	}
	return nil
}

// explain shows the result, with the values that the failed conditions compared.
func (e *expression) explain(result any, values map[string]any) string {
	parts := []string{fmt.Sprintf("%s is %v", eval.Clip(e.source, 100), result)}
	for _, c := range e.conditions {
		if c.program != nil {
			if passed, _ := expr.Run(c.program, values); passed == true {
				continue
			}
		}
		for _, o := range c.operands {
			value, err := expr.Run(o.program, values) // It may fail where && or || would not have reached it.
			if part := eval.Clip(o.source, 60) + " is " + formatValue(value); err == nil && !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
	}
	return text.JoinFirst(parts, 7)
}
