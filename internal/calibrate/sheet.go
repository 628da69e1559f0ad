package calibrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
)

// Instructions tells a person how to label the value at index among a run's
// definitions. rubric, if not "", replaces the one that the run has.
func Instructions(definitions []eval.Definition, index int, rubric string) string {
	d := definitions[index]
	main := index
	for main > 0 && !definitions[main].Main {
		main--
	}
	switch rubric = cmp.Or(rubric, definitions[main].Rubric); {
	case !d.Main && d.Rubric != "":
		return d.Rubric
	case rubric == "":
		return fmt.Sprintf("Is the output a good answer to the input? As its label, write pass or fail, or a number from %g to %g.",
			d.Min, d.Max)
	case !d.Main:
		return fmt.Sprintf("Grade %s only.\n\n%s", d.Name, rubric)
	}
	return rubric
}

// RubricFor returns the rubric of the subject's judge, filled in for a case. It is "" with no judge or no case.
func (s Subject) RubricFor(c *eval.Case) string {
	if s.Judge == nil || c == nil {
		return ""
	}
	return s.Judge.LabellingGuide(c)
}

// Sheet lays results out for labelling. It shows no score, reason or model, so as not to bias the labels.
func Sheet(results []*eval.Result, rubric func(*eval.Result) string) dataset.Sheet {
	sheet := dataset.Sheet{Columns: []string{"id", "input", "context", "expected", "trace", "output", "label", "notes", "rubric"}}
	for _, r := range results {
		row := map[string]any{
			"id": r.CaseID, "input": eval.InputText(r.Input), "expected": r.Expected, "output": r.TextWithCalls(), "rubric": rubric(r),
		}
		if r.Trace != nil {
			row["trace"] = traceCell(&r.Output)
		}
		if len(r.Context) == 1 {
			row["context"] = r.Context[0]
		} else if len(r.Context) > 1 {
			row["context"] = r.Context
		}
		sheet.Rows = append(sheet.Rows, row)
	}
	if !slices.ContainsFunc(results, func(r *eval.Result) bool { return r.Expected != nil }) {
		sheet.Columns = slices.DeleteFunc(sheet.Columns, func(column string) bool { return column == "expected" })
	}
	if !slices.ContainsFunc(results, func(r *eval.Result) bool { return r.Trace != nil }) {
		sheet.Columns = slices.DeleteFunc(sheet.Columns, func(column string) bool { return column == "trace" })
	}
	return sheet
}

// traceCell returns an output's steps as text that fits a spreadsheet's cell, which holds 32,767 UTF-16 units.
func traceCell(output *eval.Output) string {
	const limit = 30_000
	text, _ := output.Steps().Excerpt(limit)
	return text
}

// HasTraceCell reports whether a labelled row shows a trace as Sheet writes it.
func HasTraceCell(row *eval.Case) bool { return strings.HasPrefix(row.Text("trace"), "1. ") }
