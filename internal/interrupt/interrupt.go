// Package interrupt ends the process soon after Ctrl-C or SIGTERM, whatever it
// is busy with, so that no long loop or blocked read needs a context of its own.
//
// A signal ends the command's context. The command then has a moment to return,
// and otherwise the process exits. Code that holds paid or typed work delays
// that exit with Hold. Code that writes files uses Commit and RemoveAtExit.
package interrupt

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

const (
	// idleGrace is how long a command has to return after a signal, if it never called Hold.
	idleGrace = 250 * time.Millisecond
	// closingGrace is how long a command has to report and close, once its work is stored.
	closingGrace = time.Second
	// workGrace is how long a server has to finish its current work after Ctrl-C.
	workGrace = 500 * time.Millisecond
)

// The state is global, as signals and exits are.
var (
	mu          sync.Mutex
	interrupted bool
	holds       int
	grace       = idleGrace
	// timer runs after a signal, while no Hold is active. It calls exit.
	timer     *time.Timer
	exit      func()
	tempFiles = map[string]bool{}

	workGraceOver, endWorkGrace = context.WithCancel(context.Background())
)

// Watch returns a context that ends at the first signal. If the process is still there after the grace
// period, or at a second signal, Watch removes the temporary files and calls end, which must not return.
func Watch(end func()) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	exit = func() {
		mu.Lock() // never unlocked, so that nothing is committed from here on
		for path := range tempFiles {
			_ = os.Remove(path)
		}
		end()
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		if <-signals == os.Interrupt {
			time.AfterFunc(workGrace, endWorkGrace)
		}
		update(func() { interrupted = true })
		cancel()
		<-signals
		signal.Stop(signals) // If end blocks, a third signal kills the process.
		exit()
	}()
	return ctx
}

// update changes the state, and starts or stops the grace period to match.
func update(change func()) {
	mu.Lock()
	defer mu.Unlock()
	change()
	if timer != nil {
		timer.Stop()
	}
	if interrupted && holds == 0 {
		timer = time.AfterFunc(grace, exit)
	}
}

// Hold keeps a first signal from ending the process until release is called. The
// caller must itself stop soon after the command's context ends. release may be called again.
func Hold() (release func()) {
	update(func() { holds, grace = holds+1, closingGrace })
	return sync.OnceFunc(func() { update(func() { holds-- }) })
}

// AfterGracePeriod calls f once the grace period after Ctrl-C is over, when a server should abandon its current
// work. f is not called after SIGTERM, since a deployment can wait longer than a person.
func AfterGracePeriod(f func()) (stop func() bool) { return context.AfterFunc(workGraceOver, f) }

// Commit runs a short step that puts an output in place, and keeps the process from exiting during it. After
// a signal it skips the step and returns context.Canceled, unless a Hold is active.
func Commit(step func() error) error {
	mu.Lock()
	defer mu.Unlock()
	if interrupted && holds == 0 {
		return context.Canceled
	}
	return step()
}

// RemoveAtExit has a temporary file removed if a signal ends the process before forget is called.
func RemoveAtExit(path string) (forget func()) {
	mu.Lock()
	defer mu.Unlock()
	tempFiles[path] = true
	return func() {
		mu.Lock()
		defer mu.Unlock()
		delete(tempFiles, path)
	}
}

// Await returns what f returns, or ctx's error as soon as ctx ends. In that case f keeps running in
// the background, so it must change nothing that the caller uses.
func Await[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var (
		value, none T
		err         error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		value, err = f()
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Sleep waits for d, or until ctx ends, and returns ctx.Err().
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
