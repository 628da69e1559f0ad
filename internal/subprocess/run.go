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
	p, err := start(c)
	if err != nil {
		return nil, 0, err
	}
	defer p.end()
	go func() {
		_, _ = io.WriteString(p.stdin, input) // a command need not read its input
		p.stdin.Close()
	}()
	var output bytes.Buffer
	read, flooded := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(read)
		if n, _ := output.ReadFrom(io.LimitReader(p.stdout, MaxOutput+1)); n > MaxOutput {
			close(flooded)
		}
	}()
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return nil, 0, ctx.Err()
	case <-timer.C:
		return nil, 0, p.fail(TimedOut(timeout))
	case <-flooded:
		return nil, 0, p.fail(ErrFlood)
	case <-p.exited:
	}
	// A filter such as tee may still be passing the output on.
	await(read, grace)
	if !p.state.Success() {
		return nil, 0, p.fail(fmt.Errorf("the command ended with %s", p.state))
	}
	p.stop()
	await(read, grace)
	p.end()
	if <-read; output.Len() > MaxOutput {
		return nil, 0, ErrFlood
	}
	return output.Bytes(), p.ran, nil
}

// Find returns the absolute path of a program: from dir if its name has a
// folder in it, and otherwise from PATH.
func Find(program, dir string) (string, error) {
	if strings.ContainsAny(program, "/"+string(filepath.Separator)) {
		var err error
		if program, err = filepath.Abs(Resolve(program, dir)); err != nil {
			return "", err
		}
	}
	return exec.LookPath(program)
}

// Resolve returns path as seen from dir.
func Resolve(path, dir string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
