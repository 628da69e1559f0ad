package template

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/exec"

	"github.com/assay/assay/internal/eval"
)

// The filters that adapt puts into a tree, under names that no template can spell.
const (
	textFilter      = "<text>"
	validFilter     = "<valid>"
	orNoneFilter    = "<or none>"
	mustFilter      = "<must>"
	entriesFilter   = "<entries>"
	indexableFilter = "<indexable>"
	stepFilter      = "<step>"
	stepsName       = "<steps>"
)

// One rendering may take this many turns of a loop, or calls of a macro.
const (
	maxSteps = 100_000
	maxCalls = 5_000
)

func ownFilters() *exec.FilterSet {
	join, _ := builtins.Filters.Get("join")
	return exec.NewFilterSet(map[string]exec.FilterFunction{
		textFilter:      valid(func(in *exec.Value) any { return eval.Text(fromEngine(in)) }),
		validFilter:     valid(func(in *exec.Value) any { return in }),
		entriesFilter:   valid(entries),
		indexableFilter: valid(indexable),
		orNoneFilter:    orNone,
		mustFilter:      must,
		stepFilter:      step,
		"tojson":        toJSON,
		"fromjson":      valid(fromJSON),
		"join": func(e *exec.Evaluator, in *exec.Value, params *exec.VarArgs) *exec.Value {
			return join(e, exec.ToValue(entries(in)), params)
		},
	})
}

// valid makes a filter that passes an error on.
func valid(f func(in *exec.Value) any) exec.FilterFunction {
	return func(_ *exec.Evaluator, in *exec.Value, _ *exec.VarArgs) *exec.Value {
		if in.IsError() {
			return in
		}
		return exec.ToValue(f(in))
	}
}

// entries takes a text for a list of one, as a case's context is when it has one passage.
func entries(in *exec.Value) any {
	switch {
	case !in.IsString():
		return in
	case in.String() == "":
		return list{}
	}
	return list{in.String()}
}

// indexable makes [0] of a text its first character, where the engine would give a byte.
func indexable(in *exec.Value) any {
	if _, ours := in.Interface().(list); in.IsList() && !ours {
		return toEngine(fromEngine(in))
	}
	if in.IsString() {
		return listOf(strings.Split(in.String(), ""))
	}
	return in
}

func orNone(_ *exec.Evaluator, in *exec.Value, _ *exec.VarArgs) *exec.Value {
	if in.IsError() {
		return exec.AsValue(nil)
	}
	return in
}

// must stands where the engine would swallow an error, or print it as a value.
func must(_ *exec.Evaluator, in *exec.Value, _ *exec.VarArgs) *exec.Value {
	if in.IsError() {
		panic(in.Error())
	}
	return in
}

func step(e *exec.Evaluator, cost *exec.Value, _ *exec.VarArgs) *exec.Value {
	counter, _ := e.Environment.Context.Get(stepsName)
	steps := counter.(*int)
	if *steps += cost.Integer(); *steps > maxSteps {
		panic(fmt.Sprintf("it takes over %d turns of a loop or %d calls of a macro", maxSteps, maxCalls))
	}
	return exec.AsValue("")
}

// toJSON leaves <, & and ' alone: a prompt is no web page.
func toJSON(_ *exec.Evaluator, in *exec.Value, params *exec.VarArgs) *exec.Value {
	if in.IsError() {
		return in
	}
	indent := params.GetKeywordArgument("indent", 0).Integer()
	if len(params.Args) > 0 {
		indent = params.Args[0].Integer()
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", strings.Repeat(" ", min(max(indent, 0), 16)))
	if err := encoder.Encode(fromEngine(in)); err != nil {
		return exec.AsValue(err)
	}
	return exec.AsValue(strings.TrimSuffix(text.String(), "\n"))
}

func fromJSON(in *exec.Value) any {
	text := eval.Text(fromEngine(in))
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil || decoder.More() {
		return fmt.Errorf("%s is not JSON", eval.Quote(text))
	}
	return toEngine(value)
}

// boundedRange replaces the engine's range, which has no limit and leaves a goroutine behind a loop that breaks.
func boundedRange(params *exec.VarArgs) (list, error) {
	bounds := []int{0, 0, 1}
	into := bounds
	if len(params.Args) == 1 {
		into = bounds[1:]
	}
	for i, argument := range params.Args {
		if i >= len(into) || !argument.IsInteger() {
			return nil, errors.New("it takes up to three whole numbers")
		}
		into[i] = argument.Integer()
	}
	numbers := list{}
	for i, stop, by := bounds[0], bounds[1], bounds[2]; by >= 0 && i < stop || by < 0 && i > stop; i += by {
		if len(numbers) == maxSteps {
			return nil, fmt.Errorf("it gives over %d numbers", maxSteps)
		}
		numbers = append(numbers, i)
	}
	return numbers, nil
}
