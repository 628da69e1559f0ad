package structured

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/text"
	"github.com/assay/assay/internal/problem"
)

type exprOptions struct {
	Expr string `json:"expr" required:"true" doc:"An expression in the Expr language, such as len(output) < 500. It must give true, false or a number from 0 to 1."` //nolint:lll
}

// builtinVariables are what an expression sees beside the case's fields.
func builtinVariables() types.Map {
	return types.Map{
		"output": types.String, "output_json": types.Any, "context": types.Any, "tool_calls": types.Any,
		"case": types.Any, "id": types.String,
		"latency_ms": types.Float64, "cost_usd": types.Float64, "tokens": types.Int, "cut_off": types.Bool,
		// A case's own field can stand in for these.
		"first_token_ms": types.Any, "input_tokens": types.Any, "output_tokens": types.Any,
		"trace": types.Any, "documents": types.Any, "ended": types.Any,
	}
}

// expression is a compiled expression and the names that it reads.
type expression struct {
	source  string
	program *vm.Program
	names   []string
	// conditions are the parts that && joins, for explaining a failure.
	conditions []condition
}

func newExpr(o exprOptions, _ metric.Env) (metric.Metric, error) {
	e := &expression{source: text.NFC(o.Expr)}
	m := &metric.Stateless{Name: "expr", Settings: o, Grade: e.grade}
	tree, err := parser.Parse(e.source)
	if err == nil {
		known := builtinVariables()
		e.names = variableNames(tree.Node)
		if slices.Contains(e.names, "case") {
			m.Reads = eval.ReadsOfCode(e.source)
		}
		if slices.Contains(e.names, "tool_calls") {
			m.Reads.Add(readsToolCalls())
		}
		m.Reads.Add(metric.ReadsOfRunDetails(e.names))
		for _, name := range e.names {
			if known[name] == nil {
				known[name], m.Fields = types.Any, append(m.Fields, name)
			}
		}
		// A score that depends on the clock could not be compared with a baseline.
		compile := func(source string) (*vm.Program, error) {
			return expr.Compile(source, expr.Env(known), expr.DisableBuiltin("now"))
		}
		e.program, err = compile(e.source)
		e.conditions = conditionsOf(tree.Node, compile)
	}
	if err != nil {
		return nil, problem.AtKey("expr", "the expression is not valid: "+firstLine(err),
			`write it as in: len(output) < 500 && output contains "refund"`)
	}
	if slices.Contains([]reflect.Kind{reflect.String, reflect.Slice, reflect.Map}, e.program.Node().Type().Kind()) {
		return nil, problem.AtKey("expr", "the expression gives a text, list or map, which is neither true, false nor a number",
			`compare it with something, as in: lower(output) == "yes"`)
	}
	return m, nil
}

// nameFinder sorts an expression's identifiers into the values that it reads, and the names of its functions and local
// variables.
type nameFinder struct{ read, other []string }

// Visit implements ast.Visitor.
func (f *nameFinder) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		f.read = append(f.read, n.Value)
	case *ast.VariableDeclaratorNode:
		f.other = append(f.other, n.Name)
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			f.other = append(f.other, callee.Value)
		}
	}
}

func variableNames(root ast.Node) []string {
	finder := &nameFinder{other: []string{"$env"}}
	ast.Walk(&root, finder)
	slices.Sort(finder.read)
	return slices.DeleteFunc(slices.Compact(finder.read), func(name string) bool { return slices.Contains(finder.other, name) })
}

func (e *expression) grade(in *metric.Input) (eval.Score, error) {
	values := make(map[string]any, len(e.names))
	for _, name := range e.names {
		var err error
		if values[name], err = valueOf(name, in); err != nil {
			return eval.Score{}, err
		}
	}
	result, err := expr.Run(e.program, values)
	if err != nil {
		return eval.Score{}, errors.New("the expression failed: " + firstLine(err))
	}
	var value float64
	switch r := result.(type) {
	case bool:
		if r {
			value = 1
		}
	case int:
		value = float64(r)
	case float64:
		value = r
	default:
		return eval.Score{}, fmt.Errorf("the expression gave %s, which is neither true, false nor a number", formatValue(result))
	}
	switch {
	case value == 1:
		return metric.Pass(), nil
	case value >= 0 && value < 1:
		return metric.Partial(value, e.explain(result, values)), nil
	}
	return eval.Score{}, fmt.Errorf("the expression gave %v, which is outside 0 to 1", value)
}

func valueOf(name string, in *metric.Input) (any, error) {
	switch name {
	case "output":
		return text.NFC(in.Text), nil
	case "output_json":
		value, _ := parseOutput(in.Text, true)
		return exprValue(value), nil
	case "context":
		return in.Context, nil
	case "tool_calls":
		calls := make([]any, len(in.ToolCalls))
		for i, call := range decodeCalls(in.ToolCalls) {
			calls[i] = map[string]any{"name": call.name, "arguments": exprValue(call.arguments)}
		}
		return calls, nil
	case "latency_ms":
		return knownOrError(in.LatencyMS, "latency_ms is unknown: a recorded, cached or batched answer is not timed")
	case "first_token_ms":
		if in.FirstTokenMS == nil && in.Case.Has(name) {
			break // the dataset has its own field of that name
		}
		return knownOrError(in.FirstTokenMS, "first_token_ms is unknown: the answer was not streamed, or was recorded, cached or batched")
	case "cost_usd":
		return knownOrError(in.CostUSD, "cost_usd is unknown: the answer has no price")
	case "tokens", "input_tokens", "output_tokens":
		if name != "tokens" && in.Case.Has(name) {
			break
		}
		total, input, output := in.TokenCounts()
		count := map[string]*int{"tokens": total, "input_tokens": input, "output_tokens": output}[name]
		return knownOrError(count, name+" is unknown: the answer came with no such count")
	case "trace", "documents", "ended":
		value := in.RunDetail(name)
		if value == nil {
			return nil, fmt.Errorf("%s is unknown: the answer came without it, or with only a part", name)
		}
		return exprValue(value), nil
	case "cut_off":
		return in.CutOff, nil
	case "id":
		return in.Case.ID, nil
	case "case":
		return exprValue(in.Case.Fields), nil
	}
	return exprValue(in.Case.Fields[name]), nil
}

// knownOrError returns a figure, or an error if it is unknown. A 0 in its place would pass any limit.
func knownOrError[T int | float64](figure *T, unknown string) (any, error) {
	if figure == nil {
		return nil, errors.New(unknown)
	}
	return *figure, nil
}

// exprValue copies a JSON value with numbers that can be computed with, and text in NFC.
func exprValue(value any) any {
	switch v := value.(type) {
	case string:
		return text.NFC(v)
	case json.Number:
		if whole, err := v.Int64(); err == nil {
			return int(whole)
		}
		number, _ := v.Float64()
		return number
	case []any:
		list := make([]any, len(v))
		for i, entry := range v {
			list[i] = exprValue(entry)
		}
		return list
	case map[string]any:
		object := withNFCKeys(v)
		for key, entry := range object {
			object[key] = exprValue(entry)
		}
		return object
	}
	return value
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return eval.Clip(line, 200)
}
