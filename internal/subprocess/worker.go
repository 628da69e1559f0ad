package subprocess

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// A worker reads one request a line on its stdin, and writes one reply a line
// on its stdout. The shims move both off the standard descriptors before the
// user's code loads. marker starts each reply, which sets replies apart from
// what an interpreter's wrapper or start-up file prints.
const marker = "\x1eassay "

// request with no Args only loads the function.
type request struct {
	Function
	Args []any `json:"args,omitempty"`
}

type reply struct {
	Value json.RawMessage `json:"value"`
	Error *Exception      `json:"error"`
	// broken says why the worker can take no more requests.
	broken error
}

// Exception is what the user's code raised, with its traceback.
type Exception string

// Error gives the message, and then the traceback.
func (e Exception) Error() string { return string(e) }

// worker is one interpreter, which takes one request at a time.
type worker struct {
	*process
	replies chan reply
	loaded  map[string]bool
}

func startWorker(c Command) (*worker, error) {
	p, err := start(c)
	if err != nil {
		return nil, err
	}
	w := &worker{process: p, replies: make(chan reply, 1), loaded: map[string]bool{}}
	go w.read()
	return w, nil
}

func (w *worker) read() {
	lines := bufio.NewScanner(w.stdout)
	lines.Buffer(nil, MaxOutput)
	for lines.Scan() {
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte(marker))
		if !ok {
			continue
		}
		var r reply
		if err := json.Unmarshal(data, &r); err != nil {
			r.broken = fmt.Errorf("the worker's reply is unreadable: %w", err)
		}
		w.deliver(r)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		w.deliver(reply{broken: ErrFlood})
	}
}

// deliver drops a reply that nobody waits for, such as a forked copy's.
func (w *worker) deliver(r reply) {
	select {
	case w.replies <- r:
	default:
	}
}

// ask sends one request. After any error but an Exception the worker is dead.
func (w *worker) ask(ctx context.Context, q request, timeout time.Duration) (json.RawMessage, error) {
	line, err := json.Marshal(q)
	if err != nil {
		return nil, err
	}
	// A worker that has stopped reading must not hold up the timeout.
	go func() { _, _ = w.stdin.Write(append(line, '\n')) }()
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		w.end()
		return nil, ctx.Err()
	case <-timer.C:
		return nil, w.fail(TimedOut(timeout))
	case <-w.exited:
		return nil, w.fail(fmt.Errorf("the worker ended with %s", w.state))
	case r := <-w.replies:
		if r.broken != nil {
			return nil, w.fail(r.broken)
		}
		w.log.reset()
		if r.Error != nil {
			return nil, *r.Error
		}
		return r.Value, nil
	}
}

func (w *worker) alive() bool {
	select {
	case <-w.exited:
		return false
	default:
		return true
	}
}

// quitTime is how long a worker has for its exit handlers.
const quitTime = 2 * time.Second

func (w *worker) quit() {
	w.stdin.Close()
	await(w.exited, quitTime)
	w.end()
}
