package cli

import (
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runner"
)

const (
	barInterval  = 100 * time.Millisecond
	lineInterval = 10 * time.Second
	eraseLine    = "\r" + ansi.EraseEntireLine
)

// Progress shows progress on stderr until stop is called: a bar on a terminal, and
// elsewhere a plain line now and then.
func (c *console) Progress(poll func() runner.Progress) (stop func()) {
	width, every := c.terminalWidth(), lineInterval
	if width > 0 {
		every = barInterval
	}
	began, ticker, done := time.Now(), time.NewTicker(every), make(chan struct{})
	var group sync.WaitGroup
	group.Go(func() {
		defer ticker.Stop()
		defer c.barShown.Store(false)
		for last := ""; ; {
			select {
			case <-done:
				if width > 0 && last != "" {
					fmt.Fprint(c.stderr, eraseLine)
				}
				return
			case <-ticker.C:
			}
			share, text := describeProgress(poll(), time.Since(began))
			if width > 0 {
				c.barShown.Store(true)
				fmt.Fprint(c.stderr, eraseLine, ansi.Truncate(bar(share)+" "+text, width-1, "…"))
			} else if text != last {
				fmt.Fprintln(c.stderr, text)
			}
			last = text
		}
	})
	return func() {
		close(done)
		group.Wait()
	}
}

// terminalWidth returns the width of stderr, or 0 if it is not a terminal.
func (c *console) terminalWidth() int {
	file, ok := c.stderr.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return max(width, 0)
}

func bar(share float64) string {
	const width = 24
	purple, grey := ansi.RGBColor{R: 0x75, G: 0x71, B: 0xF9}, ansi.RGBColor{R: 0x60, G: 0x60, B: 0x60}
	filled := min(max(int(math.Round(share*width)), 0), width)
	drawn := ansi.Style{}.ForegroundColor(purple).Styled(strings.Repeat("█", filled)) +
		ansi.Style{}.ForegroundColor(grey).Styled(strings.Repeat("░", width-filled))
	if os.Getenv("NO_COLOR") != "" {
		return ansi.Strip(drawn)
	}
	return drawn
}

func describeProgress(p runner.Progress, elapsed time.Duration) (share float64, text string) {
	if p.BatchRound > 0 {
		text = fmt.Sprintf("batch round %d: %s of %s finished; after Ctrl-C, --resume picks it up",
			p.BatchRound, eval.Thousands(p.BatchDone), eval.Count(p.BatchTotal, "request"))
		return float64(p.BatchDone) / float64(max(1, p.BatchTotal)), text
	}
	parts := []string{fmt.Sprintf("%s/%s", eval.Thousands(p.Done), eval.Thousands(p.Total)), "cost " + report.USD(p.CostUSD)}
	if p.Errors > 0 {
		parts = append(parts, eval.Count(p.Errors, "error"))
	}
	if slow := p.Slow; slow.Samples > 0 {
		waiting := fmt.Sprintf("waiting %s for case %q", slow.Waited.Round(time.Second), eval.Clip(slow.CaseID, 60))
		if slow.Samples > 1 {
			waiting += fmt.Sprintf(" and %s more", eval.Thousands(slow.Samples-1))
		}
		parts = append(parts, waiting)
	}
	// Nothing says when a slow call will end, so there is no estimate while one is awaited.
	if p.Done > 0 && p.Done < p.Total && p.Slow.Samples == 0 {
		left := time.Duration(float64(elapsed) * float64(p.Total-p.Done) / float64(p.Done))
		parts = append(parts, left.Round(time.Second).String()+" left")
	}
	return float64(p.Done) / float64(max(1, p.Total)), strings.Join(parts, " · ")
}
