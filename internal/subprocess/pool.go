package subprocess

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/assay/assay/internal/problem"
)

// minLoadTimeout is the least time allowed for starting an interpreter and importing a file.
const minLoadTimeout = 5 * time.Minute

// Config describes the processes of a pool.
type Config struct {
	Language Language
	// Interpreter is the language's usual program when empty.
	Interpreter string
	Dir         string
	Env         []string
	// Size is the most processes at once.
	Size int
}

// Pool calls functions in processes that it starts as they are needed. Each takes
// one call at a time, so that ending a stuck one harms no other call. It is
// safe for concurrent use.
type Pool struct {
	config Config
	slots  *semaphore.Weighted

	mu     sync.Mutex
	idle   []*interpreter
	closed bool
}

// NewPool returns a pool, with no process running yet.
func NewPool(c Config) *Pool {
	return &Pool{config: c, slots: semaphore.NewWeighted(int64(max(1, c.Size)))}
}

// Check loads a function without calling it. Unless ctx ended, its error is a problem.Problem.
func (p *Pool) Check(ctx context.Context, f Function) error {
	err := p.withInterpreter(ctx, func(in *interpreter) error { return in.load(ctx, f, minLoadTimeout) })
	if _, known := problem.As(err); err == nil || known || ctx.Err() != nil {
		return err
	}
	return problem.New(err.Error(), `fix the code; if a package is missing, set "interpreter" to the one that has it`)
}

// Call calls a function with at least one argument. It returns the result as
// JSON, and how long the call took, with no waiting or start-up in it.
func (p *Pool) Call(
	ctx context.Context, f Function, timeout time.Duration, args ...any,
) (result json.RawMessage, latency time.Duration, err error) {
	return p.send(ctx, request{Function: f, Args: args}, timeout)
}

// CallWithKeywords is Call with named arguments, of which there may be none. Python gets them as keyword arguments, and Node as one object.
func (p *Pool) CallWithKeywords(
	ctx context.Context, f Function, timeout time.Duration, keywords map[string]any,
) (result json.RawMessage, latency time.Duration, err error) {
	if keywords == nil {
		keywords = map[string]any{}
	}
	if p.config.Language == Node {
		return p.Call(ctx, f, timeout, keywords)
	}
	return p.send(ctx, request{Function: f, Args: []any{}, Keywords: keywords}, timeout)
}

func (p *Pool) send(ctx context.Context, req request, timeout time.Duration) (result json.RawMessage, latency time.Duration, err error) {
	f := req.Function
	err = p.withInterpreter(ctx, func(in *interpreter) error {
		if !in.loaded[f.File] {
			if err := in.load(ctx, f, max(timeout, minLoadTimeout)); err != nil {
				return err
			}
		}
		began := time.Now()
		result, err = in.call(ctx, req, timeout)
		latency = time.Since(began)
		return err
	})
	return result, latency, err
}

// load imports a function without calling it. Its error is never an Exception, which is only for what a call raised.
func (in *interpreter) load(ctx context.Context, f Function, timeout time.Duration) error {
	if _, err := in.call(ctx, request{Function: f}, timeout); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("the function cannot be loaded: %s", err.Error()))
	}
	in.loaded[f.File] = true
	return nil
}

// withInterpreter calls use with an idle or new interpreter, and waits if the pool is full.
func (p *Pool) withInterpreter(ctx context.Context, use func(*interpreter) error) error {
	if err := p.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.slots.Release(1)
	in, err := p.acquire()
	if err != nil {
		return err
	}
	defer p.release(in)
	return use(in)
}

func (p *Pool) acquire() (*interpreter, error) {
	for in := p.popIdle(); in != nil; in = p.popIdle() {
		if in.alive() {
			return in, nil
		}
		in.close()
	}
	args, err := p.config.Language.commandLine(p.config.Interpreter, p.config.Dir)
	if err != nil {
		return nil, err
	}
	return startInterpreter(Command{Args: args, Dir: p.config.Dir, Env: p.config.Env})
}

func (p *Pool) popIdle() *interpreter {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	in := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return in
}

func (p *Pool) release(in *interpreter) {
	p.mu.Lock()
	keep := !p.closed && in.alive()
	if keep {
		p.idle = append(p.idle, in)
	}
	p.mu.Unlock()
	if !keep {
		in.quit()
	}
}

// Close ends the idle processes, and each busy one as its call returns.
func (p *Pool) Close() error {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	var all sync.WaitGroup
	for _, in := range idle {
		all.Go(in.quit)
	}
	all.Wait()
	return nil
}
