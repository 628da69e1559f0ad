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
		Short: "Serve the web pages and, with a suite, watch production",
		Long: `Serve the web pages. With --config, also take events and OpenTelemetry traces,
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
	cmd.Flags().BoolVar(&o.NoScore, "no-score", false, "only take events and alert; leave scoring to workers")
	jobTimeoutFlag(cmd, &o)
	return cmd
}

func (c *console) serve(ctx context.Context, config, listen string, o production.Options) error {
	var s *suite.Suite
	var err error
	if config != "" {
		if s, err = suite.Load(config, c.stderr); s != nil {
			defer s.Close()
		}
		if err != nil {
			return err
		}
	}
	listener, err := production.Listen(listen, serverToken())
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := c.openOnline(ctx, &o); err != nil {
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
	beginServing()
	c.say("listening on http://%s (store: %s)", listener.Addr(), o.Env.Store)
	pages := web.New(web.Options{Store: o.Env.Store, Suite: s, Token: o.Token, Log: o.Log})
	return production.Serve(ctx, listener, server.Handler(pages), server.Run)
}

// serverToken drops the newline that a token read from a file brings along.
func serverToken() string { return strings.TrimSpace(os.Getenv("ASSAY_TOKEN")) }

func jobTimeoutFlag(cmd *cobra.Command, o *production.Options) {
	cmd.Flags().DurationVar(&o.JobTimeout, "job-timeout", cluster.DefaultJobTimeout,
		"how long one job may take; a dead worker's jobs are handed on after this")
}

// openOnline completes the options of a server or a worker. The caller closes o.Env.Store.
func (c *console) openOnline(ctx context.Context, o *production.Options) (err error) {
	if o.JobTimeout < time.Second {
		return problem.New(fmt.Sprintf("--job-timeout is %s", o.JobTimeout), "give 1s or more")
	}
	o.Token, o.Log = serverToken(), slog.New(slog.NewTextHandler(c.stderr, nil))
	o.Env, err = c.app.OpenEnv(ctx)
	return err
}
