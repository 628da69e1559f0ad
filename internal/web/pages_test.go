package web

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
)

const exactMatchSuite = "metrics: [exact_match]\n"

// yesCases returns a case for each output. Every case expects "yes".
func yesCases(outputs ...string) (rows []fields) {
	for i, output := range outputs {
		rows = append(rows, fields{
			"id": fmt.Sprint("c", i), "input": fmt.Sprint("question ", i), "expected": "yes", "output": output,
			"tags": []string{[]string{"even", "odd"}[i%2]},
		})
	}
	return rows
}

func TestEachEmptyPageNamesTheCommandThatFillsIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for path, command := range map[string]string{
		"/": "assay run --config", "/?suite=other": "assay run --config", "/comparisons": "assay compare --config",
		"/production": "assay serve --config", "/label": "assay run --config",
	} {
		f.get(path).contains(command)
	}
}

func TestARunsCasesAreSearchedFilteredAndSorted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	old := f.scoreRun("metrics: [f1]\n", yesCases("yes", "yes", "no", "yes", "no")...)
	run := f.scoreRun("metrics: [f1]\n", yesCases("yes", "yes indeed", "yes", "환불은 안 됩니다", "no")...)
	at := runURL(run.ID)
	f.get(at).listsIDs("c3", "c4", "c1", "c0", "c2").contains("f1 0.533", "5 scored", "odd 2 0.333", "even 3 0.667")

	f.saveGateReport(old, run) // A verdict that comes after the first view shows all the same.
	f.get(at).contains("fail qa regressed on f1", "2 cases broke", "broken 2", "fixed 1").listsIDs("c3", "c1", "c4", "c0", "c2")
	f.get(at.with("show", "fixed")).listsIDs("c2")
	f.get(at.with("tag", "even", "sort", "-f1")).listsIDs("c0", "c2", "c4")
	f.get(at.with("sort", "dataset", "show", "broken")).listsIDs("c1", "c3")
	f.get(at.with("q", "INDE")).listsIDs("c1")
	f.get(at.with("q", "환불")).listsIDs("c3")
	f.get(at.with("q", "nowhere")).listsIDs().contains("Nothing matches")
	f.get(at.with("sort", "unknown", "page", "-3")).listsIDs("c0", "c1", "c2", "c3", "c4")

	one := f.get(at.child("case").with("id", "c1", "at", "2")).contains("2 of 5", "question 1", "f1 1 → 0.667")
	if got := one.findAll(`rel="(?:prev|next)"[^>]*id=(c\d)`); !slices.Equal(got, []string{"c3", "c4"}) {
		t.Errorf("the neighbours are %q", got)
	}
	f.send(http.StatusNotFound, http.MethodGet, at.child("case").with("id", "c9"), nil).contains(`case "c9"`)
	f.send(http.StatusNotFound, http.MethodGet, runURL("none"), nil).contains(`run "none"`)
	f.send(http.StatusBadRequest, http.MethodGet, "/?suite=%00", nil)
}

func TestPagingThroughAListShowsEveryCase(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	run := f.scoreRun(exactMatchSuite, yesCases(slices.Repeat([]string{"yes", "no", "no"}, 40)...)...)
	to, seen := runURL(run.ID).String(), map[string]bool{}
	for _, status := range []string{"1–50 of 120", "51–100 of 120", "101–120 of 120"} {
		p := f.get(to).contains(status)
		for _, id := range p.findAll(`<tr><td><a class="id" href="[^"]*">([^<]*)`) {
			seen[id] = true
		}
		to = p.findAll(`rel="next" data-key="j" href="([^"]*)"`)[0]
	}
	if to != "" || len(seen) != 120 {
		t.Errorf("after %d cases the list leads on to %q", len(seen), to)
	}
}

