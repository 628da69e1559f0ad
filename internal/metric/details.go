package metric

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// RunDetails names what the user's own code is told of how an answer came about.
func RunDetails() []string { return []string{"trace", "documents", "ended"} }

// ReadsOfRunDetails returns the fields of a recorded row that code which uses these names depends on.
func ReadsOfRunDetails(names []string) (reads eval.Reads) {
	for i, fields := range [][]string{{"trace", "transcript"}, {"documents"}, {"ended", "finished"}} {
		if slices.Contains(names, RunDetails()[i]) {
			reads.Add(eval.Reads{Fields: fields})
		}
	}
	return reads
}

// RunDetail returns one of RunDetails as a JSON value, or nil if it is unknown. A case's own field of that name takes its place,
// unless the target gave something else: suites have used these names for their own data.
func (in *Input) RunDetail(name string) any {
	own := in.Case.Fields[name]
	switch name {
	case "documents":
		if recorded, _ := eval.ParseDocuments(own); in.Documents == nil || own != nil && eval.Text(recorded) == eval.Text(in.Documents) {
			return own
		}
		return objectsWithKeys(in.Documents, map[string]any{"id": "", "text": "", "score": nil})
	case "trace":
		if _, partial := in.Trace.Partial(); own != nil && in.Trace == nil || partial || in.TraceDropped {
			return own // On a part of a trace, "this tool was never called" could pass wrongly.
		}
		return objectsWithKeys(in.Steps(), map[string]any{"role": "", "text": "", "name": "", "failed": false})
	}
	if own != nil {
		return own
	}
	return string(cmp.Or(in.Ended, eval.EndDone))
}

// objectsWithKeys converts a list of structs to JSON objects, each of which has at least the keys of defaults.
func objectsWithKeys(list any, defaults map[string]any) []any {
	objects := []any{}
	_ = eval.DecodeJSON([]byte(eval.Text(list)), &objects) // It has just been encoded.
	for _, entry := range objects {
		for key, value := range defaults {
			if object := entry.(map[string]any); object[key] == nil {
				object[key] = value
			}
		}
	}
	return append([]any{}, objects...)
}
