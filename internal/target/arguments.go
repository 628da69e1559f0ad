package target

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/subprocess"
)

// answerFields would give the answer away, so no function gets them.
var answerFields = []string{"expected", "output", "label", "must_include", "test", "checks", "notes"}

// wholeCase is the name of a parameter that gets the whole case, wherever it stands.
const wholeCase = "case"

// inputNames are what people call the parameter that takes the input.
var inputNames = []string{"question", "query", "text", "message", "user_input", "user_message"}

// inputParameter returns the name of a first parameter that stands for the input, unless the cases have a field of that name, or "".
func inputParameter(s subprocess.Signature) string {
	takesInput := func(p subprocess.Parameter) bool { return p.Name == "input" || p.Name == "prompt" }
	if len(s.Parameters) == 0 || s.Parameters[0].Optional || slices.ContainsFunc(s.Parameters, takesInput) ||
		!slices.Contains(inputNames, s.Parameters[0].Name) {
		return ""
	}
	return s.Parameters[0].Name
}

// visibleFields returns the case as a function sees it: its id and fields, without those that give the answer away.
func visibleFields(c *eval.Case) map[string]any {
	fields := map[string]any{}
	maps.Copy(fields, c.Fields)
	for _, name := range answerFields {
		delete(fields, name)
	}
	fields["id"] = c.ID
	return fields
}

// fields returns what a function that takes the whole case is called with.
func (a *application) fields(call Call, q renderedPrompt, traceparent string) map[string]any {
	fields := visibleFields(call.Case)
	if a.prompts.user != nil {
		fields["prompt"] = q.prompt
	}
	if a.prompts.system != nil {
		fields["system_prompt"] = q.system
	}
	if traceparent != "" {
		fields["traceparent"] = traceparent
	}
	maps.Copy(fields, call.turnFields(q))
	return fields
}

// onRequest returns the values that a function gets, even where the case has no such field, if it has a parameter for them.
func onRequest(q renderedPrompt) map[string]any {
	return map[string]any{"input": q.prompt, "prompt": q.prompt, "messages": openAIMessages(q.messages), "session_id": rand.Text()}
}

// request returns the call of the function for a case. Its error is a problem.Problem.
func (f *functionCaller) request(s subprocess.Signature, call Call, q renderedPrompt, traceparent string) (subprocess.Request, error) {
	if f.Convention == eval.Promptfoo {
		return subprocess.Request{Function: f.function, Args: f.providerArguments(call, q, f.Node == "")}, nil
	}
	fields, extra := f.fields(call, q, traceparent), onRequest(q)
	// Where only some cases have the field, the others lack it by mistake, and their input is no stand-in.
	if name := inputParameter(s); name != "" && !f.anyCaseHas(name) {
		if extra[name] = fields["input"]; extra[name] == nil {
			extra[name] = q.prompt
		}
	}
	return bind(f.function, s, fields, extra)
}

// takesWholeCase reports whether a function is called with the case as its one argument, and not with fields by name.
func takesWholeCase(s subprocess.Signature, fields map[string]any) bool {
	if len(s.Parameters) == 0 {
		return !s.Known || s.MoreArgs
	}
	first := s.Parameters[0]
	if first.KeywordOnly || first.TakesPlainValue() {
		return false
	}
	_, namesField := fields[first.Name]
	needsMore := slices.ContainsFunc(s.Parameters[1:], func(p subprocess.Parameter) bool { return !p.Optional && fields[p.Name] != nil })
	if s.Wrapped && !namesField && !needsMore {
		return true // The decorator must be filling in the other parameters.
	}
	return !slices.ContainsFunc(s.Parameters[1:], func(p subprocess.Parameter) bool { return !p.Optional })
}

// bind gives each parameter its value, from the case's fields or else from extra. Its error is a problem.Problem.
func bind(f subprocess.Function, s subprocess.Signature, fields, extra map[string]any) (subprocess.Request, error) {
	request := subprocess.Request{Function: f, Args: []any{fields}}
	if takesWholeCase(s, fields) {
		return request, nil
	}
	if len(s.Parameters) == 0 && !s.MoreKeywords {
		return request, problem.New("the function has no parameter, so it would answer every case alike", `add one, such as "input"`)
	}
	request.Args, request.Keywords = []any{}, map[string]any{}
	if s.MoreKeywords {
		maps.Copy(request.Keywords, fields)
	}
	for _, p := range s.Parameters {
		value, found := fields[p.Name]
		switch {
		case p.Name == wholeCase && (!found || !p.TakesPlainValue()):
			value, found = fields, true
		case !found:
			value, found = extra[p.Name]
		}
		switch {
		case found && (value != nil || !p.Optional):
			request.Keywords[p.Name] = value
		case !p.Optional:
			return request, missingField(p.Name, fields)
		}
		if p.PositionalOnly {
			request.Positional = append(request.Positional, p.Name)
		}
	}
	if len(request.Keywords) == 0 {
		return request, missingField(s.Parameters[0].Name, fields)
	}
	return request, nil
}

func missingField(name string, fields map[string]any) error {
	if slices.Contains(answerFields, eval.FieldName(name)) {
		return problem.New(fmt.Sprintf("the function has the parameter %q, and that field would give the answer away", name),
			"remove the parameter, or give it a default")
	}
	return problem.New(fmt.Sprintf("the function has the parameter %q, but the case shows it only %s",
		name, strings.Join(slices.Sorted(maps.Keys(fields)), ", ")),
		"name the parameter after one of these or give it a default; a hidden field is never passed\n"+
			fmt.Sprintf("  to pass it the input, add this to the suite: fields: {input: input, %s: input}", name))
}

// reads returns the fields that the function's source shows it to read.
func (f *functionCaller) reads() eval.Reads {
	code, _ := os.ReadFile(f.function.File) // Preflight reports a missing file
	reads := eval.ReadsOfCode(string(code))
	if f.Convention == eval.Promptfoo {
		reads.Add(eval.Reads{Fields: []string{"input"}})
	} else if s := f.function.DeclaredSignature(); !takesWholeCase(s, nil) && len(s.Parameters) > 0 {
		var names []string
		for _, p := range s.Parameters {
			names = append(names, p.Name)
		}
		if s.Parameters[0].TakesPlainValue() && !s.MoreKeywords && !slices.Contains(names, wholeCase) {
			reads = eval.Reads{}
		}
		reads.Add(eval.Reads{Fields: names})
		if slices.Contains(names, "prompt") || slices.Contains(names, "messages") || inputParameter(s) != "" {
			reads.Add(eval.Reads{Fields: []string{"input"}})
		}
	}
	reads.Fields = slices.DeleteFunc(reads.Fields, func(name string) bool { return name == "output" || name == "label" || name == "notes" })
	return reads
}
