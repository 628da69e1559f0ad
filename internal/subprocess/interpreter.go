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

// An interpreter reads one request a line on its stdin, and writes one reply a line on its stdout. The
// shims move both off the standard descriptors before the user's code loads. replyMarker starts each
// reply, to tell it from what a wrapper script or a start-up file prints.
const replyMarker = "\x1eassay "

type request struct {
	Request
	// PrintsEnd, if not empty, is to be written after the call's last print.
	PrintsEnd string `json:"prints_end,omitempty"`
}

type reply struct {
	Reply
	Signature Signature  `json:"signature"`
	FlushMS   float64    `json:"flush_ms"`
	Error     *Exception `json:"error"`
	// fatal says why the process can take no more requests.
	fatal error
}

// Exception is what the user's code raised, with its traceback.
type Exception string

// Error gives the message, and then the traceback.
func (e Exception) Error() string { return string(e) }

// interpreter is a Python or Node process, which takes one request at a time.
type interpreter struct {
	*process
	replies       chan reply
	name, program string
	// loaded has each function that was imported, by its file, module and name.
	loaded map[[3]string]Signature
}

func startInterpreter(name string, c Command) (*interpreter, error) {
	p, err := startProcess(c, nil)
	if err != nil {
		return nil, err
	}
	in := &interpreter{process: p, replies: make(chan reply, 1), name: name, program: c.Args[0], loaded: map[[3]string]Signature{}}
	go in.readReplies()
	return in, nil
}

func (in *interpreter) readReplies() {
	lines := bufio.NewScanner(in.stdout)
	lines.Buffer(nil, MaxOutput)
	for lines.Scan() {
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte(replyMarker))
		if !ok {
			continue
		}
		var r reply
		if err := json.Unmarshal(data, &r); err != nil {
			r.fatal = fmt.Errorf("the process's reply is unreadable: %w", err)
		}
		in.deliver(r)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		in.deliver(reply{fatal: ErrOutputTooLarge})
	}
}

// deliver drops a reply that nobody waits for, such as a forked copy's.
func (in *interpreter) deliver(r reply) {
	select {
	case in.replies <- r:
	default:
	}
}

// call sends one request. After any error but an Exception the process is dead.
func (in *interpreter) call(ctx context.Context, call Request, timeout time.Duration) (reply, error) {
	req, printed := request{Request: call}, newPrints(ctx)
	if printed != nil {
		req.PrintsEnd = printsEnd
		in.prints.Store(printed)
		defer printed.flush()
		defer in.prints.Store(nil)
	}
	line, err := json.Marshal(req)
	if err != nil {
		return reply{}, err
	}
	// A process that has stopped reading must not hold up the timeout.
	go func() { _, _ = in.stdin.Write(append(line, '\n')) }()
	select {
	case <-ctx.Done():
		in.close()
		return reply{}, ctx.Err()
	case <-time.After(timeout):
		return reply{}, in.closeWithError(TimeoutError(timeout))
	case <-in.exited:
		return reply{}, in.closeWithError(fmt.Errorf("the process ended with %s", in.state))
	case r := <-in.replies:
		if r.fatal != nil {
			return reply{}, in.closeWithError(r.fatal)
		}
		if printed != nil {
			waitAtMost(printed.ended, pipeTimeout)
		}
		in.stderrTail.reset()
		if r.Error != nil {
			return reply{}, *r.Error
		}
		return r, nil
	}
}

func (in *interpreter) alive() bool {
	select {
	case <-in.exited:
		return false
	default:
		return true
	}
}

// quitTimeout is how long a process has for its exit handlers.
const quitTimeout = 2 * time.Second

func (in *interpreter) quit() {
	in.stdin.Close()
	waitAtMost(in.exited, quitTimeout)
	in.close()
}
