package production

import (
	"context"
	"net/http"

	"github.com/assay/assay/internal/suite"
)

// Server is the HTTP side of assay serve, and the work behind it.
type Server struct {
	options Options
	metrics *Metrics
	monitor *suiteMonitor // nil without a suite
}

// NewServer checks everything that can be checked before traffic comes. With a
// nil suite the server takes no events, and shows what the store has.
func NewServer(ctx context.Context, o Options, s *suite.Suite) (server *Server, err error) {
	server = &Server{options: o.withDefaults(), metrics: NewMetrics()}
	server.metrics.registry.MustRegister(&storeCollector{store: o.Env.Store, suite: s})
	if s != nil {
		server.monitor, err = newSuiteMonitor(ctx, server.options, s, server.metrics)
	}
	return server, err
}

// Handler serves the API. Every other path goes to pages, which does its own
// sign-in and Host checks, and may be nil.
func (s *Server) Handler(pages http.Handler) http.Handler {
	api := http.NewServeMux()
	api.HandleFunc("GET /v1/samples", s.handleSamples)
	events, traces := handleNoSuite, handleNoSuite
	if s.monitor != nil {
		events, traces = s.monitor.handleEvents, s.monitor.handleTraces
	}
	api.HandleFunc("POST /v1/events", events)
	api.HandleFunc("POST /v1/traces", traces)
	mux := s.options.routes(s.metrics)
	mux.Handle("/v1/", s.options.guard(api))
	if pages != nil {
		mux.Handle("/", pages)
	}
	return mux
}

func handleNoSuite(w http.ResponseWriter, _ *http.Request) {
	writeError(w, httpError{http.StatusNotFound, "this server monitors no suite: start it with --config SUITE"})
}

// Run scores, alerts and deletes expired events until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	if s.monitor == nil {
		<-ctx.Done()
		return nil
	}
	return s.monitor.run(ctx)
}
