package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runner"
)

func init() { datasetCommands = append(datasetCommands, newDatasetCheck) }

type datasetCheck struct {
	goldenSet
	maxAge string
	// enforceAge means that the user set the age, so cases beyond it fail the check.
	enforceAge bool
}

func newDatasetCheck(a *console) *cobra.Command {
	var o datasetCheck
	cmd := &cobra.Command{
		Use:   "check [DATASET]",
		Short: "Find faulty rows, duplicates and cases that nobody has reviewed lately",
		Long: `Find faulty rows, duplicates and cases that nobody has reviewed lately. With
--config, also check that each case has what the suite's prompts and metrics need.

Exits 2 on a faulty row, and 1 on a duplicate or, if --max-age is given, a case
whose reviewed_at (or else added_at) is older or missing.`,
		Example: `  assay dataset check evals/datasets/qa.jsonl
  assay dataset check --config evals/configs/qa.yaml --max-age 90d`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.enforceAge = cmd.Flags().Changed("max-age")
			return o.run(a, args)
		},
	}
	o.addFlags(cmd)
	cmd.Flags().StringVar(&o.maxAge, "max-age", "180d", "how long a review lasts, such as 90d or 6mo")
	return cmd
}

func (o *datasetCheck) run(a *console, args []string) error {
	age, err := parseMaxAge(o.maxAge)
	if err != nil {
		return err
	}
	defer o.close()
	if err := o.find(a, args); err != nil {
		return err
	}
	review := &dataset.Review{Since: time.Now().Add(-age)}
	problems := o.each(o.path, review.Add)
	if o.suite != nil {
		// A run's own first pass finds the faulty rows again, with what the suite needs of the others.
		problems = nil
		job, err := runner.Prepare(o.suite, runner.Options{Repeats: 1 << 20})
		if problems.Add(problem.Position{}, err); err == nil {
			problems.Add(problem.Position{}, job.Close())
		}
	}
	if review.Cases == 0 {
		return problems.Err()
	}
	findings := len(review.Duplicates)
	if o.enforceAge {
		findings += len(review.Stale) + len(review.BadDates) + len(review.Undated)
	}
	switch err := o.show(a, o.page(review, findings+len(problems)), review); {
	case err != nil:
		return err
	case len(problems) > 0:
		return problems
	case findings > 0:
		return exitFailed
	}
	return nil
}

// parseMaxAge is parseAge with days as the default unit and no minutes, since 6m would be taken for half a year.
func parseMaxAge(text string) (time.Duration, error) {
	spelled := text
	if _, err := strconv.Atoi(text); err == nil {
		spelled += "d"
	}
	if age, _, err := parseAge(spelled); err == nil && !strings.HasSuffix(text, "m") && !strings.HasSuffix(text, "s") {
		return age, nil
	}
	return 0, flagProblem("--max-age is "+eval.Quote(text), "give hours, days, weeks, months or years, such as 90d or 6mo")
}

func (o *datasetCheck) page(r *dataset.Review, faults int) *report.Page {
	page := &report.Page{}
	if faults > 0 {
		page.Title(report.Bad, fmt.Sprintf("%s: %s, %s to mend", o.path, report.Count(r.Cases, "case"), report.Count(faults, "thing")))
	} else {
		page.Title(report.Good, fmt.Sprintf("%s: %s, no faulty rows or duplicates", o.path, report.Count(r.Cases, "case")))
	}
	listFindings(page, "Duplicates", []string{"case", "line", "repeats", "line", "expects"}, r.Duplicates, func(d dataset.Duplicate) []string {
		expects := "the same"
		if d.Conflict {
			expects = "another answer"
		}
		return []string{d.ID, strconv.Itoa(d.Line), d.Of.ID, strconv.Itoa(d.Of.Line), expects}
	})
	dated := func(d dataset.Dated) []string { return []string{d.ID, strconv.Itoa(d.Line), d.Date} }
	listFindings(page, "Not reviewed since "+r.Since.Format(time.DateOnly), []string{"case", "line", "last seen"}, r.Stale, dated)
	listFindings(page, "Unclear dates, to be written as 2026-03-01", []string{"case", "line", "date"}, r.BadDates, dated)
	listFindings(page, "Fields that may be misspelt", []string{"field", "nearest", "cases", "first line"}, r.Misspellings, func(m dataset.Misspelling) []string {
		return []string{m.Field, m.Known, report.Thousands(m.Cases), strconv.Itoa(m.Line)}
	})
	if o.enforceAge {
		listFindings(page, "No reviewed_at or added_at", []string{"case", "line"}, r.Undated, func(c dataset.Ref) []string { return []string{c.ID, strconv.Itoa(c.Line)} })
	} else if len(r.Undated) > 0 {
		page.Line(report.Faint, "Age unknown for %s with no reviewed_at or added_at.", report.Count(len(r.Undated), "case"))
	}
	return page
}
