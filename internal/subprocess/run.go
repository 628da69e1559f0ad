package subprocess

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Run runs a command once with input on its stdin. It returns its stdout, and
// how long it ran. Whatever the command leaves running is ended.
func Run(ctx context.Context, c Command, input string, timeout time.Duration) ([]byte, time.Duration, error) {
	printed := newPrints(ctx)
	defer printed.flush()
	p, err := startProcess(c, printed)
	if err != nil {
		return nil, 0, err
	}
	defer p.close()
	go func() {
		_, _ = io.WriteString(p.stdin, input) // a command need not read its input
		p.stdin.Close()
	}()
	var output bytes.Buffer
	readDone, overflowed := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(readDone)
		if n, _ := output.ReadFrom(io.LimitReader(p.stdout, MaxOutput+1)); n > MaxOutput {
			close(overflowed)
		}
	}()
	select {
	case <-ctx.Done():
		return nil, 0, ctx.Err()
	case <-time.After(timeout):
		return nil, 0, p.closeWithError(TimeoutError(timeout))
	case <-overflowed:
		return nil, 0, p.closeWithError(ErrOutputTooLarge)
	case <-p.exited:
	}
	// A filter such as tee may still be passing the output on.
	waitAtMost(readDone, pipeTimeout)
	if !p.state.Success() {
		return nil, 0, p.closeWithError(fmt.Errorf("the command ended with %s", p.state))
	}
	p.kill()
	waitAtMost(readDone, pipeTimeout)
	p.close()
	if <-readDone; output.Len() > MaxOutput {
		return nil, 0, ErrOutputTooLarge
	}
	return output.Bytes(), p.duration, nil
}

// FindProgram returns the absolute path of a program: from dir if its name has a
// folder in it, and otherwise from PATH.
func FindProgram(program, dir string) (string, error) {
	if strings.ContainsAny(program, "/"+string(filepath.Separator)) {
		var err error
		if program, err = filepath.Abs(ResolvePath(program, dir)); err != nil {
			return "", err
		}
	}
	return exec.LookPath(program)
}

// ResolvePath joins a relative path to dir, and returns an absolute one unchanged.
func ResolvePath(path, dir string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
