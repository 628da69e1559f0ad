package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"

	"golang.org/x/term"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/report"
)

// console is what every command works with: the use cases, and the streams. It is an app.Events.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	app            *app.App
	envFile        envFile
	lines          *bufio.Scanner // of stdin
	// barShown is true while the last line of stderr is a progress bar.
	barShown atomic.Bool
	// serving is set once this process is a server or worker that is ready.
	serving bool
}

// Note prints a line on stderr.
func (c *console) Note(text string) {
	if c.barShown.Load() {
		fmt.Fprint(c.stderr, eraseLine) // The bar draws itself again.
	}
	fmt.Fprintln(c.stderr, report.EscapeCICommands(report.EscapeControls(text)))
}

func (c *console) say(format string, args ...any) { c.Note(fmt.Sprintf(format, args...)) }

// Warn prints a warning on stderr.
func (c *console) Warn(text string) { c.Note("warning: " + text) }

// Annotate puts a warning on the run's page in GitHub Actions.
func (c *console) Annotate(text string) {
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		fmt.Fprintf(c.stderr, "::warning title=assay::%s\n", strings.ReplaceAll(report.EscapeCICommands(report.OneLine(text)), "%", "%25"))
	}
}

// interactive reports whether a person can type an answer.
func (c *console) interactive() bool {
	file, ok := c.stdin.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// confirm asks a question whose default is no. With no terminal there is nobody to ask, and the answer is yes.
func (c *console) confirm(ctx context.Context, question string) bool {
	if !c.interactive() {
		return true
	}
	fmt.Fprintf(c.stderr, "%s [y/N] ", question)
	answer, _ := c.readLine(ctx)
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

// readLine waits for the next line of stdin. It returns false at the end of input or when ctx ends; do not call it again then.
func (c *console) readLine(ctx context.Context) (line string, ok bool) {
	if c.lines == nil {
		c.lines = bufio.NewScanner(c.stdin)
	}
	scanned := make(chan bool, 1)
	go func() { scanned <- c.lines.Scan() }()
	select {
	case ok := <-scanned:
		return strings.TrimSpace(c.lines.Text()), ok
	case <-ctx.Done():
		return "", false
	}
}
