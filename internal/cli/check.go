package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/suite"
)

func init() { commands = append(commands, newCheck) }

func newCheck(a *app) *cobra.Command {
	var current, config string
	var g gateFlags
	cmd := &cobra.Command{
		Use:   "check --baseline FILE --current RUN",
		Short: "Gate two finished runs, with no call",
		Long: `Gate two finished runs, with no call. The rules come from the current run, unless
--config is given. With no way to ask again, a drop that could be chance is
inconclusive; assay run --baseline can settle it.`,
		Example: "  assay check --baseline evals/baselines/qa.json --current run.json --output report.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var problems eval.Problems
			baseline, err := g.settle(cmd)
			problems.Add(eval.Position{}, err)
			problems.Add(eval.Position{}, g.writable(current, config))
			run, err := runfile.Read(current)
			if problems.Add(eval.Position{}, err); len(problems) > 0 {
				return problems
			}
			view, err := a.oneLook(cmd.Context(), baseline, run, config, g.accept)
			if err != nil {
				return err
			}
			return a.conclude(cmd.Context(), view, &g)
		},
	}
	g.add(cmd)
	g.addBaseline(cmd)
	configFlag(cmd, &config, false)
	cmd.Flags().StringVar(&current, "current", "", "the `RUN` file to gate")
	cmd.Flags().StringVarP(&g.report, "output", "o", "", "write the report to this `FILE`")
	_ = cmd.MarkFlagRequired("baseline")
	_ = cmd.MarkFlagRequired("current")
	return cmd
}

// oneLook gates a finished run under its own rules, or under those of the suite at config.
func (a *app) oneLook(ctx context.Context, baseline, run *eval.Run, config, accept string) (report.View, error) {
	rules := run.Gate
	if config != "" {
		s, err := suite.Load(config, a.stderr)
		if s != nil {
			defer s.Close()
		}
		if err != nil {
			return report.View{}, err
		}
		rules = s.Gate
	}
	verdict, err := gate.Decide(ctx, gate.Input{Baseline: baseline, Current: run, Gate: rules, Accept: accept})
	return report.View{Run: run, Gate: verdict}, err
}
