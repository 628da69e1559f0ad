package e2e

import (
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/testkit/fakellm"
)

// daemon is a program that runs beside a test, and at most as long.
type daemon struct {
	t   testing.TB
	cmd *exec.Cmd
	log string
	// url and token are those of a server.
	url, token string
}

func (p *project) startDaemon(cmd *exec.Cmd) *daemon {
	p.t.Helper()
	log, err := os.CreateTemp(p.dir, "*.log")
	if err == nil {
		defer log.Close()
		cmd.Stdout, cmd.Stderr = log, log
		err = cmd.Start()
	}
	if err != nil {
		p.t.Fatal(err)
	}
	d := &daemon{t: p.t, cmd: cmd, log: log.Name()}
	p.t.Cleanup(func() {
		if d.kill(); p.t.Failed() {
			p.t.Logf("%s:\n%.3000s", strings.Join(cmd.Args, " "), d.output())
		}
	})
	return d
}

// startServer starts assay serve on a free port, and returns once it listens.
func (p *project) startServer(args ...string) *daemon {
	p.t.Helper()
	d := p.startDaemon(p.command(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...))
	d.url = strings.Fields(d.await("listening on "))[0]
	for _, pair := range p.env {
		if token, found := strings.CutPrefix(pair, "ASSAY_TOKEN="); found {
			d.token = token
		}
	}
	return d
}

func (d *daemon) output() string {
	content, _ := os.ReadFile(d.log)
	return string(content)
}

// await returns what follows a phrase, once the program has printed it.
func (d *daemon) await(phrase string) (rest string) {
	d.t.Helper()
	waitUntil(d.t, "the output has "+phrase, func() (found bool) {
		_, rest, found = strings.Cut(d.output(), phrase)
		return found
	})
	return rest
}

// kill is kill -9.
func (d *daemon) kill() {
	_ = d.cmd.Process.Kill()
	_ = d.cmd.Wait()
}

// stop sends a signal and requires the exit code.
func (d *daemon) stop(signal os.Signal, code int) {
	d.t.Helper()
	_ = d.cmd.Process.Signal(signal)
	if err := d.cmd.Wait(); d.cmd.ProcessState.ExitCode() != code {
		d.t.Fatalf("%s: %v, want exit %d", strings.Join(d.cmd.Args, " "), err, code)
	}
}

// call returns the status of a request, or 0 if there was no answer, and the answer.
func (d *daemon) call(method, path, body string) (int, string) {
	request, err := http.NewRequest(method, d.url+path, strings.NewReader(body))
	if err != nil {
		d.t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+d.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(answer)
}

var markup = regexp.MustCompile(`(?s)<style>.*?</style>|<script.*?</script>|<[^>]*>`)

// page returns the text of a web page, with single spaces.
func (d *daemon) page(path string) output {
	d.t.Helper()
	status, body := d.call(http.MethodGet, path, "")
	text := strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(body, " "))), " ")
	if status != http.StatusOK {
		d.t.Fatalf("%s: %d %s", path, status, text)
	}
	return output{t: d.t, stdout: text}
}

// sendEvents sends the events from up to but not including to, until they are acknowledged.
func (d *daemon) sendEvents(from, to int, output string) {
	d.t.Helper()
	var body strings.Builder
	output = strconv.Quote(output)
	for i := from; i < to; i++ {
		fmt.Fprintf(&body, `{"request_id": "r%d", "input": "question %d", "output": %s, "model": "gpt-4o", `+
			`"latency_ms": 400, "input_tokens": 30, "output_tokens": 9}`+"\n", i, i, output)
	}
	waitUntil(d.t, "the events are acknowledged", func() bool {
		status, _ := d.call(http.MethodPost, "/v1/events", body.String())
		return status == http.StatusAccepted
	})
}

// awaitSamples returns the scored events once there are at least n.
func (d *daemon) awaitSamples(n int) (samples []gjson.Result) {
	d.t.Helper()
	waitUntil(d.t, fmt.Sprint(n, " events are scored"), func() bool {
		_, page := d.call(http.MethodGet, "/v1/samples?limit=1000", "")
		samples = gjson.Get(page, "samples").Array()
		return len(samples) >= n
	})
	return samples
}

func waitUntil(t testing.TB, what string, done func() bool) {
	t.Helper()
	start := time.Now()
	for !done() {
		waited := time.Since(start)
		if waited > 3*time.Minute {
			t.Fatalf("never happened: %s", what)
		}
		<-time.After(20*time.Millisecond + waited/20)
	}
}

// unusedPort returns a loopback port for a program that cannot choose its own.
func unusedPort(t testing.TB) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// monitoredSuite scores every event with keywordJudge.
const monitoredSuite = `
name: live
metrics: [helpfulness]
online:
  sample_rate: 1
`

// keywordJudge gives 1 to an output that says "terrible", and 5 to any other.
func keywordJudge(c fakellm.Call) fakellm.Reply {
	if strings.Contains(c.Prompt(), "terrible") {
		return fakellm.Reply{Text: `{"reason": "rude", "score": 1}`}
	}
	return fakellm.Reply{Text: `{"reason": "fine", "score": 5}`}
}
