package app_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/llm/provider"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

const (
	cases     = 6
	quizSuite = `name: quiz
dataset_path: cases.jsonl
model: openai/quiz
prices: {openai/quiz: {input: 1, output: 1}, openai/other: {input: 1, output: 1}}
metrics: [exact_match]
`
)

// eventLog is an app.Events that keeps what it is told, a line each.
type eventLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *eventLog) add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, line)
}

func (l *eventLog) Note(text string)     { l.add("note: " + text) }
func (l *eventLog) Warn(text string)     { l.add("warning: " + text) }
func (l *eventLog) Annotate(text string) { l.add("annotation: " + text) }

func (l *eventLog) Progress(poll func() runner.Progress) func() {
	return func() { l.add(fmt.Sprintf("progress: %d of %d", poll().Done, poll().Total)) }
}

// project is a working folder with a suite of six cases, whose model answers each rightly until it is told otherwise.
type project struct {
	*app.App
	t      *testing.T
	model  *fakellm.Server
	events *eventLog
}

func newProject(t *testing.T) *project {
	t.Chdir(t.TempDir())
	for _, name := range []string{"GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "SLACK_WEBHOOK_URL"} {
		t.Setenv(name, "")
	}
	p := &project{t: t, model: fakellm.New(t, fakellm.Say("yes")), events: &eventLog{}}
	p.model.Setenv(t)
	p.App = &app.App{StoreLocation: "assay.db", Dial: provider.Dial, Version: "1.2.3", CodeOutput: io.Discard, Events: p.events}
	var rows strings.Builder
	for i := range cases {
		fmt.Fprintf(&rows, `{"id": "c%d", "input": "question %[1]d", "expected": "yes"}`+"\n", i)
	}
	p.write("cases.jsonl", rows.String())
	p.write("suite.yaml", quizSuite)
	return p
}

func (p *project) write(name, content string) { testkit.Write(p.t, ".", name, content) }

// read returns a file's content, or "" if there is no such file.
func (p *project) read(name string) string {
	content, _ := os.ReadFile(name)
	return string(content)
}

func (p *project) wantEvent(start string) {
	p.t.Helper()
	if all := "\n" + strings.Join(p.events.lines, "\n"); !strings.Contains(all, "\n"+start) {
		p.t.Errorf("no event starts with %q:%s", start, all)
	}
}

// wantProblems requires err to be as many problems as there are phrases, each with its phrase.
func wantProblems(t *testing.T, err error, phrases ...string) {
	t.Helper()
	problems, _ := problem.As(err)
	if len(problems) != len(phrases) {
		t.Fatalf("got %d problems, want %d: %v", len(problems), len(phrases), err)
	}
	for i, phrase := range phrases {
		if !strings.Contains(problems[i].Error(), phrase) {
			t.Errorf("problem %d lacks %q: %v", i+1, phrase, problems[i])
		}
	}
}

func request(output string) app.Request { return app.Request{Config: "suite.yaml", Output: output} }
