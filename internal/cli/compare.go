package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/report"
)

func newCompare(c *console) *cobra.Command {
	var request app.CompareRequest
	cmd := &cobra.Command{
		Use:   "compare --config SUITE [RUN RUN...]",
		Short: "Judge runs, models or variants against each other, and rank them",
		Long: `Judge runs, models or variants against each other, and rank them.

Name the old candidate first. With none named, the suite's variants are compared;
a single one is compared with the suite's own settings.`,
		Example: `  assay compare --config evals/configs/qa.yaml --model claude-sonnet-5-5 --model claude-sonnet-5-6
  assay compare --config evals/configs/qa.yaml results/old.json results/new.json`,
		RunE: func(cmd *cobra.Command, runs []string) error {
			request.RunFiles = runs
			result, err := c.app.Compare(cmd.Context(), request)
			if result == nil {
				return err
			}
			if result.Estimate != nil {
				return estimatePage(result.Estimate).Print(c.stdout)
			}
			return errors.Join(c.printWithBill(report.Comparison(result.Comparison), result.Bill), err)
		},
	}
	requestFlags(cmd, &request.Request)
	selectionFlags(cmd, &request.Options)
	cmd.Flags().StringVarP(&request.Output, "output", "o", "results/compare-{timestamp}.json", "the comparison `FILE` to write")
	cmd.Flags().StringArrayVar(&request.Models, "model", nil, "run this `MODEL` as a candidate; may be repeated")
	cmd.Flags().StringArrayVar(&request.Variants, "variant", nil, "run this `VARIANT` as a candidate; may be repeated")
	cmd.Flags().BoolVar(&request.Resume, "resume", false, "continue the same comparison, which was interrupted")
	return cmd
}

func (c *console) printWithBill(page *report.Page, bill app.Bill) error {
	page.Heading("%s", report.CostSummary(bill.Usage, bill.Savings))
	return page.Print(c.stdout)
}
