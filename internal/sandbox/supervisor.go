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
	startTimeout  = time.Minute
	checkInterval = 25 * time.Millisecond
)

// supervisor runs a back end's command, and kills it if it passes a limit.
type supervisor struct {
	cmd *exec.Cmd
	// signalsStart says that the first byte of standard output comes from entryScript.
	signalsStart bool
	// start replaces cmd.Start. Optional.
	start func() error
	// kill ends the command and everything that it started.
	kill func()
	// checkLimits returns the limit that the job now exceeds, if any. Optional.
	checkLimits func() Limit
}

// run runs the process until it ends or passes a limit.
func (p supervisor) run(ctx context.Context, limits Limits) (Result, error) {
	started, overflowed := make(chan struct{}), make(chan struct{}, 1)
	stdout := &limitedBuffer{remaining: limits.OutputBytes, overflowed: overflowed}
	stderr := &limitedBuffer{remaining: limits.OutputBytes, overflowed: overflowed}
	if p.signalsStart {
		stdout.started = started
	} else {
		close(started)
	}
	p.cmd.Stdout, p.cmd.Stderr = stdout, stderr
	// A leftover process that holds the pipes must not keep Wait from returning.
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
		exceeded = p.waitForLimit(ctx, limits.Time, exited, overflowed)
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
		return Result{}, fmt.Errorf("it did not start (%v): %s", p.cmd.ProcessState, oneLine(stderr.data))
	case stdout.remaining < 0 || stderr.remaining < 0:
		exceeded = Output
	}
	return Result{stdout.data, stderr.data, p.cmd.ProcessState.ExitCode(), exceeded}, nil
}

func (p supervisor) waitForLimit(ctx context.Context, timeout time.Duration, exited, overflowed <-chan struct{}) Limit {
	deadline := time.After(timeout)
	var tick <-chan time.Time
	if p.checkLimits != nil {
		tick = time.Tick(checkInterval)
	}
	for {
		select {
		case <-exited:
			return ""
		case <-ctx.Done():
			return ""
		case <-deadline:
			return Time
		case <-overflowed:
			return Output
		case <-tick:
			if limit := p.checkLimits(); limit != "" {
				return limit
			}
		}
	}
}

// limitedBuffer keeps a stream up to a limit.
type limitedBuffer struct {
	data       []byte
	remaining  int // negative once the limit is passed
	overflowed chan<- struct{}
	started    chan<- struct{} // closed, and set to nil, at the first byte, which is not kept
}

func (c *limitedBuffer) Write(data []byte) (int, error) {
	n := len(data)
	if c.started != nil && n > 0 {
		close(c.started)
		c.started, data = nil, data[1:]
	}
	c.data = append(c.data, data[:max(0, min(len(data), c.remaining))]...)
	if c.remaining -= len(data); c.remaining < 0 {
		select {
		case c.overflowed <- struct{}{}:
		default:
		}
	}
	return n, nil
}

// runOnHost runs a trusted command on this machine.
func runOnHost(ctx context.Context, env, args []string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = append(os.Environ(), env...)
	stdout, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%s: %w: %s", args[0], err, oneLine(exit.Stderr))
	}
	return stdout, err
}

// oneLine shortens a tool's error output to one line for an error message.
func oneLine(text []byte) string {
	return strings.Join(strings.Fields(string(bytes.ToValidUTF8(text[:min(len(text), 500)], nil))), " ")
}
