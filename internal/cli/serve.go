package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/web"
)

func newServe(c *console) *cobra.Command {
	var config, listen string
	var o production.Options
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the web pages and, with a suite, monitor production",
		Long: `Serve the web pages. With --config, also receive events and OpenTelemetry traces,
score a sample of them with the suite's metrics, and alert when quality falls.

With ASSAY_TOKEN set, every route but /healthz needs it. Without it the server
listens on loopback only.`,
		Example: `  assay serve
  assay serve --config evals/configs/qa.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.serve(cmd.Context(), config, listen, o) },
	}
	configFlag(cmd, &config, false)
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:8470", "the `ADDRESS` to listen on")
	cmd.Flags().BoolVar(&o.NoScore, "no-score", false, "only receive events and send alerts; leave scoring to workers")
	jobTimeoutFlag(cmd, &o.JobTimeout)
	return cmd
}

func (c *console) serve(ctx context.Context, config, listen string, o production.Options) error {
	var s *suite.Suite
	var err error
	if config != "" {
		if s, err = c.app.LoadSuite(config); err != nil {
			return err
		}
		defer s.Close()
	}
	listener, err := web.Listen(listen, serverToken())
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := c.openForServing(ctx, &o); err != nil {
		return err
	}
	defer o.Env.Store.Close()
	server, err := production.NewServer(ctx, o, s)
	if err != nil {
		return err
	}
	if s != nil {
		c.say("monitoring %s: scoring %.4g%% of requests", s.Name, 100*s.Online.SampleRate)
	}
	c.beginServing()
	c.say("listening on http://%s (store: %s)", listener.Addr(), o.Env.Store)
	pages := web.New(web.Options{Store: o.Env.Store, Suite: s, Token: serverToken(), Log: o.Log})
	routes := web.Routes{Token: serverToken(), API: server.API(), Metrics: o.Metrics.Handler(), Pages: pages}
	return web.Serve(ctx, listener, routes.Handler(), server.Run)
}

// serverToken returns ASSAY_TOKEN, without the newline that a token read from a file often has.
func serverToken() string { return strings.TrimSpace(os.Getenv("ASSAY_TOKEN")) }

func jobTimeoutFlag(cmd *cobra.Command, timeout *time.Duration) {
	cmd.Flags().DurationVar(timeout, "job-timeout", cluster.DefaultJobTimeout,
		"the `DURATION` that one job may take; after it, other workers take over a dead worker's jobs")
}

// openForServing checks --job-timeout, and completes the options of a server or a worker. The caller closes o.Env.Store.
func (c *console) openForServing(ctx context.Context, o *production.Options) (err error) {
	if o.JobTimeout < time.Second {
		return problem.New(fmt.Sprintf("--job-timeout is %s", o.JobTimeout), "give 1s or more")
	}
	o.Log = slog.New(slog.NewTextHandler(c.stderr, nil))
	o.Metrics, o.Getenv = production.NewMetrics(), os.Getenv
	o.Env, err = c.app.OpenEnv(ctx)
	return err
}
