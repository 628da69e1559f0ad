// Package verbose collects all that happens to one sample, and prints it in one piece, so that samples that run
// at the same time do not mix. The log travels in a context. Without one, nothing is collected.
package verbose

import (
	"context"
	"os"
	"strings"
	"sync"

	"github.com/assay/assay/internal/secret"
)

type (
	printerKey struct{}
	logKey     struct{}
)

type printer struct {
	mu      sync.Mutex
	print   func(text string)
	secrets secret.Set
}

// To returns a context under which each sample's log goes to write, in one call. The environment's credentials are hidden in it.
func To(ctx context.Context, write func(text string)) context.Context {
	p := &printer{print: write}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		p.secrets.AddVariable(name, value)
	}
	return context.WithValue(ctx, printerKey{}, p)
}

// Enabled reports whether logs are wanted, so that a caller can save the work of writing an entry.
func Enabled(ctx context.Context) bool { return ctx.Value(printerKey{}) != nil }

type log struct {
	*printer
	mu   sync.Mutex
	text strings.Builder
}

// Start begins a sample's log, which end prints. ctx must be Enabled.
func Start(ctx context.Context, title string) (_ context.Context, end func()) {
	l := &log{printer: ctx.Value(printerKey{}).(*printer)}
	l.text.WriteString("=== " + l.secrets.MaskMessage(title) + "\n")
	return context.WithValue(ctx, logKey{}, l), func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.printer.mu.Lock()
		defer l.printer.mu.Unlock()
		l.print(l.text.String())
	}
}

// Entry is a heading, with a text under it or none.
type Entry struct{ Heading, Text string }

// Add adds one entry to the log in ctx, if there is one.
func Add(ctx context.Context, heading, text string) { AddAll(ctx, Entry{heading, text}) }

// AddAll adds entries that must stay together. Their texts are indented, so that no text can pass for a heading.
func AddAll(ctx context.Context, entries ...Entry) {
	l, _ := ctx.Value(logKey{}).(*log)
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range entries {
		l.text.WriteString("--- " + l.secrets.MaskMessage(e.Heading) + "\n")
		for line := range strings.Lines(strings.ToValidUTF8(l.secrets.MaskMessage(e.Text), "\uFFFD")) {
			if line = strings.TrimRight(line, "\r\n"); line != "" {
				l.text.WriteString("    " + line)
			}
			l.text.WriteByte('\n')
		}
	}
}
