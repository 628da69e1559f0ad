// Package subprocess runs the user's own code, for targets and metrics: a command once, or Python and Node functions in
// long-lived processes. That code is trusted, so nothing here confines it. The package ensures that code which prints,
// crashes, returns too much or hangs affects only one call, and that no process outlives assay.
package subprocess

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// MaxOutput is the most that one call may return, in bytes.
const MaxOutput = 16 << 20

// ErrOutputTooLarge says that a call returned more than MaxOutput.
var ErrOutputTooLarge = errors.New("the output is larger than 16 MiB")

// pipeTimeout is how long a process's pipes may stay open after it has exited.
const pipeTimeout = 500 * time.Millisecond

// Command says how to start a process.
type Command struct {
	Args []string
	Dir  string
	// Env holds NAME=value entries, which add to assay's own environment.
	Env []string
}

// process is a running command and everything that it started.
type process struct {
	stdin, stdout, stderr *os.File
	stderrTail            tailBuffer
	// prints, while it is set, also gets what is written to stderr.
	prints  atomic.Pointer[prints]
	started time.Time
	// exited closes when the command itself has ended, and then state and duration are set.
	exited     chan struct{}
	state      *os.ProcessState
	duration   time.Duration
	stderrDone chan struct{}
	// kill kills the command and its descendants. close does that and also closes the pipes, read or not.
	kill, close func()
}

// StartGroup starts cmd so that Ctrl-C does not reach it, and so that it and its descendants die when assay does.
// The caller must call kill, which kills them all, even after cmd has exited. A second call does nothing.
func StartGroup(cmd *exec.Cmd) (kill func(), err error) {
	killAll, err := startGroup(cmd)
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() {
		killAll()
		_ = cmd.Process.Kill() // in case it left its group
	}), nil
}

func startProcess(c Command, printed *prints) (*process, error) {
	// With pipes of our own, Wait reports the exit at once, whoever else still holds them.
	var reads, writes [3]*os.File
	for i := range reads {
		var err error
		if reads[i], writes[i], err = os.Pipe(); err != nil {
			closeAll(append(reads[:i], writes[:i]...)...)
			return nil, err
		}
	}
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Dir = c.Dir
	cmd.Env = append(cmd.Environ(), c.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = reads[0], writes[1], writes[2]
	p := &process{stdin: writes[0], stdout: reads[1], stderr: reads[2], exited: make(chan struct{}), stderrDone: make(chan struct{})}
	p.stderrTail.limit = tailBytes
	p.prints.Store(printed)
	killGroup, err := StartGroup(cmd)
	p.started = time.Now()
	closeAll(reads[0], writes[1], writes[2])
	if err != nil {
		closeAll(p.stdin, p.stdout, p.stderr)
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // the state says all that the error would
		p.state, p.duration = cmd.ProcessState, time.Since(p.started)
		close(p.exited)
	}()
	go func() {
		_, _ = io.Copy(stderrWriter{p}, p.stderr)
		close(p.stderrDone)
	}()
	p.kill = func() {
		killGroup()
		<-p.exited
	}
	p.close = sync.OnceFunc(func() {
		p.kill()
		waitAtMost(p.stderrDone, pipeTimeout)
		closeAll(p.stdin, p.stdout, p.stderr)
	})
	return p, nil
}

type stderrWriter struct{ *process }

func (w stderrWriter) Write(data []byte) (int, error) {
	w.stderrTail.write(data)
	if printed := w.prints.Load(); printed != nil {
		printed.write(data)
	}
	return len(data), nil
}

// closeWithError ends the process, and adds the end of its stderr to the cause.
func (p *process) closeWithError(cause error) error {
	p.close()
	if printed := p.stderrTail.String(); printed != "" {
		return fmt.Errorf("%w; its last output was:\n%s", cause, printed)
	}
	return cause
}

// TimeoutError is the error of a call that took longer than limit.
func TimeoutError(limit time.Duration) error {
	return fmt.Errorf("no answer within the timeout of %s", limit)
}

// waitAtMost waits for done to close, but no longer than limit.
func waitAtMost(done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// tailBytes is how much of what a process printed is kept for an error.
const tailBytes = 2000

// tailBuffer keeps the end of what is written to it.
type tailBuffer struct {
	limit     int
	mu        sync.Mutex
	data      []byte
	truncated bool
}

func (t *tailBuffer) write(data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, data...)
	if over := len(t.data) - t.limit; over > 0 {
		t.data, t.truncated = append(t.data[:0], t.data[over:]...), true
	}
}

func (t *tailBuffer) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data, t.truncated = t.data[:0], false
}

func (t *tailBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.data)
	if t.truncated {
		// The cut may fall inside a secret, whose remainder could not be masked, so the first word is dropped.
		text = "…" + strings.TrimLeftFunc(text, func(r rune) bool { return r > ' ' })
	}
	return strings.ToValidUTF8(strings.TrimSpace(text), "\uFFFD")
}
