// Package production monitors a live application. It receives events and traces over HTTP, and stores a redacted
// sample of them before it acknowledges. It scores each stored event once, with the suite's metrics, and serves the scores.
// On SQLite one Server does all this. On PostgreSQL, servers and workers share the scoring through a job queue.
//
// Packages event and otlp parse what is sent, package alert raises alerts, and package web checks the token.
package production

import (
	"log/slog"
	"time"

	"github.com/assay/assay/internal/runner"
)

// Options configures a Server or a Worker. Env, Log, Metrics and JobTimeout are required.
type Options struct {
	Env     runner.Env
	Log     *slog.Logger
	Metrics *Metrics
	// JobTimeout limits the time for scoring one event and storing the result.
	JobTimeout time.Duration
	// Getenv reads the variables that hold the URLs of webhooks. A Server requires it.
	Getenv func(string) string
	// NoScore makes a Server leave all scoring to workers.
	NoScore bool
	// AllowCode lets a Worker score with suites that run commands or code.
	AllowCode bool
}
