package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
)

func newBaseline(c *console) *cobra.Command {
	var flags runFlagValues
	var all bool
	cmd := &cobra.Command{
		Use:   "baseline [SUITE]",
		Short: "Record the baseline that later runs are gated against",
		Long: `Record the baseline that later runs are gated against. Each case is run three times.
SUITE may be left out where there is only one.

An existing baseline is replaced only if the new run is complete and passes the full
gate against it, or with --accept. So a worse run cannot replace the baseline by accident.`,
		Example: `  assay baseline
  assay baseline evals/configs/qa.yaml --accept "a cheaper model"
  assay baseline --all`,
		Args: func(cmd *cobra.Command, args []string) error {
			if all {
				return nil
			}
			return cobra.MaximumNArgs(1)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			request := flags.request(cmd)
			if all {
				test, err := testRequest(request, args)
				if test.Record = true; err != nil {
					return err
				}
				return c.test(cmd.Context(), test)
			}
			if err := chooseSuite(&request, args, "assay baseline --all"); err != nil {
				return err
			}
			return c.run(cmd.Context(), c.app.Baseline, request)
		},
	}
	flags.add(cmd)
	cmd.Flags().StringVarP(&flags.Output, "output", "o", "",
		"the baseline `FILE` to write or replace (default: the suite's baseline key, or ../baselines/FILE.json beside its folder)")
	cmd.Flags().BoolVar(&all, "all", false, "record every suite that assay test would find, under the paths given or the working folder")
	flags.addBaselineDir(cmd, "output")
	cmd.Flags().Lookup("repeats").DefValue = strconv.Itoa(app.BaselineRepeats)
	for _, name := range []string{"case", "failed", "sample", "seed"} { // They are taken only to say why a baseline refuses them.
		_ = cmd.Flags().MarkHidden(name)
	}
	return cmd
}
