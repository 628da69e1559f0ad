//go:build unix

package e2e

import (
	"io"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// watcher is a command with --watch, on a pseudo-terminal.
type watcher struct {
	*daemon
	terminal *os.File
	// seen is how much of the output earlier runs printed.
	seen int
}

func (p *project) startWatch(args ...string) *watcher {
	p.t.Helper()
	cmd, log := p.command(append(args, "--watch")...), testkit.Must(os.CreateTemp(p.t.TempDir(), "terminal"))
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	if err != nil {
		p.t.Fatal(err)
	}
	go func() {
		defer log.Close()
		_, _ = io.Copy(log, terminal)
	}()
	w := &watcher{daemon: &daemon{t: p.t, cmd: cmd, log: log.Name()}, terminal: terminal}
	p.t.Cleanup(func() {
		w.kill()
		if terminal.Close(); p.t.Failed() {
			p.t.Log(w.output())
		}
	})
	return w
}

// nextRun waits for a run to end, and returns what was printed since the last one.
func (w *watcher) nextRun() output {
	w.t.Helper()
	const idle = "watching for changes"
	var printed string
	waitUntil(w.t, "a run ends", func() (found bool) {
		printed, _, found = strings.Cut(w.output()[w.seen:], idle)
		return found
	})
	w.seen += len(printed) + len(idle)
	return output{t: w.t, stdout: ansi.Strip(printed)}
}

// saveByRename saves as vim and JetBrains' editors do.
func (p *project) saveByRename(name, content string) {
	p.write(name+".tmp~", content)
	testkit.Check(os.Rename(p.path(name), p.path(name+"~")))
	testkit.Check(os.Rename(p.path(name+".tmp~"), p.path(name)))
}

func TestWatchRunsAgainOnEachSave(t *testing.T) {
	t.Parallel()
	const path = "evals/configs/qa.yaml"
	const suite = quizSuite + "judge_model: openai/judge\nmetrics: [exact_match, {type: llm_judge, rubric: Be right.}]\n"
	p, fake := newLoop(t, 3, "", ".")
	var stalled atomic.Bool
	fake.Handle(approvingJudge(func(c fakellm.Call) fakellm.Reply {
		switch c.System {
		case "Stall.":
			stalled.Store(true)
			return fakellm.Reply{Stall: true}
		case "Miss one.":
			return wrongBelow(1)(c)
		}
		return wrongBelow(0)(c)
	}))
	p.write(path, suite)
	w := p.startWatch("run")
	w.nextRun().says("exact_match")
	testkit.Equal(t, "the judge's calls", fake.Count("judge"), 3)

	p.saveByRename(path, suite+"system_prompt: Miss one.\n")
	w.nextRun().says(path+" changed", "Worse: c0.")
	testkit.Equal(t, "the judge's calls, with one new output", fake.Count("judge"), 4)

	p.saveByRename(path, suite+"system_prompt: {file: ")
	w.nextRun().says("qa.yaml:")
	p.write(path, suite+"system_prompt: {file: cases.jsonl/not/a/folder}\n")
	w.nextRun().says("not/a/folder")
	p.write(path, suite+"system_prompt: {file: ../prompts/new/system.txt}\n")
	w.nextRun().says("system.txt")
	p.write("evals/prompts/new/system.txt", "Stall.")
	waitUntil(t, "the model is asked", stalled.Load)
	p.write("evals/prompts/new/system.txt", "Be right.")
	w.nextRun().says("stopped for a newer save. Cost", "Better: c0.").omits("interrupted")

	p.saveByRename("evals/configs/cases.jsonl", quizCases(4))
	w.nextRun().says("4 cases")
	testkit.Equal(t, "the judge's calls, for five different outputs", fake.Count("judge"), 5)

	_, _ = w.terminal.Write([]byte{3}) // Ctrl-C
	_ = w.cmd.Wait()
	testkit.Equal(t, "the exit code", w.cmd.ProcessState.ExitCode(), 130)
}

func TestASaveDuringAJudgesCallDoesNotPayForItAgain(t *testing.T) {
	t.Parallel()
	const suite = quizSuite + "judge_model: openai/judge\nmetrics: [{type: llm_judge, rubric: Be right.}]\n"
	var judged, answered atomic.Int64
	release := make(chan struct{})
	fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		if c.Schema == "" {
			answered.Add(1)
		} else {
			judged.Add(1)
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
		return approvingJudge(wrongBelow(0))(c)
	})
	p := newProject(t, fake.Env()...)
	p.write("suite.yaml", suite)
	p.write("cases.jsonl", quizCases(3))
	w := p.startWatch("run", "suite.yaml")
	waitUntil(t, "the judge has every output", func() bool { return judged.Load() == 3 })
	p.saveByRename("suite.yaml", suite+"system_prompt: Be brief.\n")
	waitUntil(t, "the second run has its answers", func() bool { return answered.Load() == 6 })
	close(release)
	w.nextRun().says("stopped for a newer save", "3 cases").omits("incomplete")
	p.saveByRename("suite.yaml", suite)
	w.nextRun().says("Saved by cache")
	testkit.Equal(t, "the judge's calls", judged.Load(), 3)
}

func TestWatchFollowsTheCodeOfEachSuitesTarget(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	p := newProject(t)
	for _, service := range []string{"a", "b"} {
		p.write(service+"/evals/configs/qa.yaml",
			"dataset_path: cases.jsonl\ntarget: {python: 'app.py:answer', dir: ../.., workers: 1}\nmetrics: [exact_match]\n")
		p.write(service+"/evals/configs/cases.jsonl", quizCases(2))
		p.write(service+"/app.py", "from lib.words import WORD\ndef answer(case):\n    open('log.txt', 'a').write('.')\n    return WORD\n")
		p.write(service+"/lib/words.py", "WORD = 'yes'\n")
	}
	w := p.startWatch("test")
	w.nextRun().says("2 suites: 2 passed")
	p.saveByRename("b/lib/words.py", "WORD = 'no'\n")
	w.nextRun().says("b/lib/words.py changed", "Worse: c0, c1.", "2 suites", "PASS: a/qa").omits("running a/")
	p.write("a/lib/words.py", "WORD = 'never'\n")
	w.nextRun().says("a/lib/words.py changed").omits("running b/")
	testkit.Equal(t, "calls of b, whose own log must start no run", p.read("b/log.txt"), "....")
}

// BenchmarkWatch measures the time from a save to the model's first request.
func BenchmarkWatch(b *testing.B) {
	const suite = quizSuite + "metrics: [exact_match]\n"
	asked := make(chan time.Time, 1)
	fake := fakellm.New(b, func(fakellm.Call) fakellm.Reply {
		asked <- time.Now()
		return fakellm.Reply{Text: "yes"}
	})
	p := newProject(b, fake.Env()...)
	p.write("suite.yaml", suite)
	p.write("cases.jsonl", quizCases(1))
	w := p.startWatch("run", "suite.yaml")
	<-asked
	var total, longest time.Duration
	for b.Loop() {
		w.nextRun()
		saved := time.Now()
		p.saveByRename("suite.yaml", suite)
		delay := (<-asked).Sub(saved)
		total, longest = total+delay, max(longest, delay)
	}
	b.ReportMetric(float64(total.Milliseconds())/float64(b.N), "ms-to-request")
	b.ReportMetric(float64(longest.Milliseconds()), "ms-longest")
}
