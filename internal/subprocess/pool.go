package subprocess

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/assay/assay/internal/problem"
)

// loadTime is the least that starting an interpreter and importing a file may take.
const loadTime = 5 * time.Minute

// Config describes the workers of a pool.
type Config struct {
	Language Language
	// Interpreter is the language's usual program when empty.
	Interpreter string
	Dir         string
	Env         []string
	// Size is the most workers at once.
	Size int
}

// Pool calls functions in workers that it starts as they are needed. Each takes
// one call at a time, so that ending a stuck one harms no other call. It is
// safe for concurrent use.
type Pool struct {
	config Config
	slots  chan struct{}

	mu     sync.Mutex
	idle   []*worker
	closed bool
}

// NewPool returns a pool, with no worker running yet.
func NewPool(c Config) *Pool {
	return &Pool{config: c, slots: make(chan struct{}, max(1, c.Size))}
}

// Check loads a function without calling it. Unless ctx ended, its error is an problem.Problem.
func (p *Pool) Check(ctx context.Context, f Function) error {
	err := p.with(ctx, func(w *worker) error { return w.load(ctx, f, loadTime) })
	if _, known := problem.As(err); err == nil || known || ctx.Err() != nil {
		return err
	}
	return problem.Problem{Cause: err.Error(), Fix: `mend the code; if a package is missing, set "interpreter" to the one that has it`}
}

// Call calls a function with at least one argument. It returns the result as
// JSON, and how long the call took, with no waiting or start-up in it.
func (p *Pool) Call(ctx context.Context, f Function, timeout time.Duration, args ...any) (result json.RawMessage, took time.Duration, err error) {
	err = p.with(ctx, func(w *worker) error {
		if !w.loaded[f.File] {
			if err := w.load(ctx, f, max(timeout, loadTime)); err != nil {
				return err
			}
		}
		began := time.Now()
		result, err = w.ask(ctx, request{Function: f, Args: args}, timeout)
		took = time.Since(began)
		return err
	})
	return result, took, err
}

// load's error is never an Exception, which stands for what a call raised.
func (w *worker) load(ctx context.Context, f Function, timeout time.Duration) error {
	if _, err := w.ask(ctx, request{Function: f}, timeout); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return fmt.Errorf("the function cannot be loaded: %s", err.Error())
	}
	w.loaded[f.File] = true
	return nil
}

// with lends use a worker.
func (p *Pool) with(ctx context.Context, use func(*worker) error) error {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	w, err := p.take()
	if err != nil {
		return err
	}
	defer p.release(w)
	return use(w)
}

func (p *Pool) take() (*worker, error) {
	for w := p.pop(); w != nil; w = p.pop() {
		if w.alive() {
			return w, nil
		}
		w.end()
	}
	args, err := p.config.Language.args(p.config.Interpreter, p.config.Dir)
	if err != nil {
		return nil, err
	}
	return startWorker(Command{Args: args, Dir: p.config.Dir, Env: p.config.Env})
}

func (p *Pool) pop() *worker {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	w := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return w
}

func (p *Pool) release(w *worker) {
	p.mu.Lock()
	keep := !p.closed && w.alive()
	if keep {
		p.idle = append(p.idle, w)
	}
	p.mu.Unlock()
	if !keep {
		w.quit()
	}
}

// Close ends the idle workers, and each busy one as its call returns.
func (p *Pool) Close() error {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	var all sync.WaitGroup
	for _, w := range idle {
		all.Go(w.quit)
	}
	all.Wait()
	return nil
}
