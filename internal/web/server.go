package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/problem"
)

// Routes is what a server or a worker serves. A worker has only Metrics.
type Routes struct {
	// Token is required for API and Metrics. If it is empty, they answer only requests for a loopback host.
	Token        string
	API, Metrics http.Handler
	// Pages comes from New, and checks access itself.
	Pages http.Handler
}

// Handler joins the routes, and adds /healthz, which needs no token.
func (r Routes) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.Handle("GET /metrics", guardAPI(r.Token, r.Metrics))
	if r.API != nil {
		mux.Handle("/v1/", guardAPI(r.Token, r.API))
	}
	if r.Pages != nil {
		mux.Handle("/", r.Pages)
	}
	return mux
}

// Listen opens an address. Without a token, it must be a loopback address. The error is a problem.Problem.
func Listen(address, token string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, problem.New(fmt.Sprintf("--listen %s is not a host and a port", eval.Quote(address)), "write it as 127.0.0.1:8470")
	}
	if token == "" && !isLoopback(host) {
		return nil, problem.New(fmt.Sprintf("--listen %s would open the server to other machines, and ASSAY_TOKEN is not set", address),
			"set ASSAY_TOKEN to a long random secret, or listen on 127.0.0.1")
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, problem.New(err.Error(), "choose another address with --listen")
	}
	return listener, nil
}

// Serve answers requests on a listener and calls run beside that, until ctx ends or one of the two fails.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, run func(context.Context) error) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return run(ctx) })
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	<-ctx.Done()
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), cluster.ShutdownGrace)
	defer cancel()
	defer interrupt.AfterGracePeriod(cancel)()
	if server.Shutdown(closing) != nil {
		server.Close()
	}
	return group.Wait()
}
