package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
)

func newDatasetDiff(c *console) *cobra.Command {
	var request app.DatasetRequest
	var revision string
	var exitCode bool
	cmd := &cobra.Command{
		Use:   "diff (OLD NEW | DATASET --rev REVISION)",
		Short: "Compare two versions of a dataset, case by case",
		Long: `Compare two versions of a dataset, case by case. The order of the cases and the
file's format do not count, so a workbook can be compared with JSONL. An edited case
can no longer be compared with its scores in a baseline.`,
		Example: `  assay dataset diff old.jsonl evals/datasets/qa.jsonl
  assay dataset diff evals/datasets/qa.jsonl --rev origin/main`,
		Args: datasetArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			versions := slices.DeleteFunc(append([]string{request.Config, revision}, args...), func(s string) bool { return s == "" })
			if len(versions) != 2 {
				return problem.New("diff compares two versions", "give OLD and NEW, or one dataset and --rev REVISION")
			}
			oldPath := ""
			if revision == "" {
				oldPath, args = args[0], args[1:]
			}
			request.Path = cmp.Or(args...)
			d, err := c.app.DiffDataset(cmd.Context(), request, oldPath, revision)
			if err != nil {
				return err
			}
			differs := len(d.Added)+len(d.Removed)+len(d.Edited)+len(d.Annotated) > 0
			return cmp.Or(diffPage(d).Print(c.stdout), failIf(exitCode && differs))
		},
	}
	datasetFlags(cmd, &request)
	cmd.Flags().StringVar(&revision, "rev", "", "take the older version from this git `REVISION`")
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit 1 if the versions differ")
	return cmd
}

func diffPage(d dataset.DiffResult) *report.Page {
	page := &report.Page{}
	page.Title(report.Plain, fmt.Sprintf("%d added, %d removed, %d edited, %d annotated, %d unchanged",
		len(d.Added), len(d.Removed), len(d.Edited), len(d.Annotated), d.Unchanged))
	whole := func(c dataset.CaseChange) []string { return []string{c.ID, strconv.Itoa(c.Line), c.Input} }
	listFindings(page, "Added", []string{"case", "line", "input"}, d.Added, whole)
	listFindings(page, "Removed", []string{"case", "line", "input"}, d.Removed, whole)
	listFieldChanges(page, "Fields of edited cases, which the gate cannot compare with the baseline", d.Edited)
	listFieldChanges(page, "Changed outputs, labels and bookkeeping", d.Annotated)
	return page
}

func listFieldChanges(page *report.Page, heading string, changes []dataset.CaseChange) {
	var rows [][]string
	for _, c := range changes {
		for _, f := range c.Fields {
			old, current := fromFirstDifference(f.Old, f.New)
			rows = append(rows, []string{c.ID, strconv.Itoa(c.Line), f.Name, old, current})
		}
	}
	listFindings(page, heading, []string{"case", "line", "field", "was", "is"}, rows, func(row []string) []string { return row })
}

// fromFirstDifference drops a long shared start, so that the edit is in view.
func fromFirstDifference(old, current any) (string, string) {
	const lead, width = 15, 40
	a, b := []rune(eval.Text(old)), []rune(eval.Text(current))
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	show := func(value any, text []rune) string {
		switch {
		case value == nil:
			return "(absent)"
		case shared > 2*lead:
			return eval.Clip("…"+string(text[shared-lead:]), width)
		}
		return eval.Clip(string(text), width)
	}
	return show(old, a), show(current, b)
}
