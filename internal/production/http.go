package production

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/problem"
)

// Listen opens an address. Without a token it must be a loopback one. The error is an problem.Problem.
func Listen(address, token string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, problem.Problem{Cause: fmt.Sprintf("--listen %s is not a host and a port", eval.Quote(address)), Fix: "write it as 127.0.0.1:8470"}
	}
	if token == "" && !Loopback(host) {
		return nil, problem.Problem{
			Cause: fmt.Sprintf("--listen %s would open the server to other machines, and ASSAY_TOKEN is not set", address),
			Fix:   "set ASSAY_TOKEN to a long random secret, or listen on 127.0.0.1",
		}
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, problem.Problem{Cause: err.Error(), Fix: "choose another address with --listen"}
	}
	return listener, nil
}

// Loopback reports whether a host, with no port, is this machine.
func Loopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Serve answers requests on a listener while run works, until ctx ends or either fails.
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
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	defer interrupt.OnOverdue(cancel)()
	if server.Shutdown(closing) != nil {
		server.Close()
	}
	return group.Wait()
}

// routes returns the routes that servers and workers share.
func (o Options) routes(m *Metrics) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.Handle("GET /metrics", o.guard(promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})))
	return mux
}

// guard asks for the token. Without one it keeps out web pages, which can reach
// loopback from their own origin, or under a name that they point at it.
func (o Options) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case o.Token != "" && !Bears(r, o.Token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeError(w, httpError{http.StatusUnauthorized, "send the server's ASSAY_TOKEN as Authorization: Bearer TOKEN"})
		case o.Token == "" && (!Loopback((&url.URL{Host: r.Host}).Hostname()) || origins.Check(r) != nil):
			writeError(w, httpError{http.StatusForbidden, "without ASSAY_TOKEN the server answers only requests for localhost, and none from other sites' pages"})
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// Bears reports whether a request carries token as its bearer token.
func Bears(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && IsToken(given, token)
}

// IsToken compares what was given with the token, in a time that tells nothing of either.
func IsToken(given, token string) bool {
	a, b := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

// httpError is an error with the HTTP status that it is answered with.
type httpError struct {
	status  int
	message string
}

func (r httpError) Error() string { return r.message }

// asHTTPError takes any other error for the store's, which is worth trying again, and sets Retry-After where that is so.
func asHTTPError(w http.ResponseWriter, err error) httpError {
	r, ok := errors.AsType[httpError](err)
	if !ok {
		r = httpError{http.StatusServiceUnavailable, err.Error()}
	}
	if r.status == http.StatusServiceUnavailable || r.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "2")
	}
	return r
}

func writeError(w http.ResponseWriter, err error) {
	r := asHTTPError(w, err)
	writeJSON(w, r.status, map[string]string{"error": r.message})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A client that has gone needs no answer.
}
