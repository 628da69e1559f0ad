package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/distribute"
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

// distribute gives the job and env a leader of workers if --distribute asks for one. The caller calls stop.
func (a *app) distribute(ctx context.Context, t *trial, env *runner.Env, job *runner.Job) (stop func(), err error) {
	if !t.distribute.on {
		return func() {}, nil
	}
	if t.work.spending.Batch {
		return nil, flagProblem("the run that is being resumed uses --batch, which workers do not", "resume it without --distribute")
	}
	say := func(format string, args ...any) {
		if a.terminalWidth() > 0 {
			fmt.Fprint(a.stderr, wipe) // The progress bar draws itself again.
		}
		a.say(format, args...)
	}
	leader, err := distribute.NewLeader(ctx, *env, job, distribute.Options{CapUSD: t.work.spending.MaxCostUSD, Wait: t.distribute.wait, Say: say})
	if err != nil {
		return nil, err
	}
	job.Remote, env.Dial = leader, leader.Dial
	return func() {
		if err := leader.Close(); err != nil {
			a.say("warning: %s", err)
		}
	}, nil
}
