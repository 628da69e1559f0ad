package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/web"
)

func newWorker(c *console) *cobra.Command {
	var listen string
	var o production.Options
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Score production events and work on distributed runs",
		Long: `Do the work that is queued in a PostgreSQL store: score the events that assay serve
receives, and produce the samples of assay run --distribute. A worker reads suites from
the store, so it needs only the store's URL and the providers' API keys.`,
		Example: "  assay worker --store postgres://assay@db/assay",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.work(cmd.Context(), listen, o) },
	}
	cmd.Flags().BoolVar(&o.AllowCode, "allow-code", false, "run the commands and code that suites name")
	cmd.Flags().StringVar(&listen, "listen", "", "serve /metrics and /healthz on this `ADDRESS`")
	jobTimeoutFlag(cmd, &o.JobTimeout)
	return cmd
}

func (c *console) work(ctx context.Context, listen string, o production.Options) error {
	if err := c.openForServing(ctx, &o); err != nil {
		return err
	}
	defer o.Env.Store.Close()
	worker, err := app.NewWorker(ctx, o)
	if err != nil {
		return err
	}
	c.beginServing()
	if listen == "" {
		c.say("waiting for work (store: %s)", o.Env.Store)
		return worker.Work(ctx)
	}
	listener, err := web.Listen(listen, serverToken())
	if err != nil {
		return err
	}
	c.say("waiting for work (store: %s), and listening on http://%s", o.Env.Store, listener.Addr())
	routes := web.Routes{Token: serverToken(), Metrics: o.Metrics.Handler()}
	return web.Serve(ctx, listener, routes.Handler(), worker.Work)
}
