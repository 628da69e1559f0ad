package cli

import (
	"cmp"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
)

func newCalibrate(c *console) *cobra.Command {
	var request app.CalibrateRequest
	var pass float64
	cmd := &cobra.Command{
		Use:   "calibrate --config SUITE [--labels FILE]",
		Short: "Measure a judge against people's labels, and say whether to trust it",
		Example: `  assay calibrate --config evals/configs/qa.yaml --labels sheet.xlsx
  assay calibrate --config evals/configs/qa.yaml --labels sheet.xlsx --run results/run.json
  assay calibrate --config evals/configs/qa.yaml --cascade --run results/run.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			request.Pass = ifGiven(cmd, "pass", &pass)
			request.Problems = append(request.Problems, checkCalibrateValues(cmd, request, pass)...)
			result, err := c.app.Calibrate(cmd.Context(), request)
			switch {
			case result == nil:
				return err
			case result.Estimate != nil:
				return estimatePage(result.Estimate).Print(c.stdout)
			case result.Proposal != nil:
				return cmp.Or(c.printWithBill(report.Proposal(result.Proposal), result.Bill), err)
			}
			err = cmp.Or(c.printWithBill(report.Calibration(result.Report), result.Bill), err, failIf(!result.Report.Trusted))
			if result.Unused {
				c.say("for the gate to use this result, give the judge a calibration file in the suite, "+
					"as in calibration: %s.calibration.json", result.Report.Metric)
			}
			return err
		},
	}
	requestFlags(cmd, &request.Request)
	flags := cmd.Flags()
	flags.StringVar(&request.Labels, "labels", "",
		"a dataset `FILE` whose rows have output and label (default: the labels entered on the web page)")
	flags.StringVar(&request.Encoding, "encoding", "", "the `ENCODING` of the labels, if not UTF-8")
	flags.StringVar(&request.Metric, "metric", "",
		"the `NAME` of the score to compare with the labels, or win_rate for the pairwise judge (default: the only judge)")
	flags.StringVar(&request.RunFile, "run", "", "also correct the mean of this `RUN`, which the labelled outputs came from")
	flags.StringVarP(&request.Output, "output", "o", "", "the `FILE` to write (default: the judge's calibration in the suite)")
	flags.Float64Var(&request.MinKappa, "min-kappa", calibrate.DefaultMinKappa,
		"the lowest `KAPPA` (agreement with the labels) at which the judge is trusted")
	flags.Float64SliceVar(&request.LabelScale, "label-scale", nil, "the `WORST,BEST` of graded labels, if not the metric's")
	flags.Lookup("label-scale").DefValue = ""
	flags.Float64Var(&pass, "pass", 0, "if labels are pass or fail, the lowest `SCORE` that counts as a pass (default: the metric's min)")
	flags.BoolVar(&request.Cascade, "cascade", false,
		"instead of using labels, propose which scores of a cascade's small model to escalate")
	flags.Float64Var(&request.CascadeTarget, "target", calibrate.DefaultTarget,
		"with --cascade, the `SHARE` of outputs on which the cascade must agree with the strong judge")
	flags.IntVar(&request.CascadeSamples, "n", 200, "with --cascade, have both models judge `N` outputs")
	return cmd
}

func checkCalibrateValues(cmd *cobra.Command, r app.CalibrateRequest, pass float64) (problems problem.List) {
	require := func(ok bool, flag, fix string) {
		if !ok {
			problems = append(problems, problem.New(fmt.Sprintf("--%s is %s", flag, cmd.Flags().Lookup(flag).Value), fix))
		}
	}
	ends := r.LabelScale
	require(r.MinKappa > 0 && r.MinKappa <= 1, "min-kappa", "give a kappa above 0 and up to 1, such as 0.7")
	require(r.CascadeTarget > 0 && r.CascadeTarget < 1, "target", "give a share between 0 and 1, such as 0.95")
	require(r.CascadeSamples > 0, "n", "give a whole number from 1 up")
	require(ends == nil || len(ends) == 2 && ends[0] < ends[1] && !math.IsInf(ends[1]-ends[0], 0), "label-scale",
		"give the worst and the best label, such as 1,5")
	require(!math.IsNaN(pass) && !math.IsInf(pass, 0), "pass", "give a score on the metric's scale")
	return problems
}
