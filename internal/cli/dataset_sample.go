package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
)

func newDatasetSample(c *console) *cobra.Command {
	var request app.SheetRequest
	var seed uint64
	cmd := &cobra.Command{
		Use:     "sample RUN --output SHEET",
		Short:   "Write a sheet of random outputs, without their scores, for a person to label",
		Example: "  assay dataset sample results/run.json --n 50 --output sheet.xlsx",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if request.Cases < 1 {
				return problem.New(fmt.Sprintf("--n is %d", request.Cases), "give a whole number from 1 up")
			}
			request.RunFile, request.Seed = args[0], ifGiven(cmd, "seed", &seed)
			value, cases, err := c.app.WriteLabelSheet(request)
			if err != nil {
				return err
			}
			page := &report.Page{}
			page.Title(report.Plain, fmt.Sprintf("Wrote %s to %s, with no scores.", eval.Count(cases, "random case"), request.Output))
			if cases < calibrate.MinLabels {
				page.Line(report.Warning, "warning: assay calibrate needs at least %d labels before it trusts a judge", calibrate.MinLabels)
			}
			page.Line(report.Plain, "Once its label column is filled in: assay calibrate --config %s --metric %s --labels %s --run %s",
				cmp.Or(request.Config, "SUITE"), value, request.Output, request.RunFile)
			return page.Print(c.stdout)
		},
	}
	configFlag(cmd, &request.Config, false)
	cmd.Flags().Lookup("config").Usage = "the `SUITE`'s YAML file, to fill in a rubric that uses a case's fields"
	cmd.Flags().IntVar(&request.Cases, "n", 50, "pick `N` cases")
	cmd.Flags().StringVarP(&request.Output, "output", "o", "", "the .xlsx or .csv `SHEET` to write")
	cmd.Flags().StringVar(&request.Metric, "metric", "", "the `NAME` of the score to compare the labels with (default: the first judge)")
	cmd.Flags().Uint64Var(&seed, "seed", 0, "the same `SEED` picks the same cases (default: from the run's id)")
	forceFlag(cmd, &request.Force)
	cmd.Flags().Lookup("force").Usage = "replace SHEET, with any labels in it"
	_ = cmd.MarkFlagRequired("output")
	return cmd
}
