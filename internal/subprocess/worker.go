package subprocess

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Request is one call of a function. With nil Args, it only loads the function.
type Request struct {
	Function
	Args     []any          `json:"args,omitzero"`
	Keywords map[string]any `json:"keywords,omitempty"`
	// Positional names the Keywords that are passed by position, in order.
	Positional []string `json:"positional,omitempty"`
	// Stream accepts a generator as the result, and gives its Pieces.
	Stream bool `json:"stream,omitzero"`
	// Traceparent becomes OpenTelemetry's active context during the call. The SDK is flushed afterwards.
	Traceparent string `json:"traceparent,omitempty"`
}

// Reply is what a call returned.
type Reply struct {
	// Value is the result as JSON. For a generator it is null, and Pieces is not nil.
	Value  json.RawMessage   `json:"value"`
	Pieces []json.RawMessage `json:"pieces"`
	// FirstPieceMS is the time to a generator's first piece that was not empty.
	FirstPieceMS *float64 `json:"first_piece_ms"`
	// Flushed means that OpenTelemetry's SDK has exported every span that ended. OpenSpans has the ids of those that had not.
	Flushed   bool     `json:"flushed"`
	OpenSpans []string `json:"open_spans"`
	// Latency is how long the call took, with no waiting, start-up or flushing in it.
	Latency time.Duration `json:"-"`
}

// Worker is one process of a pool, held for a series of calls. It is not safe for concurrent use.
type Worker struct {
	pool *Pool
	in   *interpreter
}

// Acquire returns an idle or new process, and waits if the pool is full. The caller must Release it.
func (p *Pool) Acquire(ctx context.Context) (*Worker, error) {
	if err := p.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	in, err := p.idleOrNew()
	if err != nil {
		p.slots.Release(1)
		return nil, err
	}
	return &Worker{p, in}, nil
}

// Name tells the process from every other.
func (w *Worker) Name() string { return w.in.name }

// Release gives the process back to its pool.
func (w *Worker) Release() {
	w.pool.release(w.in)
	w.pool.slots.Release(1)
}

// Load imports a function, unless the process already has, and returns its signature. Its error is never an Exception,
// which is only for what a call raised.
func (w *Worker) Load(ctx context.Context, f Function) (Signature, error) {
	return w.load(ctx, f, minLoadTimeout)
}

func (w *Worker) load(ctx context.Context, f Function, timeout time.Duration) (Signature, error) {
	key := [...]string{f.File, f.Module, f.Name}
	if signature, loaded := w.in.loaded[key]; loaded {
		return signature, nil
	}
	r, err := w.in.call(ctx, Request{Function: f}, timeout)
	if err != nil {
		return Signature{}, cmp.Or(ctx.Err(), fmt.Errorf("the function cannot be loaded: %s", err.Error()))
	}
	if w.pool.config.Language == Node { // Types are gone by the time that the code runs.
		r.Signature = f.DeclaredSignature()
	}
	w.in.loaded[key] = r.Signature
	return r.Signature, nil
}

// Call calls a function, and loads it first if need be.
func (w *Worker) Call(ctx context.Context, req Request, timeout time.Duration) (Reply, error) {
	if len(w.in.loaded) > 0 && !w.in.alive() {
		return Reply{}, w.in.closeWithError(errors.New("the process has ended since its last call"))
	}
	if _, err := w.load(ctx, req.Function, max(timeout, minLoadTimeout)); err != nil {
		return Reply{}, err
	}
	began := time.Now()
	r, err := w.in.call(ctx, req, timeout)
	r.Latency = time.Since(began) - time.Duration(r.FlushMS*float64(time.Millisecond))
	return r.Reply, err
}
