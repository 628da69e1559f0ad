package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/assay/assay/internal/testkit"
)

// browser is a tab of headless Chromium. Its test fails on any console error, and on any request that leaves home.
type browser struct {
	t    testing.TB
	ctx  context.Context
	home string

	mu     sync.Mutex
	errors []string
}

// newBrowser opens home, which is a server's address or a file's.
func newBrowser(t testing.TB, home string, more ...chromedp.ExecAllocatorOption) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Program(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("no-sandbox", os.Getuid() == 0), chromedp.Flag("hide-scrollbars", true), chromedp.WSURLReadTimeout(3*time.Minute),
		// Chromium itself must reach nothing but loopback.
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	b := &browser{t: t, home: home}
	ctx, timeOut := context.WithTimeout(context.Background(), 8*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, append(options, more...)...)
	b.ctx, _ = chromedp.NewContext(ctx, chromedp.WithListener(b.watch))
	t.Cleanup(func() {
		quit()
		timeOut()
		for _, message := range b.takeErrors() {
			t.Error(message)
		}
	})
	b.open("")
	return b
}

func (b *browser) watch(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		b.errors = append(b.errors, fmt.Sprintf("exception: %s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		b.errors = append(b.errors, fmt.Sprintf("console.%s was called", e.Type))
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" || e.Entry.Level == "warning" {
			b.errors = append(b.errors, "console: "+e.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		if to := e.Request.URL; to != b.home && !strings.HasPrefix(to, b.home+"/") && !strings.HasPrefix(to, "data:") {
			b.errors = append(b.errors, "outside request: "+to)
		}
	}
}

func (b *browser) takeErrors() (errors []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	errors, b.errors = b.errors, nil
	return errors
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func evaluate[T any](b *browser, format string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%s: %v", fmt.Sprintf(format, args...), err)
	}
	return value
}

func (b *browser) open(path string) { b.t.Helper(); b.do(chromedp.Navigate(b.home + path)) }

// load does what leads to another page, and waits for that.
func (b *browser) load(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.ctx, step); err != nil {
		b.t.Fatal(err)
	}
}

// focus moves to the first link or button that shows a text, or else to the element that it selects.
func (b *browser) focus(what string) {
	b.t.Helper()
	evaluate[any](b, `([...document.querySelectorAll("a, button")]`+
		`.find((e) => e.checkVisibility() && e.innerText?.startsWith(%[1]q)) ?? document.querySelector(%[1]q)).focus(), 0`, what)
}

// follow works a link or button from the keyboard.
func (b *browser) follow(what string) { b.t.Helper(); b.focus(what); b.press("\r") }

// press types keys, of which the last leads to another page.
func (b *browser) press(keys string) { b.t.Helper(); b.load(chromedp.KeyEvent(keys)) }

// texts returns what the visible elements that match show.
func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => e.innerText)`, selector)
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return strings.Join(strings.Fields(strings.Join(b.texts(selector), " | ")), " ")
}

// shows requires each phrase in the elements that match.
func (b *browser) shows(selector string, phrases ...string) {
	b.t.Helper()
	output{t: b.t, stdout: b.text(selector)}.says(phrases...)
}

// inView waits until all of an element is on the screen.
func (b *browser) inView(selector string) {
	b.t.Helper()
	waitUntil(b.t, selector+" is in view", func() bool {
		return evaluate[bool](b, `(({ top, bottom }) => top >= 0 && bottom <= innerHeight)`+
			`(document.querySelector(%q)?.getBoundingClientRect() ?? {})`, selector)
	})
}

// awaits waits until the elements that match show a phrase.
func (b *browser) awaits(selector, phrase string) {
	b.t.Helper()
	waitUntil(b.t, selector+" shows "+phrase, func() bool { return strings.Contains(b.text(selector), phrase) })
}

// fitsAPhone requires that a narrow screen shows the page, and each of its tables, without sideways scrolling.
// A table that scrolls would show 20 as 2. A confusion matrix has no narrower form.
func (b *browser) fitsAPhone() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(360, 740))
	if width := evaluate[int](b, `document.documentElement.scrollWidth`); width > 360 {
		b.t.Errorf("%s is %d pixels wide on a phone", evaluate[string](b, `location.href`), width)
	}
	for _, table := range evaluate[[]string](b, `[...document.querySelectorAll(".scroll:not(:has(.matrix))")]`+
		`.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.innerText.slice(0, 80))`) {
		b.t.Errorf("%s cuts off a table on a phone: %q", evaluate[string](b, `location.href`), table)
	}
	b.do(chromedp.EmulateViewport(1280, 900))
}

func TestTheBrowserNoticesErrorsAndOutsideRequests(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	elsewhere := httptest.NewServer(http.NotFoundHandler())
	defer elsewhere.Close()
	home := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "style-src 'none'")
		fmt.Fprintf(w, `<!doctype html><style>p {}</style><img src="%s/x"><script>console.error("x"); missing()</script>`, elsewhere.URL)
	}))
	defer home.Close()
	b := newBrowser(t, home.URL)
	var errors []string
	for _, kind := range []string{"outside request", "console.error", "exception", "console: "} {
		waitUntil(t, kind+" is noticed", func() bool {
			errors = append(errors, b.takeErrors()...)
			return slices.ContainsFunc(errors, func(message string) bool { return strings.HasPrefix(message, kind) })
		})
	}
}
