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
	var r app.WorkRequest
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Score production events and work on distributed runs",
		Long: `Do the work that is queued in a PostgreSQL store: score the events that assay serve
receives, and produce the samples of assay run --distribute. A worker reads suites from
the store, so it needs only the store's URL and the providers' API keys.`,
		Example: "  assay worker --store postgres://assay@db/assay",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.work(cmd.Context(), listen, r) },
	}
	cmd.Flags().BoolVar(&r.AllowCode, "allow-code", false, "run the commands and code that suites name")
	cmd.Flags().StringVar(&listen, "listen", "", "serve /metrics and /healthz on this `ADDRESS`")
	jobTimeoutFlag(cmd, &r.JobTimeout)
	return cmd
}

func (c *console) work(ctx context.Context, listen string, r app.WorkRequest) (err error) {
	if r.Env, r.Log, err = c.openForServing(ctx, r.JobTimeout); err != nil {
		return err
	}
	defer r.Env.Store.Close()
	var listening string
	r.Metrics = production.NewMetrics()
	r.Ready = func() {
		beginServing()
		c.say("waiting for work (store: %s)%s", r.Env.Store, listening)
	}
	if listen == "" {
		return app.Work(ctx, r)
	}
	listener, err := web.Listen(listen, serverToken())
	if err != nil {
		return err
	}
	listening = ", and listening on http://" + listener.Addr().String()
	routes := web.Routes{Token: serverToken(), Metrics: r.Metrics.Handler()}
	return web.Serve(ctx, listener, routes.Handler(), func(ctx context.Context) error { return app.Work(ctx, r) })
}
