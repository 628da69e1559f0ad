package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	startTimeout = time.Minute
	watchEvery   = 25 * time.Millisecond
)

// process is a back end's command, with the ways to look after it.
type process struct {
	cmd *exec.Cmd
	// announces says that the first byte of standard output is entry's.
	announces bool
	// start replaces cmd.Start. Optional.
	start func() error
	// kill ends the command and everything that it started.
	kill func()
	// watch returns the limit that the job is over just now, if any. Optional.
	watch func() Limit
}

// supervise runs the process until it ends or passes a limit.
func (p process) supervise(ctx context.Context, limits Limits) (Result, error) {
	started, flooded := make(chan struct{}), make(chan struct{}, 1)
	stdout, stderr := &capture{room: limits.OutputBytes, flooded: flooded}, &capture{room: limits.OutputBytes, flooded: flooded}
	if p.announces {
		stdout.started = started
	} else {
		close(started)
	}
	p.cmd.Stdout, p.cmd.Stderr = stdout, stderr
	// A stray holder of the pipes must not keep Wait from returning.
	p.cmd.WaitDelay = time.Second
	if p.start == nil {
		p.start = p.cmd.Start
	}
	if err := p.start(); err != nil {
		return Result{}, err
	}
	exited := make(chan struct{})
	go func() {
		_ = p.cmd.Wait() // The exit code is read from ProcessState.
		close(exited)
	}()

	var exceeded Limit
	select {
	case <-started:
		exceeded = p.await(ctx, limits.Time, exited, flooded)
	case <-exited:
	case <-ctx.Done():
	case <-time.After(startTimeout):
	}
	select {
	case <-exited:
	default:
		p.kill()
		<-exited
	}
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case stdout.started != nil:
		return Result{}, fmt.Errorf("it did not start (%v): %s", p.cmd.ProcessState, brief(stderr.kept))
	case stdout.room < 0 || stderr.room < 0:
		exceeded = Output
	}
	return Result{stdout.kept, stderr.kept, p.cmd.ProcessState.ExitCode(), exceeded}, nil
}

func (p process) await(ctx context.Context, timeout time.Duration, exited, flooded <-chan struct{}) Limit {
	deadline := time.After(timeout)
	var tick <-chan time.Time
	if p.watch != nil {
		tick = time.Tick(watchEvery)
	}
	for {
		select {
		case <-exited:
			return ""
		case <-ctx.Done():
			return ""
		case <-deadline:
			return Time
		case <-flooded:
			return Output
		case <-tick:
			if limit := p.watch(); limit != "" {
				return limit
			}
		}
	}
}

// capture keeps a stream up to a limit.
type capture struct {
	kept    []byte
	room    int // negative once the limit is passed
	flooded chan<- struct{}
	started chan<- struct{} // closed, and set to nil, at the first byte, which is not kept
}

func (c *capture) Write(data []byte) (int, error) {
	n := len(data)
	if c.started != nil && n > 0 {
		close(c.started)
		c.started, data = nil, data[1:]
	}
	c.kept = append(c.kept, data[:max(0, min(len(data), c.room))]...)
	if c.room -= len(data); c.room < 0 {
		select {
		case c.flooded <- struct{}{}:
		default:
		}
	}
	return n, nil
}

// output runs a trusted command on this machine.
func output(ctx context.Context, env, args []string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = append(os.Environ(), env...)
	stdout, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%s: %w: %s", args[0], err, brief(exit.Stderr))
	}
	return stdout, err
}

// brief fits a tool's complaint on a line of an error message.
func brief(text []byte) string {
	return strings.Join(strings.Fields(string(bytes.ToValidUTF8(text[:min(len(text), 500)], nil))), " ")
}
