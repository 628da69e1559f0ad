package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
)

func newBaseline(c *console) *cobra.Command {
	var request app.RunRequest
	cmd := &cobra.Command{
		Use:   "baseline --config SUITE --output FILE",
		Short: "Record the baseline that later runs are gated against",
		Long: `Record the baseline that later runs are gated against. Each case is run three times.

An existing FILE is replaced only if the new run is complete and passes the full
gate against it, or with --accept. So a worse run cannot replace the baseline by accident.`,
		Example: `  assay baseline --config evals/configs/qa.yaml --output evals/baselines/qa.json
  assay baseline --config evals/configs/qa.yaml --output evals/baselines/qa.json --accept "a cheaper model"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd, c.app.Baseline, request) },
	}
	runFlags(cmd, &request)
	cmd.Flags().StringVarP(&request.Output, "output", "o", "", "the baseline `FILE` to write or replace")
	_ = cmd.MarkFlagRequired("output")
	cmd.Flags().Lookup("repeats").DefValue = strconv.Itoa(app.BaselineRepeats)
	return cmd
}
