package subprocess

import (
	"bytes"
	"context"
	"strings"
	"sync"
)

// printsEnd is what a shim writes after a call's last print, when asked to. Prints and replies come through
// different pipes, so the reply alone does not show that they have all been read.
const printsEnd = "\x1eassay end of prints\n"

// maxPrints is how many bytes of one call's prints are passed on.
const maxPrints = 256 << 10

type printsKey struct{}

// OnPrints returns a context under which each call gives what the code printed to report, if it printed anything.
func OnPrints(ctx context.Context, report func(text string)) context.Context {
	return context.WithValue(ctx, printsKey{}, report)
}

// prints collects what a process writes to stderr during one call.
type prints struct {
	report func(string)
	tail   tailBuffer
	// ended closes when printsEnd arrives.
	ended   chan struct{}
	endOnce sync.Once
}

// newPrints returns nil unless ctx asks for prints.
func newPrints(ctx context.Context) *prints {
	report, wanted := ctx.Value(printsKey{}).(func(string))
	if !wanted {
		return nil
	}
	return &prints{report: report, tail: tailBuffer{limit: maxPrints}, ended: make(chan struct{})}
}

func (p *prints) write(data []byte) {
	p.tail.write(data)
	p.tail.mu.Lock()
	defer p.tail.mu.Unlock()
	if recent := p.tail.data[max(0, len(p.tail.data)-len(data)-len(printsEnd)):]; bytes.Contains(recent, []byte(printsEnd)) {
		p.endOnce.Do(func() { close(p.ended) })
	}
}

func (p *prints) flush() {
	if p == nil {
		return
	}
	if text := strings.ReplaceAll(p.tail.String()+"\n", printsEnd, ""); strings.TrimSpace(text) != "" {
		p.report(strings.TrimSpace(text))
	}
}
