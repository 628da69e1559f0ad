package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/production"
)

func newWorker(c *console) *cobra.Command {
	var listen string
	var o production.Options
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Take a share of the work in a PostgreSQL store",
		Long: `Take a share of the work in a PostgreSQL store: the events of assay serve, and the
samples of assay run --distribute. Suites come through the store, so a worker needs
only its address and the providers' keys.`,
		Example: "  assay worker --store postgres://assay@db/assay",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.work(cmd.Context(), listen, o) },
	}
	cmd.Flags().BoolVar(&o.AllowCode, "allow-code", false, "run the commands and code that suites name")
	cmd.Flags().StringVar(&listen, "listen", "", "serve /metrics and /healthz on this `ADDRESS`")
	jobTimeoutFlag(cmd, &o)
	return cmd
}

func (c *console) work(ctx context.Context, listen string, o production.Options) error {
	if err := c.openOnline(ctx, &o); err != nil {
		return err
	}
	defer o.Env.Store.Close()
	worker, err := production.NewWorker(ctx, o)
	if err != nil {
		return err
	}
	beginServing()
	if listen == "" {
		c.say("waiting for work (store: %s)", o.Env.Store)
		return worker.Run(ctx)
	}
	listener, err := production.Listen(listen, o.Token)
	if err != nil {
		return err
	}
	c.say("waiting for work (store: %s), and listening on http://%s", o.Env.Store, listener.Addr())
	return production.Serve(ctx, listener, worker.Handler(), worker.Run)
}
