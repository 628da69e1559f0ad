package calibrate

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// PickSamples picks n of a run's cases at random, or all if there are fewer, and returns
// one sample of each that has an output. They are in random order.
func PickSamples(run *eval.Run, n int, seed uint64) []*eval.Result {
	random := rand.New(rand.NewPCG(seed, 0))
	cases, _ := answered(run)
	random.Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	picked := make([]*eval.Result, min(n, len(cases)))
	for i := range picked {
		picked[i] = &cases[i][random.IntN(len(cases[i]))]
	}
	return picked
}

// WithCaseFields gives a labelled row the fields of the suite's case with its id and
// input, since a sheet leaves out those that only templates use.
func WithCaseFields(row *eval.Case, cases map[string]*eval.Case) *eval.Case {
	c := cases[row.ID]
	if whole := withRecordedTrace(row, c); whole != nil {
		return whole
	}
	if c == nil || !sameText(c.Input(), row.Input()) {
		return withAttachments(row, cases)
	}
	fields := maps.Clone(c.Fields)
	// The suite's own output and label, if it has any, belong to another output.
	delete(fields, "output")
	delete(fields, "label")
	if c.Hashes.WithCalls != "" {
		_, unread := c.RecordedOutput()
		maps.DeleteFunc(fields, func(name string, _ any) bool {
			name = eval.Fold(name)
			return name == "tool_calls" || slices.Contains(c.RecordedFields(), name) && unread[name] == nil
		})
	}
	for name, value := range row.Fields {
		// A sheet's rubric and input are laid out for the reader, and are not the case's own fields.
		if name != "rubric" && name != "input" || fields[name] == nil {
			fields[name] = value
		}
	}
	if whole, err := eval.NewCaseWith(fields, row.Position, c.FindAttachment); err == nil {
		return whole
	}
	return row
}

// withRecordedTrace returns the suite's recorded row whose trace a sheet's row shows, with the label. It is nil if there is none.
func withRecordedTrace(row, c *eval.Case) *eval.Case {
	if c == nil || !HasTraceCell(row) {
		return nil
	}
	for _, trial := range append([]*eval.Case{c}, c.Trials...) {
		if output, _ := trial.RecordedOutput(); output.Trace != nil && sameText(traceCell(&output), row.Text("trace")) {
			whole := *trial
			whole.Fields, whole.Position, whole.Trials = maps.Clone(trial.Fields), row.Position, nil
			whole.Fields["label"], whole.Fields["notes"] = row.Fields["label"], row.Fields["notes"]
			return &whole
		}
	}
	return nil
}

// withAttachments gives a row that only names its attachments the input of a case that has
// them. The id may not find that case, as spreadsheets turn 007 into 7.
func withAttachments(row *eval.Case, cases map[string]*eval.Case) *eval.Case {
	if CheckAttachments(row) == nil {
		return row
	}
	for _, c := range cases {
		if c.Attachments() == nil || !sameText(c.Input(), row.Input()) {
			continue
		}
		fields := maps.Clone(row.Fields)
		fields["input"] = c.Fields["input"]
		if whole, err := eval.NewCaseWith(fields, row.Position, c.FindAttachment); err == nil {
			return whole
		}
	}
	return row
}

// CheckAttachments refuses a row whose input names attachments that WithCaseFields did not find,
// since a judge would grade without them.
func CheckAttachments(row *eval.Case) problem.List {
	if row.Messages != nil || !eval.HasPlaceholder(row.Input()) {
		return nil
	}
	return problem.List{problem.At(row.Position,
		fmt.Sprintf("case %q names an attachment, and no case in the suite's dataset has this input with that file", row.ID),
		"restore the file and its case, or remove this label")}
}

// normalizeText removes the differences that saving a sheet can cause: white space and Unicode composition.
func normalizeText(text string) string {
	return strings.Join(strings.Fields(norm.NFC.String(text)), " ")
}

func sameText(a, b string) bool { return normalizeText(a) == normalizeText(b) }

func findLabelled(samples []eval.Result, row *eval.Case) *eval.Result {
	text := row.Text("output")
	calls, _ := row.RecordedCalls()
	// Trials of an agent often end with the same words, and only their traces tell them apart.
	trace := ""
	if output, _ := row.RecordedOutput(); HasTraceCell(row) {
		trace = row.Text("trace")
	} else if output.Trace != nil {
		trace = traceCell(&output)
	}
	for i := range samples {
		r := &samples[i]
		if trace != "" && r.Trace != nil {
			if sameText(trace, traceCell(&r.Output)) {
				return r
			}
			continue
		}
		shown := r.TextWithCalls()
		if !row.Has("output") || sameText(text, shown) || sameText((&eval.Output{Text: text, ToolCalls: calls}).TextWithCalls(), shown) {
			return r
		}
	}
	return nil
}

// RowsInRun keeps the rows that label an output of the run.
func RowsInRun(rows []*eval.Case, run *eval.Run) []*eval.Case {
	cases, index := answered(run)
	return slices.DeleteFunc(rows, func(row *eval.Case) bool {
		i, found := index[row.ID]
		return !found || findLabelled(cases[i], row) == nil
	})
}

// FindResults finds the result of a run that each row labels: by its id, or else, as
// spreadsheets turn the id 007 into 7, by its input and output. The error is a problem.List.
func FindResults(rows []Labelled, run *eval.Run) ([]*eval.Result, error) {
	cases, _ := answered(run)
	byCase, byInput := map[string][]eval.Result{}, map[string][]eval.Result{}
	for _, samples := range cases {
		input := normalizeText(eval.InputText(samples[0].Input))
		byCase[samples[0].CaseID], byInput[input] = samples, append(byInput[input], samples...)
	}
	results := make([]*eval.Result, len(rows))
	var problems problem.List
	for i, row := range rows {
		c := row.Case
		if results[i] = findLabelled(byCase[c.ID], c); results[i] == nil && c.Has("output") {
			results[i] = findLabelled(byInput[normalizeText(c.Input())], c)
		}
		if results[i] != nil {
			continue
		}
		cause := fmt.Sprintf("the run has no answer to case %q", c.ID)
		if byCase[c.ID] != nil {
			cause = fmt.Sprintf("the output labelled for case %q is not the run's output", c.ID)
		}
		problems.AddAt(c.Position, problem.New(cause, "give the run that the sheet was made from, or leave out --run"))
	}
	return results, problems.Err()
}

// answered groups by case the results that have an output.
func answered(run *eval.Run) (cases [][]eval.Result, index map[string]int) {
	return eval.GroupByCase(slices.DeleteFunc(slices.Clone(run.Results), func(r eval.Result) bool { return r.Error != "" }))
}
