package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestAProductionSampleIsAddedToTheGoldenSet(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	p := newProject(t, fakellm.New(t, keywordJudge).Env()...)
	p.write("golden.jsonl", quizCases(1))
	p.write("suite.yaml",
		"model: openai/quiz\ndataset_path: golden.jsonl"+monitoredSuite+
			"  alerts: [{metric: helpfulness, below: 4.9, min_samples: 5, every: 100ms}]\n")
	server := p.startServer("--config", "suite.yaml")
	server.sendEvents(0, 11, "a good answer")
	server.sendEvents(11, 12, "a terrible answer")
	server.awaitSamples(12)
	b := newBrowser(t, server.url)
	waitUntil(t, "the alert shows", func() bool { b.open("/production"); return strings.Contains(b.text("#alerts"), "firing") })

	b.shows(".notice.bad", "When it fired: The mean is")
	b.shows(".trend", "helpfulness", "4.667", "alert below 4.9", "mean of 12 samples")
	b.shows("#worst tbody tr:first-child", "r11", "a terrible answer", "rude")
	b.fitsAPhone()
	b.follow("Add to the golden set")
	b.fitsAPhone()
	b.focus("#expected")
	b.do(chromedp.KeyEvent("A kind answer,\ron two lines."))
	b.follow("Add to golden.jsonl")
	b.shows("#golden", "Added to golden.jsonl")
	b.press("u")
	b.shows("#worst tbody tr:first-child", "in the golden set")

	rows := strings.Split(strings.TrimSpace(p.read("golden.jsonl")), "\n")
	added := gjson.Parse(rows[len(rows)-1])
	if len(rows) != 2 || added.Get("input").String() != "question 11" ||
		added.Get("expected").String() != "A kind answer,\non two lines." || added.Get("output").Exists() {
		t.Errorf("the golden set is %q", rows)
	}
	p.assay(0, "dataset", "check", "golden.jsonl")
}

func TestProductionIsPagedAndSearched(t *testing.T) {
	t.Parallel()
	p := newProject(t, fakellm.New(t, keywordJudge).Env()...)
	p.write("suite.yaml", monitoredSuite)
	server := p.startServer("--config", "suite.yaml")
	server.page("/production").says("no event has come yet")
	server.sendEvents(0, 25, "a good answer")
	server.awaitSamples(25)
	listed := func(path string) int { return strings.Count(server.page(path).stdout, "Add to the golden set") }
	if first, second, found := listed("/production"), listed("/production?page=2"), listed("/production?q=R2"); first != 20 ||
		second != 5 || found != 6 {
		t.Errorf("the pages list %d and %d samples, and the search finds %d", first, second, found)
	}
	server.page("/production?q=r2").says("Request Output helpfulness r2 ").omits("no event has come yet")
	if status, text := server.call(http.MethodGet, "/production?suite=nope", ""); status != http.StatusNotFound ||
		!strings.Contains(text, "These are: live") {
		t.Errorf("an unknown suite gives %d: %s", status, text)
	}
}

func TestProductionCountsErroredAndForcedSamplesAsSuch(t *testing.T) {
	t.Parallel()
	fake := fakellm.New(t, func(fakellm.Call) fakellm.Reply { return fakellm.Reply{Text: "no verdict"} })
	p := newProject(t, fake.Env()...)
	p.write("suite.yaml", monitoredSuite)
	server := p.startServer("--config", "suite.yaml")
	server.sendEvents(0, 12, "an answer")
	server.awaitSamples(12)
	server.page("/production").says("0 samples scored", "12 errored", "Samples that errored", "r11")

	server.kill()
	fake.Handle(keywordJudge)
	p.write("suite.yaml", strings.Replace(monitoredSuite, "sample_rate: 1", "sample_rate: 0.000001\n  exclude_forced: true", 1))
	server = p.startServer("--config", "suite.yaml")
	server.call(http.MethodPost, "/v1/events", `{"request_id": "thumbs-down", "input": "q", "output": "terrible", "force": true}`)
	server.awaitSamples(13)
	server.page("/production").says("1 sample scored", "1 in no mean", "thumbs-down").omits("No scored samples")
}

func TestAnIncidentIsNotResolvedByChangingItsAlert(t *testing.T) {
	t.Parallel()
	p := newProject(t, fakellm.New(t, keywordJudge).Env()...)
	serve := func(below, until string) *daemon {
		p.write("suite.yaml", monitoredSuite+"  alerts: [{metric: helpfulness, below: "+below+", min_samples: 5, every: 100ms}]\n")
		server := p.startServer("--config", "suite.yaml")
		server.sendEvents(0, 10, "a terrible answer")
		waitUntil(t, "the page says "+until, func() bool { return strings.Contains(server.page("/production").stdout, until) })
		return server
	}
	serve("4", "firing").kill()
	serve("3", "alert changed or removed").page("/production").omits("resolved")
}
