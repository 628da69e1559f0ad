package template

import (
	"fmt"
	"reflect"

	structures "github.com/nikolalohinski/gonja/v2/builtins/control_structures"
	"github.com/nikolalohinski/gonja/v2/nodes"
	"github.com/nikolalohinski/gonja/v2/tokens"

	"github.com/assay/assay/internal/eval"
)

// adapt notes the names in the engine's tree, and rewrites it where a prompt
// needs more than the engine has options for.
func (t *Template) adapt() (err error) {
	var all []any
	collect(reflect.ValueOf(t.jinja.parsed.Root()), map[any]bool{}, &all)
	for _, node := range all {
		switch n := node.(type) {
		case *nodes.Name:
			t.note(use{n.Name.Val, n.Name.Line})
		case *nodes.FilterCall:
			if !environment().Filters.Exists(n.Name) {
				return t.unknown("filter", n.Name, n.Token, "default", "join", "length", "lower", "replace", "tojson", "trim", "truncate", "upper")
			}
		case *nodes.TestCall:
			if !environment().Tests.Exists(n.Name) {
				return t.unknown("test", n.Name, n.Token, "defined", "undefined", "none", "string", "number", "mapping")
			}
		}
	}
	for _, node := range all {
		t.jinja.rewrite(node)
	}
	return nil
}

func (t *Template) unknown(kind, name string, token *tokens.Token, common ...string) error {
	return eval.Problem{Position: t.at(token.Line), Cause: fmt.Sprintf("there is no %s %q", kind, name), Fix: eval.Suggest(name, common)}
}

// collect lists every node of a tree. It goes by reflection because the
// engine's own walker enters neither expressions nor statements.
func collect(v reflect.Value, seen map[any]bool, all *[]any) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return
		}
		node := reflect.NewAt(v.Type().Elem(), v.UnsafePointer()).Interface() // v may come from an unexported field
		if _, token := node.(*tokens.Token); !token && !seen[node] {
			seen[node], *all = true, append(*all, node)
			collect(v.Elem(), seen, all)
		}
	case reflect.Interface:
		collect(v.Elem(), seen, all)
	case reflect.Struct:
		for i := range v.NumField() {
			collect(v.Field(i), seen, all)
		}
	case reflect.Slice, reflect.Map:
		for _, element := range v.Seq2() {
			collect(element, seen, all)
		}
	}
}

func (j *jinja) rewrite(node any) {
	switch n := node.(type) {
	case *nodes.Output:
		n.Expression, n.Alternative, n.Condition = through(n.Expression, textFilter), through(n.Alternative, textFilter), j.lenient(n.Condition)
	case *structures.IfControlStructure:
		for i, condition := range n.Conditions {
			n.Conditions[i] = j.lenient(condition)
		}
	case *structures.ForControlStructure:
		n.ObjectEvaluator, n.IfCondition = through(n.ObjectEvaluator, entriesFilter), through(j.lenient(n.IfCondition), mustFilter)
		meter(n.BodyWrapper, n.Recursive)
	case *nodes.Macro:
		meter(n.Wrapper, true)
	case *nodes.BinaryExpression:
		if n.Operator.Token.Type == tokens.Or { // {{ nickname or name }}
			n.Left = j.lenient(n.Left)
		}
	case *nodes.FilteredExpression:
		if first := n.Filters[0].Name; first != "default" && first != "d" {
			// Some filters would take an error for text.
			n.Filters = append([]*nodes.FilterCall{{Token: n.Position(), Name: validFilter}}, n.Filters...)
		} else if name, ok := n.Expression.(*nodes.Name); ok {
			j.optional[name.Name.Val] = true
		}
	case *nodes.GetItem:
		n.Node = through(n.Node, indexableFilter)
	case *nodes.List:
		eachThrough(n.Val, mustFilter)
	case *nodes.Tuple:
		eachThrough(n.Val, mustFilter)
	}
}

// lenient lets what a condition reads be absent.
func (j *jinja) lenient(e nodes.Expression) nodes.Expression {
	switch n := e.(type) {
	case *nodes.Name:
		j.optional[n.Name.Val] = true
		return through(e, orNoneFilter)
	case *nodes.GetAttribute, *nodes.GetItem:
		return through(e, orNoneFilter)
	case *nodes.Negation:
		n.Term = j.lenient(n.Term)
	case *nodes.BinaryExpression:
		n.Left, n.Right = j.lenient(n.Left), j.lenient(n.Right)
	case *nodes.FilteredExpression:
		if n.Filters[0].Name != orNoneFilter {
			n.Expression = j.lenient(n.Expression)
		}
	case *nodes.TestExpression:
		n.Expression = through(n.Expression, orNoneFilter)
		for i, argument := range n.Test.Args {
			n.Test.Args[i] = j.lenient(argument)
		}
	}
	return e
}

func through(e nodes.Expression, filter string) nodes.Expression {
	if e == nil {
		return nil
	}
	return &nodes.FilteredExpression{Expression: e, Filters: []*nodes.FilterCall{{Token: e.Position(), Name: filter}}}
}

func eachThrough(expressions []nodes.Expression, filter string) {
	for i, e := range expressions {
		expressions[i] = through(e, filter)
	}
}

// meter makes a body count its runs, so that a template without end is an
// error rather than a hang or an overflowing stack.
func meter(body *nodes.Wrapper, recursive bool) {
	cost := 1
	if recursive {
		cost = maxSteps / maxCalls
	}
	step := &nodes.Output{Start: body.Location, Expression: through(&nodes.Integer{Location: body.Location, Val: cost}, stepFilter)}
	body.Nodes = append([]nodes.Node{step}, body.Nodes...)
}
