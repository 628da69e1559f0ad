package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/suite"
)

func init() { commands = append(commands, newCheck) }

func newCheck(a *console) *cobra.Command {
	var current, config string
	var g gateFlags
	var files overwriteGuard
	cmd := &cobra.Command{
		Use:   "check --baseline FILE --current RUN",
		Short: "Gate two finished runs, with no call",
		Long: `Gate two finished runs, with no call. The rules come from the current run, unless
--config is given. With no way to ask again, a drop that could be chance is
inconclusive; assay run --baseline can settle it.`,
		Example: "  assay check --baseline evals/baselines/qa.json --current run.json --output report.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var problems problem.List
			problems.Add(problem.Position{}, g.removeOldReport())
			baseline, err := g.readBaseline(cmd)
			problems.Add(problem.Position{}, err)
			run, err := runfile.Read(current)
			if problems.Add(problem.Position{}, err); len(problems) > 0 {
				return problems
			}
			rules := run.Gate
			var s *suite.Suite
			if config != "" {
				if s, err = suite.Load(config, a.stderr); s != nil {
					defer s.Close()
				}
				if err != nil {
					return err
				}
				rules = s.Gate
			}
			files.needForce = datasetOf(current, run)
			if err := files.check(a, s, []string{current, g.baseline}, outputFile{path: g.report}); err != nil {
				return err
			}
			view, err := decideWithoutRetries(cmd.Context(), baseline, run, rules, g.accept)
			if err != nil {
				return err
			}
			return a.conclude(cmd.Context(), view, &g)
		},
	}
	g.add(cmd)
	g.addBaseline(cmd)
	files.add(cmd)
	configFlag(cmd, &config, false)
	cmd.Flags().StringVar(&current, "current", "", "the `RUN` file to gate")
	cmd.Flags().StringVarP(&g.report, "output", "o", "", "write the report to this `FILE`")
	_ = cmd.MarkFlagRequired("baseline")
	_ = cmd.MarkFlagRequired("current")
	return cmd
}

// decideWithoutRetries gates a finished run under these rules.
func decideWithoutRetries(ctx context.Context, baseline, run *eval.Run, rules eval.Gate, accept string) (report.View, error) {
	verdict, err := gate.Decide(ctx, gate.Input{Baseline: baseline, Current: run, Gate: rules, Accept: accept})
	return report.View{Run: run, Gate: verdict}, err
}
