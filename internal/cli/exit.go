package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/problem"
)

// exitCode is an error that only sets the exit code: its command has already said why.
type exitCode int

const (
	exitFailed       exitCode = 1 // the gate failed, or the judge is not trusted
	exitBadInput     exitCode = 2
	exitIncomplete   exitCode = 3
	exitInconclusive exitCode = 4
	exitInterrupted  exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit %d", int(c)) }

// exit prints a command's error, once, and returns its exit code. An error that
// is no problem with the input counts as incomplete, so that nobody takes it for a verdict.
func (c *console) exit(ctx context.Context, err error) int {
	if err == nil {
		return 0
	}
	if code, ok := err.(exitCode); ok { //nolint:errorlint // joined to another error, a verdict gives way to it
		return int(code)
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		c.say("interrupted")
		return int(exitInterrupted)
	}
	if problems, ok := problem.As(err); ok {
		c.say("%s", c.envFile.sayWhereItLooked(problems))
		if len(problems) > 1 {
			c.say("%d problems", len(problems))
		}
		return int(exitBadInput)
	}
	c.say("error: %s", err)
	return int(exitIncomplete)
}

// failIf returns exitFailed, or nil.
func failIf(failed bool) error {
	if failed {
		return exitFailed
	}
	return nil
}

// executeInterruptibly runs a command that Ctrl-C or SIGTERM ends with exit 130, even if the command never looks at its context.
func (c *console) executeInterruptibly(args []string) int {
	ctx := interrupt.Watch(func() {
		c.say("interrupted")
		os.Exit(int(exitInterrupted))
	})
	code := c.execute(ctx, args)
	if ctx.Err() == nil || c.serving || code == int(exitInterrupted) {
		return code
	}
	// The command may have left out a step, such as a notification, so its own code cannot be trusted.
	return c.exit(ctx, ctx.Err())
}

// beginServing is called by a server or worker that is ready. From then on a signal is its usual way to end, and
// it has time to finish the work under way.
func (c *console) beginServing() {
	c.serving = true
	interrupt.AfterGracePeriod(interrupt.Hold())
}
