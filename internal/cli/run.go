package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/runner"
)

func init() { commands = append(commands, newRun) }

func newRun(a *console) *cobra.Command {
	t := &runState{}
	t.work.options.Command = runner.RunCommand
	t.keep = func(ctx context.Context, x *runner.Execution, _ *eval.Run, verdict *gate.Report) error {
		return t.guard.writeRun(ctx, a, t.output, x, t.gate.enabled() && (verdict == nil || !verdict.Passed))
	}
	cmd := &cobra.Command{
		Use:   "run --config SUITE",
		Short: "Run a golden set, score it, and gate it against a baseline",
		Example: `  assay run --config evals/configs/qa.yaml
  assay run --config evals/configs/qa.yaml --baseline evals/baselines/qa.json --report report.json
  assay run --config evals/configs/qa.yaml --dry-run`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.run(cmd, t) },
	}
	configFlag(cmd, &t.config, true)
	cmd.Flags().StringVarP(&t.output, "output", "o", "results/run-{timestamp}.json", "the run `FILE` to write")
	cmd.Flags().StringVar(&t.outputs, "outputs", "", "score the outputs of this earlier `RUN` again, with no call to the target")
	cmd.Flags().StringVar(&t.gate.report, "report", "", "write the gate's report to this `FILE`")
	t.work.add(cmd)
	t.work.addTarget(cmd)
	t.distribute.add(cmd)
	t.gate.add(cmd)
	t.guard.add(cmd)
	t.gate.addBaseline(cmd)
	for _, name := range []string{"model", "variant", "repeats"} {
		cmd.MarkFlagsMutuallyExclusive("outputs", name)
	}
	return cmd
}
