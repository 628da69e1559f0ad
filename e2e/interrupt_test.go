//go:build unix

package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/assay/assay/internal/testkit/fakellm"
)

// interruptAtFIFO makes a named pipe, and sends Ctrl-C once the command has opened it. Nothing is ever written to it.
func (p *project) interruptAtFIFO(name string, args ...string) {
	p.t.Helper()
	if err := syscall.Mkfifo(p.path(name), 0o600); err != nil {
		p.t.Fatal(err)
	}
	d := p.startDaemon(p.command(args...))
	waitUntil(p.t, "the command opens "+name, func() bool {
		pipe, err := os.OpenFile(p.path(name), os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			p.t.Cleanup(func() { pipe.Close() })
		}
		return err == nil
	})
	d.stop(os.Interrupt, 130)
	d.await("interrupted")
}

func TestCtrlCEndsACommandThatIsBlocked(t *testing.T) {
	t.Parallel()
	for _, command := range []string{
		"report blocked.json --output kept.html",
		"check --baseline blocked.json --current blocked.json",
		"compare --config suite.yaml blocked.json other.json",
		"run --config suite.yaml --baseline blocked.json",
		"dataset sample blocked.json --output sheet.csv",
		"serve --config blocked.json --listen 127.0.0.1:0",
		"import promptfoo blocked.json --output imported.yaml",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			p, _ := newQuiz(t, 1, "metrics: [exact_match]\n")
			p.write("kept.html", "as it was")
			if p.interruptAtFIFO("blocked.json", strings.Fields(command)...); p.read("kept.html") != "as it was" {
				t.Error("the output was replaced")
			}
		})
	}
}

func TestCtrlCEndsTheWaitForCredentials(t *testing.T) {
	t.Parallel()
	p, _ := newQuiz(t, 1, "")
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmodel: vertex/gemini-2.5-flash\nmetrics: [exact_match]\n")
	p.env = append(p.env, "GOOGLE_CLOUD_API_KEY=", "GOOGLE_APPLICATION_CREDENTIALS="+p.path("login.json"))
	p.interruptAtFIFO("login.json", "run", "--config", "suite.yaml")
}

// An event that Ctrl-C cuts off is neither lost nor stored as an error.
func TestCtrlCLeavesAServersEventWaiting(t *testing.T) {
	t.Parallel()
	called := make(chan struct{})
	markCalled := sync.OnceFunc(func() { close(called) })
	fake := fakellm.New(t, func(fakellm.Call) fakellm.Reply { markCalled(); return fakellm.Reply{Stall: true} })
	p := newProject(t, fake.Env()...)
	p.write("suite.yaml", monitoredSuite)
	server := p.startServer("--config", "suite.yaml")
	server.sendEvents(0, 1, "fine")
	<-called
	server.stop(os.Interrupt, 0)
	fake.Handle(keywordJudge)
	if sample := p.startServer("--config", "suite.yaml").awaitSamples(1)[0]; sample.Get("scores.helpfulness").Num != 5 {
		t.Errorf("after the restart: %s", sample)
	}
}

func TestCtrlCDuringANotificationIsNoPass(t *testing.T) {
	t.Parallel()
	posted, ended := make(chan struct{}), make(chan struct{})
	slack := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { close(posted); <-ended }))
	defer slack.Close()
	defer close(ended)
	p, _ := newQuiz(t, 1, "metrics: [exact_match]\n")
	p.env = append(p.env, "SLACK_WEBHOOK_URL="+slack.URL)
	d := p.startDaemon(p.command("run", "--config", "suite.yaml", "--output", "run.json", "--notify", "slack"))
	<-posted
	d.stop(os.Interrupt, 130)
	p.want("run.json", "status", "complete")
}

func TestCtrlCPassesAWorkersSampleToAnotherWorker(t *testing.T) {
	t.Parallel()
	p, fake := newPostgresQuiz(t, 1, "metrics: [exact_match]\n")
	called := make(chan struct{})
	markCalled := sync.OnceFunc(func() { close(called) })
	fake.Handle(func(fakellm.Call) fakellm.Reply { markCalled(); return fakellm.Reply{Stall: true} })
	worker := p.startWorkers(1)[0]
	run := p.startDaemon(p.command(distributed()...))
	<-called
	worker.stop(os.Interrupt, 0)
	fake.Handle(wrongBelow(0))
	p.startWorkers(1)
	run.await("wrote run.json")
	p.want("run.json", "status", "complete", "metrics.exact_match", "1")
}
