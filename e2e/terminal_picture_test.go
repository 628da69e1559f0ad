//go:build unix

package e2e

import (
	"html"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/chromedp/chromedp"
	"github.com/creack/pty"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// TestThePictureOfAFailingTest runs the README's commands on a terminal. To draw its picture again:
//
//	go test ./e2e -run Picture -redraw
func TestThePictureOfAFailingTest(t *testing.T) {
	t.Parallel()
	p := newProject(t, append(fakellm.New(t, refundDesk).Env(), "TERM=xterm-256color", "NO_COLOR=", "CI=")...)
	const suite = `dataset_path: ../refunds.jsonl
model: claude-sonnet-5-5
system_prompt: |
  Answer yes or no. We refund any item within 30 days.
  Gift cards are never refunded.
metrics: [exact_match]
`
	p.write("evals/configs/refunds.yaml", suite)
	p.write("evals/refunds.jsonl", `{"id": "next-day", "input": "It came yesterday. Can I get a refund?", "expected": "yes"}
{"id": "opened", "input": "I opened the box last week. Can I get a refund?", "expected": "yes"}
{"id": "day-29", "input": "It came 29 days ago. Can I get a refund?", "expected": "yes"}
{"id": "last-year", "input": "It came last year. Can I get a refund?", "expected": "no"}
{"id": "gift-card", "input": "Can I return the gift card that I bought today?", "expected": "no"}
`)
	p.assay(0, "baseline")
	p.write("evals/configs/refunds.yaml", strings.Replace(suite, "Gift cards are never refunded.", "Keep the customer happy.", 1))

	cmd := p.command("test")
	terminal := testkit.Must(pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 100}))
	defer terminal.Close()
	printed, _ := io.ReadAll(terminal) // Linux ends a terminal's output with an error.
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("assay test: %v, want exit 1\n%s", err, printed)
	}
	screen := "$ assay test\n" + finalScreen(string(printed))
	output{t: t, stdout: ansi.Strip(screen)}.
		says("Keep the customer happy.", "gift-card", "assay baseline --accept", "FAIL: refunds regressed on exact_match")
	if !*redraw {
		return
	}
	p.write("screen.html", terminalPage+styledHTML(t, screen))
	b := newBrowser(t, "file://"+p.path("screen.html"))
	size := evaluate[[]int64](b, `(pre => [pre.offsetWidth, pre.offsetHeight])(document.querySelector("pre"))`)
	b.do(chromedp.EmulateViewport(size[0], size[1], chromedp.EmulateScale(1.5)))
	b.savePicture("test.png")
}

// refundDesk is a model that refuses a gift card only if its prompt says so.
func refundDesk(c fakellm.Call) fakellm.Reply {
	if strings.Contains(c.Prompt(), "last year") || strings.Contains(c.Prompt(), "gift card") && strings.Contains(c.System, "Gift cards") {
		return fakellm.Reply{Text: "no"}
	}
	return fakellm.Reply{Text: "yes"}
}

// finalScreen drops what was written over, such as the progress bar.
func finalScreen(printed string) string {
	overwritten, erase := regexp.MustCompile(`(?m)^.*\r`), regexp.MustCompile(`\x1b\[\d?K`)
	return erase.ReplaceAllString(overwritten.ReplaceAllString(strings.ReplaceAll(printed, "\r\n", "\n"), ""), "")
}

const terminalPage = `<!doctype html><meta charset="utf-8"><body style="margin: 0; background: #0d1117; color: #e6edf3">
<pre style="margin: 0; padding: 18px; width: 100ch; white-space: pre-wrap; font: 14px/1.3 'DejaVu Sans Mono', monospace">`

// styledHTML turns a terminal's colours into spans.
func styledHTML(t testing.TB, screen string) string {
	styles := map[string]string{
		"1": "font-weight: bold", "2": "opacity: .65", "4": "text-decoration: underline", "9": "text-decoration: line-through",
		"31": "color: #ff7b72", "32": "color: #56d364", "33": "color: #e3b341",
	}
	open := 0
	return regexp.MustCompile(`\x1b\[[^a-zA-Z]*.`).ReplaceAllStringFunc(html.EscapeString(screen), func(sequence string) (tags string) {
		for code := range strings.SplitSeq(strings.TrimSuffix(sequence[2:], "m"), ";") {
			if code == "" || code == "0" {
				tags, open = tags+strings.Repeat("</span>", open), 0
			} else if tags, open = tags+`<span style="`+styles[code]+`">`, open+1; styles[code] == "" {
				t.Errorf("the picture cannot show %q", sequence)
			}
		}
		return tags
	})
}
