package cli

import (
	"os"

	"github.com/assay/assay/internal/interrupt"
)

// serving is set once this process is a server or worker that is ready.
var serving bool

// executeInterruptibly runs a command that Ctrl-C or SIGTERM ends with exit 130, even if the command never looks at its context.
func (c *console) executeInterruptibly(args []string) int {
	ctx := interrupt.Watch(func() {
		c.say("interrupted")
		os.Exit(int(exitInterrupted))
	})
	code := c.execute(ctx, args)
	if ctx.Err() == nil || serving || code == int(exitInterrupted) {
		return code
	}
	// The command may have left out a step, such as a notification, so its own code cannot be trusted.
	return c.exit(ctx, ctx.Err())
}

// beginServing is called by a server or worker that is ready. From then on a signal is its usual way to end, and
// it has time to finish the work under way.
func beginServing() {
	serving = true
	interrupt.AfterGracePeriod(interrupt.Hold())
}
