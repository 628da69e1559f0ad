// Package monitor sends a sample of an application's LLM traffic to an assay
// server, which scores it and alerts when quality falls.
//
// Recording an event does no I/O and cannot fail: it goes into a bounded buffer
// that one goroutine sends in batches. What cannot be delivered is dropped and
// counted. Scoring, redaction and storage are left to the server.
//
// The package uses the standard library only, and its API only ever grows.
package monitor