func TestARunShowsItsConfusionMatrixAndAConversation(t *testing.T) {
	t.Parallel()
	f, rows := newFixture(t), yesCases("yes", "no", "no")
	rows[2]["expected"] = "no"
	rows[2]["input"] = []fields{{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Is it?"}}
	at := runURL(f.scoreRun("metrics: [classify]\n", rows...).ID)
	f.get(at).contains("expected ↓ answered → no yes no 1 0 yes 1 1", "macro_f1 0.667", "c2 Is it?")
	f.get(at.child("case").with("id", "c2")).contains("system Be brief. user Is it? Expected no")
}

func TestARunInProgressShowsTheCasesSoFar(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	testkit.Check(f.Store.SaveRun(t.Context(), &eval.Run{ID: "live", Suite: "qa", Status: eval.Running}))
	f.get("/").contains("stopped")
	f.get(runURL("live")).contains("process was killed", "--resume-run live")
	lock := testkit.Must(f.Store.Lock(t.Context(), "live"))
	defer func() { testkit.Check(lock.Release()) }()
	f.get("/").contains("running")
	f.get(runURL("live")).contains("This run is in progress").listsIDs()
	results := testkit.Must(f.Store.WriteResults(t.Context(), "live"))
	var ids []string
	for _, id := range []string{"a", "b"} {
		testkit.Check(results.Add(t.Context(), fmt.Appendf(nil, `{"case_id": %q, "error": "timed out"}`, id)))
		testkit.Check(results.Close(t.Context()))
		ids = append(ids, id)
		f.get(runURL("live")).listsIDs(ids...)
	}
	f.get(runURL("live").child("case").with("id", "b")).contains("errored", "The target failed: timed out")
}

func TestDiffOfTwoRuns(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	old := f.scoreRun("metrics: [exact_match, rouge, {type: contains, value: y}]\n", yesCases(slices.Repeat([]string{"yes"}, 13)...)...)
	rows := yesCases(append(slices.Repeat([]string{"no"}, 10), "yes", "yes")...)
	rows[10]["input"], rows[11]["id"] = "question ten", "new"
	run := f.scoreRun("metrics: [exact_match, rouge, {type: contains, value: n}]\n", rows...)
	at := diffURL(old.ID, run.ID)

	f.get(at).contains(
		"On the 10 cases that both runs share", "exact_match worse 1.000 0.722 to 1.000 0.000 0.000 to 0.278 -1.000",
		"rouge_1 worse", "rouge_2 same",
		"contains is not compared: its judge, rubric or options differ", "broken 10", "added 1 edited 1 removed 2",
	)
	f.get(diffURL(run.ID, old.ID)).contains("exact_match better", "fixed 10")
	f.get(at.with("show", "removed")).listsIDs("c11", "c12")
	f.get(at.child("case").with("id", "c12")).contains("removed", "Before Output")
	if added := f.get(at.child("case").with("id", "c10")).findAll(`<ins>([^<]*)`); !slices.Equal(added, []string{"ten"}) {
		t.Errorf("the edited case gained %q", added)
	}

	unrelated := f.scoreRun(exactMatchSuite, fields{"id": "x", "input": "x", "expected": "x", "output": "x"})
	f.get(diffURL(old.ID, unrelated.ID)).contains("shares no case").listsIDs("x")
	otherMetric := f.scoreRun("metrics: [f1]\n", yesCases("yes", "no")...)
	f.get(diffURL(old.ID, otherMetric.ID)).contains("f1 is not compared", "output changed 1")
	f.send(http.StatusBadRequest, http.MethodGet, diffURL(old.ID, ""), nil)
}

func TestHistoryMarksBaselinesAndChanges(t *testing.T) {
	t.Parallel()
	f, start := newFixture(t), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	run := *f.scoreRun(exactMatchSuite, yesCases("yes", "no")...)
	run.Suite = "story"
	for day, change := range []func(){
		func() {},
		func() { run.Best = run.Metrics },
		func() { run.Best, run.Model, run.Metrics = nil, "another", map[string]float64{"exact_match": 0.25} },
		func() { run.Setup.SystemPrompt, run.Setup.DatasetHash = "Be brief.", "other" },
		func() { run.Status, run.Metrics = eval.Incomplete, map[string]float64{"exact_match": 0.125} },
	} {
		change()
		run.ID, run.StartedAt = fmt.Sprint("day", day), start.AddDate(0, 0, day)
		testkit.Check(f.Store.SaveRun(t.Context(), &run))
	}
	p := f.get("/?suite=story").contains("exact_match baseline 0.500 0.250", "new model", "new prompt, dataset", "stopped")
	for pattern, want := range map[string][]string{
		`y="-8">(\w+)`:                      {"M", "PD"},
		`href="/runs/(\w+)" tabindex="-1"`:  {"day0", "day1", "day2", "day3"},
		`value="(\w+)"[^>]*before" checked`: {"day1"},
	} {
		if got := p.findAll(pattern); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}

	for day := range runsPerPage {
		run.ID, run.StartedAt = fmt.Sprint("later", day), start.AddDate(1, 0, day)
		testkit.Check(f.Store.SaveRun(t.Context(), &run))
	}
	// A run that is selected stays so on the next page, so that any two can be compared.
	older := f.get("/?suite=story").findAll(`name="older" value="(\d+)">Older`)[0]
	next := f.get("/?suite=story&after=later59&before=day0&older="+older).contains("1 Mar 2026, 00:00:00", "Newer")
	testkit.Equal(t, "the selected runs", next.findAll(`value="(\w+)"[^>]*" checked`), []string{"later59", "day0"})
}

func TestABaselineFromElsewhereIsKnownFromTheReport(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	run := f.scoreRun(exactMatchSuite, yesCases("yes", "no")...)
	f.saveGateReport(newFixture(t).scoreRun(exactMatchSuite, yesCases("yes", "yes")...), run)
	f.get("/").contains("baseline 1.000")
	if strings.Contains(f.get(runURL(run.ID)).text(), "Compare with the baseline") {
		t.Error("the page links to a baseline that the store lacks")
	}
	f.get(runURL(run.ID).child("case").with("id", "c1")).contains("Before yes After no")
}

// TestDataIsEscapedOnEveryPage follows every link from the first page, and checks the HTML file too.
func TestDataIsEscapedOnEveryPage(t *testing.T) {
	t.Parallel()
	const odd = "</td></script><b x=\"'>]]>\x1b\u202e|{{.}}/../?#&%"
	f, settings := newFixture(t), `name: "<b x>"`+"\nmetrics: [classify]\n"
	row := fields{
		"id": "</script><b x=\"'>/../?#&%", "input": odd, "expected": odd, "context": odd, "tags": []string{"<b x>"}, "output": odd,
	}
	f.labeller = "%3Cb+x%3E"
	old := f.scoreRun(settings, row)
	row["output"] = "no " + odd
	run := f.scoreRun(settings, row)
	var file strings.Builder
	testkit.Check(WriteFile(&file, run, old, f.saveGateReport(old, run), nil))

	pages := map[string]response{"file": {t, &httptest.ResponseRecorder{Body: bytes.NewBufferString(file.String())}}}
	for queue := []string{"/", diffURL(old.ID, run.ID).String()}; len(queue) > 0; queue = queue[1:] {
		if _, seen := pages[queue[0]]; !seen && len(pages) < 150 {
			pages[queue[0]] = f.get(queue[0])
			queue = append(queue, pages[queue[0]].findAll(`href="(/[^"]*)`)...)
		}
	}
	shown := 0
	for address, p := range pages {
		markup, _, _ := strings.Cut(p.Body.String(), `<script type="application/json"`)
		if strings.Contains(p.Body.String(), "<b x") || strings.ContainsAny(markup, "\x1b\u202e") {
			t.Errorf("%s lets text through as markup", address)
		}
		shown += strings.Count(p.text(), `</td></script><b x="'>]]>\x1b\u202e|{{.}}`)
	}
	if shown < 10 {
		t.Errorf("the text is shown %d times on %d pages", shown, len(pages))
	}
}
