package production

import (
	"context"
	"net/http"

	"github.com/assay/assay/internal/suite"
)

// Server is the HTTP side of assay serve, and the work behind it.
type Server struct {
	options Options
	meters  *meters
	watch   *watch // nil without a suite
}

// NewServer checks everything that can be checked before traffic comes. With a
// nil suite the server takes no events, and shows what the store has.
func NewServer(ctx context.Context, o Options, s *suite.Suite) (server *Server, err error) {
	server = &Server{options: o.withDefaults(), meters: newMeters()}
	server.meters.registry.MustRegister(&gauges{store: o.Env.Store, suite: s})
	if s != nil {
		server.watch, err = newWatch(ctx, server.options, s, server.meters)
	}
	return server, err
}

// Handler serves the API. Every other path goes to pages, which does its own
// sign-in and Host checks, and may be nil.
func (s *Server) Handler(pages http.Handler) http.Handler {
	api := http.NewServeMux()
	api.HandleFunc("GET /v1/samples", s.samples)
	events, traces := needsSuite, needsSuite
	if s.watch != nil {
		events, traces = s.watch.events, s.watch.traces
	}
	api.HandleFunc("POST /v1/events", events)
	api.HandleFunc("POST /v1/traces", traces)
	mux := s.options.routes(s.meters)
	mux.Handle("/v1/", s.options.guard(api))
	if pages != nil {
		mux.Handle("/", pages)
	}
	return mux
}

func needsSuite(w http.ResponseWriter, _ *http.Request) {
	refuse(w, refusal{http.StatusNotFound, "this server monitors no suite: start it with --config SUITE"})
}

// Run scores, alerts and deletes expired events until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	if s.watch == nil {
		<-ctx.Done()
		return nil
	}
	return s.watch.run(ctx)
}
