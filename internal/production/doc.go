// Package production watches production. It takes events and traces over HTTP,
// stores a redacted sample of them before acknowledging, scores each once with
// the suite's own metrics, and serves the scores. On SQLite one process does it
// all; on PostgreSQL servers and workers share the scoring through a job queue.
//
// The subpackages read events (event, otlp) and raise alerts (alert).
package production
