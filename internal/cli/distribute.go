package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/runner"
)

// distributeFlags hand a run's samples to workers.
type distributeFlags struct {
	on   bool
	wait time.Duration
}

func (d *distributeFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&d.on, "distribute", false, "hand the work to the workers of a PostgreSQL store")
	cmd.Flags().DurationVar(&d.wait, "worker-wait", 30*time.Second, "with --distribute, how long to go without a worker before stopping")
	cmd.MarkFlagsMutuallyExclusive("distribute", "batch")
}

// distribute gives the job a leader of workers if --distribute asks for one. The caller calls stop.
func (a *console) distribute(ctx context.Context, t *runState, env runner.Env, job *runner.Job) (stop func(), err error) {
	if !t.distribute.on {
		return func() {}, nil
	}
	if t.work.spending.Batch {
		return nil, flagProblem("the run that is being resumed uses --batch, which workers do not", "resume it without --distribute")
	}
	options := cluster.CoordinatorOptions{CapUSD: t.work.spending.MaxCostUSD, Wait: t.distribute.wait, Say: a.say}
	leader, err := cluster.NewCoordinator(ctx, env, job, options)
	if err != nil {
		return nil, err
	}
	job.Remote = leader
	return func() {
		if err := leader.Close(); err != nil {
			a.say("warning: %s", err)
		}
	}, nil
}
