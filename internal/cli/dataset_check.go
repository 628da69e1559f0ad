package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
)

func newDatasetCheck(c *console) *cobra.Command {
	var request app.DatasetRequest
	var maxAge string
	cmd := &cobra.Command{
		Use:   "check [DATASET]",
		Short: "Find invalid rows, duplicates and cases that nobody has reviewed lately",
		Long: `Find invalid rows, duplicates and cases that nobody has reviewed lately. With
--config, also check that each case has what the suite's prompts and metrics need.

Exits 2 on an invalid row, and 1 on a duplicate or, if --max-age is given, a case
whose reviewed_at (or else added_at) is older or missing.`,
		Example: `  assay dataset check evals/datasets/qa.jsonl
  assay dataset check --config evals/configs/qa.yaml --max-age 90d`,
		Args: datasetArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			age, err := parseMaxAge(maxAge)
			if err != nil {
				return err
			}
			request.Path = cmp.Or(args...)
			found, err := c.app.CheckDataset(request, age)
			if err != nil {
				return err
			}
			r, enforceAge := found.Findings, cmd.Flags().Changed("max-age")
			failures := len(r.Duplicates) + len(found.Problems)
			if enforceAge {
				failures += len(r.Stale) + len(r.BadDates) + len(r.Undated)
			}
			return cmp.Or(checkPage(found.Path, r, failures, enforceAge).Print(c.stdout), found.Problems.Err(), failIf(failures > 0))
		},
	}
	datasetFlags(cmd, &request)
	cmd.Flags().StringVar(&maxAge, "max-age", "180d",
		"list cases not reviewed within this `AGE`; if the flag is given, they fail the check")
	return cmd
}

func checkPage(path string, r *dataset.Findings, failures int, enforceAge bool) *report.Page {
	page := &report.Page{}
	if failures > 0 {
		page.Title(report.Bad, fmt.Sprintf("%s: %s, %s to fix", path, eval.Count(r.Cases, "case"), eval.Count(failures, "thing")))
	} else {
		page.Title(report.Good, fmt.Sprintf("%s: %s, no invalid rows or duplicates", path, eval.Count(r.Cases, "case")))
	}
	header := []string{"case", "line", "same input as", "on line", "expects"}
	listFindings(page, "Duplicates", header, r.Duplicates, func(d dataset.Duplicate) []string {
		expects := "the same"
		if d.Conflict {
			expects = "another answer"
		}
		return []string{d.ID, strconv.Itoa(d.Line), d.Of.ID, strconv.Itoa(d.Of.Line), expects}
	})
	dated := func(d dataset.DatedCase) []string { return []string{d.ID, strconv.Itoa(d.Line), d.Date} }
	listFindings(page, "Not reviewed since "+r.Since.Format(time.DateOnly), []string{"case", "line", "last seen"}, r.Stale, dated)
	listFindings(page, "Unclear dates, to be written as 2026-03-01", []string{"case", "line", "date"}, r.BadDates, dated)
	listFindings(page, "Fields that may be misspelt", []string{"field", "nearest", "cases", "first line"}, r.Misspellings,
		func(m dataset.Misspelling) []string {
			return []string{m.Field, m.Known, eval.Thousands(m.Cases), strconv.Itoa(m.Line)}
		})
	if enforceAge {
		listFindings(page, "No reviewed_at or added_at", []string{"case", "line"}, r.Undated, func(c dataset.CaseRef) []string {
			return []string{c.ID, strconv.Itoa(c.Line)}
		})
	} else if len(r.Undated) > 0 {
		page.Line(report.Faint, "Age unknown for %s with no reviewed_at or added_at.", eval.Count(len(r.Undated), "case"))
	}
	return page
}
