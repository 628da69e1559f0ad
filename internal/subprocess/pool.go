package subprocess

import (
	"context"
	"crypto/rand"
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
	// CodeDir is the folder of the code, if that is known. A project's .venv is looked for from there, and then from Dir.
	CodeDir string
	Env     []string
	// EnvFor, if not nil, gives more variables for the process with this Worker.Name. Env overrides them.
	EnvFor func(name string) []string `json:"-"`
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
	_, err := p.Inspect(ctx, f)
	return err
}

// Inspect is Check, and also returns the function's signature.
func (p *Pool) Inspect(ctx context.Context, f Function) (Signature, error) {
	w, err := p.Acquire(ctx)
	if err != nil {
		return Signature{}, err
	}
	defer w.Release()
	clear(w.in.loaded) // Inline code has no name to be remembered by.
	signature, err := w.Load(ctx, f)
	if err == nil || ctx.Err() != nil {
		return signature, err
	}
	return signature, problem.New(err.Error(),
		fmt.Sprintf(`fix the code; if a package is missing, set "interpreter" to the one that has it (this was %s)`, w.in.program))
}

// Call calls a function with at least one argument. It returns the result as
// JSON, and how long the call took, with no waiting or start-up in it.
func (p *Pool) Call(
	ctx context.Context, f Function, timeout time.Duration, args ...any,
) (result json.RawMessage, latency time.Duration, err error) {
	return p.send(ctx, Request{Function: f, Args: args}, timeout)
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
	return p.send(ctx, Request{Function: f, Args: []any{}, Keywords: keywords}, timeout)
}

func (p *Pool) send(ctx context.Context, req Request, timeout time.Duration) (json.RawMessage, time.Duration, error) {
	w, err := p.Acquire(ctx)
	if err != nil {
		return nil, 0, err
	}
	defer w.Release()
	r, err := w.Call(ctx, req, timeout)
	return r.Value, r.Latency, err
}

func (p *Pool) idleOrNew() (*interpreter, error) {
	for in := p.popIdle(); in != nil; in = p.popIdle() {
		if in.alive() {
			return in, nil
		}
		in.close()
	}
	args, err := p.config.commandLine()
	if err != nil {
		return nil, err
	}
	name, env := rand.Text(), p.config.Env
	if p.config.EnvFor != nil {
		env = append(p.config.EnvFor(name), env...)
	}
	return startInterpreter(name, Command{Args: args, Dir: p.config.Dir, Env: env})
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
