//go:build unix

package e2e

import (
	"context"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

var runID = regexp.MustCompile(`\d{8}-\d{6}-\w{6}`)

// newestRun waits until the history lists more than n runs, and returns the page of the first.
func (d *daemon) newestRun(n int) (path string) {
	waitUntil(d.t, "the history has a new run", func() bool {
		ids := runID.FindAllString(d.page("/").stdout, -1)
		if len(ids) > n {
			path = "/runs/" + ids[0]
		}
		return path != ""
	})
	return path
}

// stallsAfter answers the first n calls, and no others.
func stallsAfter(n int32, answer fakellm.Handler) fakellm.Handler {
	var calls atomic.Int32
	return func(c fakellm.Call) fakellm.Reply {
		if calls.Add(1) > n {
			return fakellm.Reply{Stall: true}
		}
		return answer(c)
	}
}

func TestALiveRunsPageFollowsItAndAKilledOneCanBeFinished(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	p, fake := newQuiz(t, 200, "metrics: [exact_match]\n")
	begun, begin := context.WithCancel(t.Context())
	defer begin() // Otherwise a test that is skipped would leave the calls waiting.
	answer := stallsAfter(90, wrongBelow(0))
	fake.Handle(func(c fakellm.Call) fakellm.Reply { <-begun.Done(); return answer(c) })
	server := p.startServer()
	run := p.startDaemon(p.command("run", "--config", "suite.yaml"))
	at, b := server.newestRun(0), newBrowser(t, server.url)
	b.open(at)
	b.shows("main", "running", "0 of 200 samples")
	begin()
	b.awaits("#state", "90 of 200 samples, with $0.0")
	b.awaits("#list tbody", "c0")
	server.page("/").says("running", "90 of 200 samples").omits("0 cases")

	b.focus("[name=q]")
	b.do(chromedp.KeyEvent("half typed"))
	run.kill()
	b.awaits("#state", "was killed after 90 of 200 samples")
	testkit.Equal(t, "the search box", evaluate[string](b, "document.activeElement.value"), "half typed")
	fake.Handle(wrongBelow(0))
	p.assay(0, "run", "--config", "suite.yaml", "--limit", "1")
	server.page("/").says("stopped").omits("running")
	paid := fake.Count()
	p.assay(0, strings.Fields(b.text("#state code"))[1:]...)
	if server.page(at).says("complete", "200 cases"); fake.Count() != paid+110 {
		t.Errorf("finishing the run took %d calls", fake.Count()-paid)
	}
}

func TestAnInterruptedRunSaysHowFarItGotAndHowToGoOn(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 200, "metrics: [exact_match]\n")
	fake.Handle(stallsAfter(40, wrongBelow(0)))
	server, run := p.startServer(), p.startDaemon(p.command("run", "--config", "suite.yaml", "--output", "run.json"))
	at := server.newestRun(0)
	waitUntil(t, "40 are done", func() bool { return strings.Contains(server.page(at).stdout, "40 of 200") })
	run.stop(syscall.SIGINT, 130)
	const state = "This run was interrupted after 40 of 200 samples"
	server.page(at).says(state, "suite.yaml --resume-run")
	p.assay(0, "report", "run.json").says("40 of 200 samples")
	p.assay(0, "report", "run.json", "--output", "report.html")
	output{t: t, stdout: p.read("report.html")}.says(state)
}

func TestARunStoppedDuringItsGateDoesNotLookFinished(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		p, fake := newQuiz(t, 100, exactRule)
		p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json")
		paid := fake.Count()
		fake.Handle(stallsAfter(100, wrongBelow(3)))
		server, run := p.startServer(), p.startDaemon(p.command("run", "--config", "suite.yaml", "--baseline", "baseline.json"))
		waitUntil(t, "the gate asks again", func() bool { return fake.Count() > paid+100 })
		server.page("/").says("being gated")
		_ = run.cmd.Process.Signal(signal)
		_ = run.cmd.Wait()
		server.page("/").says("stopped").omits("being gated")
		server.page(server.newestRun(1)).says("the gate did not finish")
	}
}

// failsBelow makes the first n questions error.
func failsBelow(n int) fakellm.Handler {
	return func(c fakellm.Call) fakellm.Reply {
		reply := wrongBelow(n)(c)
		if reply.Text == "no" {
			reply.Status = 400
		}
		return reply
	}
}

func TestErrorsShowInThePagesAndAVerdictDoesNotOutliveAResume(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 100, exactRule+"max_error_rate: 0.1\n")
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json")
	fake.Handle(failsBelow(6))
	p.assay(0, "run", "--config", "suite.yaml", "--baseline", "baseline.json", "--output", "run.json")
	server, id := p.startServer(), p.json("run.json").Get("run_id").Str
	diff := "/diff?before=" + p.json("baseline.json").Get("run_id").Str + "&after=" + id
	server.page("/").says("6 errored pass")
	server.page(diff).says("6 samples errored", "on 94 cases")
	server.page("/runs/"+id).says("passed its gate", "Cost of 1,000", "Smallest drop")

	fake.Handle(wrongBelow(6))
	p.assay(0, "run", "--config", "suite.yaml", "--resume")
	server.page("/").omits("errored", " pass 0.")
	server.page("/runs/" + id).says("0.940").omits("passed its gate")
	server.page(diff).says("broken 6")
}

func TestChanceIsNotCalledBreakage(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 14, "metrics: [exact_match]\n")
	var ids []string
	for run := range 2 {
		fake.Handle(quizAnswers(func(question int) string { return []string{"yes", "no"}[(question+run)%2] }))
		p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
		ids = append(ids, p.json("run.json").Get("run_id").Str)
	}
	p.startServer().page("/diff?before="+ids[0]+"&after="+ids[1]).says("7 cases may have broken", "Chance could explain this").
		omits("7 cases broke")
}

func TestAComparisonWithNoQualityDrawsNoChart(t *testing.T) {
	t.Parallel()
	p, _ := newQuiz(t, 3, "judge_model: openai/judge\nmetrics: [helpfulness]\n")
	p.assay(0, "compare", "--config", "suite.yaml", "--model", "openai/quiz", "--model", "openai/other", "--no-judge", "--output", "c.json")
	p.startServer().page("/comparisons/" + p.json("c.json").Get("comparison_id").Str).says("openai/other").omits("Quality against cost")
}
