package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/netns"
)

// firefox is a headless Firefox, driven by its own protocol, Marionette.
type firefox struct {
	t       testing.TB
	conn    net.Conn
	replies *bufio.Reader
}

// startFirefox moves the test to a network with only loopback, since Firefox calls its maker's services.
func startFirefox(t testing.TB) *firefox {
	program, p := testkit.Program(t, "firefox-esr", "firefox"), newProject(t)
	netns.Enter(t)
	cmd := exec.Command(program, "--headless", "--marionette", "--no-remote", "--profile", p.dir)
	cmd.Env = append(p.env, "HOME="+p.dir)
	browser, f := p.startDaemon(cmd), &firefox{t: t}
	waitUntil(t, "Firefox listens", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:2828")
		f.conn = conn
		return err == nil
	})
	f.replies = bufio.NewReader(f.conn)
	f.read() // its greeting
	f.send("WebDriver:NewSession", map[string]any{})
	t.Cleanup(func() {
		f.send("Marionette:Quit", map[string]any{})
		f.conn.Close()
		_ = browser.cmd.Wait() // Until it ends, it writes to its profile.
	})
	return f
}

func (f *firefox) read() gjson.Result {
	var length int
	_, err := fmt.Fscanf(f.replies, "%d:", &length)
	testkit.Check(err)
	message := make([]byte, length)
	testkit.Must(io.ReadFull(f.replies, message))
	return gjson.ParseBytes(message)
}

// send gives a command, and returns its value.
func (f *firefox) send(command string, parameters map[string]any) gjson.Result {
	f.t.Helper()
	message := eval.Text([]any{0, 1, command, parameters})
	testkit.Must(fmt.Fprintf(f.conn, "%d:%s", len(message), message))
	reply := f.read()
	if reply.Get("2").IsObject() {
		f.t.Fatalf("%s: %s", message, reply.Get("2.message"))
	}
	return reply.Get("3.value")
}

func (f *firefox) open(address string) { f.send("WebDriver:Navigate", map[string]any{"url": address}) }

func (f *firefox) evaluate(expression string) gjson.Result {
	return f.send("WebDriver:ExecuteScript", map[string]any{"script": "return " + expression})
}

func (f *firefox) click(selector string) {
	element := f.send("WebDriver:FindElement", map[string]any{"using": "css selector", "value": selector})
	f.send("WebDriver:ElementClick", map[string]any{"id": element.Get("@values.0").Str})
}

func (f *firefox) press(key string) {
	strokes := []map[string]string{{"type": "keyDown", "value": key}, {"type": "keyUp", "value": key}}
	f.send("WebDriver:PerformActions", map[string]any{"actions": []map[string]any{{"type": "key", "id": "keys", "actions": strokes}}})
}

func (f *firefox) awaitText(selector, phrase string) {
	f.t.Helper()
	waitUntil(f.t, selector+" shows "+phrase, func() bool {
		return strings.Contains(f.evaluate(fmt.Sprintf("document.querySelector(%q)?.innerText", selector)).Str, phrase)
	})
}
