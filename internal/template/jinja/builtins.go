package jinja

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// arguments are those of a call, as the template gave them.
type arguments struct {
	positional []any
	names      []string
	named      []any
}

// call is a use of a filter, a test, a method or a function.
type call struct {
	*renderer
	// in is the value that is filtered or tested, or whose method is called.
	in any
	// args has a value for each parameter. rest has the extra arguments, if the signature ends in *.
	args []any
	rest arguments
}

func (c call) text(i int) string { return needText(c.args[i]) }
func (c call) int(i int) int     { return needInt(c.args[i]) }
func (c call) bool(i int) bool   { return isTruthy(c.args[i]) }

// builtinFuncs maps signatures, such as "trim(chars=none)", to their functions. Aliases follow the name, separated by spaces.
type builtinFuncs map[string]func(c call) any

// returnsNone wraps a method that has no result.
func returnsNone(do func(c call)) func(call) any {
	return func(c call) any {
		do(c)
		return nil
	}
}

type builtin struct {
	name     string
	params   []string
	defaults []any // for the last parameters
	variadic bool
	run      func(c call) any
}

type builtinTable map[string]*builtin

func newTable(groups ...builtinFuncs) builtinTable {
	t := builtinTable{}
	for _, group := range groups {
		for signature, run := range group {
			names, params, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
			b := &builtin{name: strings.Fields(names)[0], run: run}
			for param := range strings.SplitSeq(params, ", ") {
				name, value, optional := strings.Cut(param, "=")
				if b.variadic = name == "*"; name != "" && !b.variadic {
					b.params = append(b.params, name)
				}
				if optional {
					b.defaults = append(b.defaults, defaultValue(value))
				}
			}
			for name := range strings.FieldsSeq(names) {
				t[name] = b
			}
		}
	}
	return t
}

func defaultValue(text string) any {
	switch {
	case text == "none":
		return nil
	case text == "true" || text == "false":
		return text == "true"
	case text[0] == '\'':
		return strings.Trim(text, "'")
	case text == "0.0":
		return 0.0
	}
	integer, _ := strconv.Atoi(text)
	return integer
}

func badCall(format string, args ...any) *Error {
	return staticError(fmt.Sprintf(format, args...), "correct the arguments")
}

// bind matches arguments to parameters.
func (b *builtin) bind(args arguments) (values []any, rest arguments) {
	given := min(len(args.positional), len(b.params))
	if rest.positional = args.positional[given:]; len(rest.positional) > 0 && !b.variadic {
		panic(b.argumentError("has too many arguments"))
	}
	for i, name := range args.names {
		switch at := slices.Index(b.params, name); {
		case at >= 0 && at < given:
			panic(b.argumentError(fmt.Sprintf("is given %q twice", name)))
		case at < 0 && !b.variadic:
			panic(b.argumentError(fmt.Sprintf("has no argument %q", name)))
		case at < 0:
			rest.names, rest.named = append(rest.names, name), append(rest.named, args.named[i])
		}
	}
	values = args.positional[:given:given]
	for i := given; i < len(b.params); i++ {
		if at := slices.Index(args.names, b.params[i]); at >= 0 {
			values = append(values, args.named[at])
		} else if at = i - len(b.params) + len(b.defaults); at >= 0 {
			values = append(values, b.defaults[at])
		} else {
			panic(b.argumentError(fmt.Sprintf("needs the argument %q", b.params[i])))
		}
	}
	return values, rest
}

func (b *builtin) argumentError(how string) *Error {
	return staticError(b.name+" "+how, "its arguments are ("+strings.Join(b.params, ", ")+")")
}

func (r *renderer) apply(b *builtin, in any, args arguments) any {
	r.enter()
	defer r.leave()
	values, rest := b.bind(args)
	result := b.run(call{r, in, values, rest})
	trackChanges(b.name, in, result)
	switch b.name {
	case "default", "length", "first", "last", "get", "append", "defined", "undefined", "none": // these take no longer for a large value
	default:
		r.spend(1, size(in)+size(result))
	}
	return result
}

type library struct {
	filters, tests, globals                                       builtinTable
	texts, lists, tuples, dicts, integers, floats, loops, cyclers builtinTable
	// methodNames lists the methods of every type, sorted.
	methodNames []string
}

var (
	loadLibrary   sync.Once
	loadedLibrary *library
)

// builtins builds its tables on first use, to keep the program's start-up fast.
func builtins() *library {
	loadLibrary.Do(func() {
		l := library{
			filters:  newTable(textFilters(), listFilters(), numberFilters(), dataFilters(), htmlFilters()),
			tests:    newTable(tests()),
			globals:  newTable(globals()),
			texts:    newTable(textMethods(), textPredicates()),
			lists:    newTable(tupleMethods(), listMethods()),
			tuples:   newTable(tupleMethods()),
			dicts:    newTable(dictMethods()),
			integers: newTable(integerMethods()),
			floats:   newTable(floatMethods()),
			loops:    newTable(loopMethods()),
			cyclers:  newTable(cyclerMethods()),
		}
		for _, t := range []builtinTable{l.texts, l.lists, l.dicts, l.integers, l.floats, l.loops, l.cyclers} {
			l.methodNames = slices.AppendSeq(l.methodNames, maps.Keys(t))
		}
		slices.Sort(l.methodNames)
		l.methodNames = slices.Compact(l.methodNames)
		loadedLibrary = &l
	})
	return loadedLibrary
}

func unknownName(kind, name string, choices []string) *Error {
	return &Error{Cause: fmt.Sprintf("there is no %s %.60q", kind, name), Unknown: name, Choices: choices, failsForAnyValue: true}
}

func (l *library) filter(name string) *builtin {
	if name == "random" {
		panic(notRepeatable(name))
	}
	return l.filters.find("filter", name)
}

func notRepeatable(name string) *Error {
	return staticError(name+" is not available, since a case must give the same text in every run", "put the choice in the dataset")
}

func (l *library) test(name string) *builtin { return l.tests.find("test", name) }

func (t builtinTable) find(kind, name string) *builtin {
	if t[name] == nil {
		panic(unknownName(kind, name, slices.Sorted(maps.Keys(t))))
	}
	return t[name]
}

func (l *library) methodsOf(v any) builtinTable {
	switch v := v.(type) {
	case string, dataText, markup:
		return l.texts
	case *list:
		if v.kind == plainKind {
			return l.lists
		}
		if v.kind < viewKind {
			return l.tuples
		}
	case *dict:
		return l.dicts
	case *loop:
		return l.loops
	case *cycler:
		return l.cyclers
	}
	if isInteger(v) {
		return l.integers
	}
	if isFloat(v) {
		return l.floats
	}
	return nil
}
