package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/failures"
	"github.com/assay/assay/internal/report"
)

func newFailures(c *console) *cobra.Command {
	var request app.FailuresRequest
	cmd := &cobra.Command{
		Use:   "failures [RUN]",
		Short: "Group a run's failures into kinds, and count each kind",
		Long: `Group a run's failures into kinds, and count each kind. RUN is a run file, a run's id,
or a dataset with recorded outputs. By default it is the newest run.
Ten kinds need no model. With --config, the suite's judge groups the other failures,
and if nothing has scored the outputs, it also decides which of them failed.`,
		Example: `  assay failures results/run.json
  assay failures results/run.json --config evals/configs/qa.yaml --baseline evals/baselines/qa.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Run = cmp.Or(args...)
			result, err := c.app.Failures(cmd.Context(), request)
			switch {
			case result == nil:
				return err
			case result.Estimate != nil:
				return estimatePage(result.Estimate).Print(c.stdout)
			case result.Report.Judge != "":
				return cmp.Or(c.printWithBill(report.Failures(result.Report), result.Bill), err)
			}
			page := report.Failures(result.Report)
			if hint := judgeHint(result.Report); hint != "" && !request.NoJudge && request.Config == "" {
				page.Line(report.Faint, "%s", hint)
			}
			return cmp.Or(page.Print(c.stdout), err)
		},
	}
	costFlags(cmd, &request.Request)
	configFlag(cmd, &request.Config, false)
	cmd.Flags().Lookup("config").Usage = "the `SUITE` whose judge_model groups the failures that need a model"
	cmd.Flags().BoolVar(&request.NoJudge, "no-judge", false, "find only the kinds that need no model")
	cmd.Flags().StringVar(&request.Baseline, "baseline", "", "say which kinds grew since this baseline, run or dataset `FILE`")
	cmd.Flags().StringVarP(&request.Output, "output", "o", "", "write the kinds, with the id of every case, to this JSON `FILE`")
	return cmd
}

func judgeHint(r *failures.Report) string {
	switch {
	case !r.Scored:
		return "Nothing has scored these outputs, so a wrong answer goes unseen. To have a judge look for those, add --config SUITE."
	case r.NoKind != nil:
		return "To have a judge group the " + eval.Count(r.NoKind.Count, "case") + " with no kind, add --config SUITE."
	}
	return ""
}
