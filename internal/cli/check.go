package cli

import (
	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
)

func newCheck(c *console) *cobra.Command {
	var request app.CheckRequest
	cmd := &cobra.Command{
		Use:   "check --baseline FILE --current RUN",
		Short: "Gate a finished run against a baseline, without calling a model",
		Long: `Gate a finished run against a baseline, without calling a model. The rules come from the
current run, unless --config is given. This command cannot retry a case, so a drop that
could be chance is inconclusive. To have such cases retried, use assay run --baseline.`,
		Example: "  assay check --baseline evals/baselines/qa.json --current run.json --output report.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			request.Problems = checkValues(cmd)
			result, err := c.app.Check(cmd.Context(), request)
			if err != nil {
				return err
			}
			return c.printAndPublish(cmd.Context(), result)
		},
	}
	verdictFlags(cmd, &request.Gate)
	baselineFlags(cmd, &request.Gate)
	forceFlag(cmd, &request.Force)
	configFlag(cmd, &request.Config, false)
	cmd.Flags().StringVar(&request.Current, "current", "", "the `RUN` file to gate")
	cmd.Flags().StringVarP(&request.Gate.Report, "output", "o", "", "write the report to this JSON `FILE`")
	_ = cmd.MarkFlagRequired("baseline")
	_ = cmd.MarkFlagRequired("current")
	return cmd
}
