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
	"github.com/assay/assay/internal/testkit/pgtest"
)

const exact = "metrics: [exact_match]\n"

// quiz has a case for each output, whose right answer is "yes".
func quiz(outputs ...string) (rows []fields) {
	for i, output := range outputs {
		rows = append(rows, fields{"id": fmt.Sprint("c", i), "input": fmt.Sprint("question ", i), "expected": "yes", "output": output, "tags": []string{[]string{"even", "odd"}[i%2]}})
	}
	return rows
}

func TestEachEmptyPageNamesTheCommandThatFillsIt(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	for path, command := range map[string]string{
		"/": "assay run --config", "/?suite=other": "assay run --config", "/comparisons": "assay compare --config",
		"/production": "assay serve --config", "/label": "assay run --config",
	} {
		l.get(path).says(command)
	}
}

func TestARunsCasesAreSearchedFilteredAndSorted(t *testing.T) {
	t.Parallel()
	pgtest.Both(t, func(t *testing.T, location string) {
		l := labOn(t, location)
		old := l.score("metrics: [f1]\n", quiz("yes", "yes", "no", "yes", "no")...)
		run := l.score("metrics: [f1]\n", quiz("yes", "yes indeed", "yes", "환불은 안 됩니다", "no")...)
		at := runPlace(run.ID)
		l.get(at).lists("c3", "c4", "c1", "c0", "c2").says("f1 0.533", "5 scored", "odd 2 0.333", "even 3 0.667")

		l.gate(old, run) // A verdict that comes after the first view shows all the same.
		l.get(at).says("fail qa regressed on f1", "2 cases broke", "broken 2", "fixed 1").lists("c3", "c1", "c4", "c0", "c2")
		l.get(at.with("show", "fixed")).lists("c2")
		l.get(at.with("tag", "even", "sort", "-f1")).lists("c0", "c2", "c4")
		l.get(at.with("sort", "dataset", "show", "broken")).lists("c1", "c3")
		l.get(at.with("q", "INDE")).lists("c1")
		l.get(at.with("q", "환불")).lists("c3")
		l.get(at.with("q", "nowhere")).lists().says("Nothing matches")
		l.get(at.with("sort", "unknown", "page", "-3")).lists("c0", "c1", "c2", "c3", "c4")

		one := l.get(at.below("case").with("id", "c1", "at", "2")).says("2 of 5", "question 1", "f1 1 → 0.667")
		if got := one.all(`rel="(?:prev|next)"[^>]*id=(c\d)`); !slices.Equal(got, []string{"c3", "c4"}) {
			t.Errorf("the neighbours are %q", got)
		}
		l.send(http.StatusNotFound, http.MethodGet, at.below("case").with("id", "c9"), nil).says(`case "c9"`)
		l.send(http.StatusNotFound, http.MethodGet, runPlace("none"), nil).says(`run "none"`)
		l.send(http.StatusBadRequest, http.MethodGet, "/?suite=%00", nil)
	})
}

func TestPagesOfAListMeet(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	to, seen := runPlace(l.score(exact, quiz(slices.Repeat([]string{"yes", "no", "no"}, 40)...)...).ID).String(), map[string]bool{}
	for _, status := range []string{"1–50 of 120", "51–100 of 120", "101–120 of 120"} {
		p := l.get(to).says(status)
		for _, id := range p.all(`<tr><td><a class="id" href="[^"]*">([^<]*)`) {
			seen[id] = true
		}
		to = p.all(`rel="next" data-key="j" href="([^"]*)"`)[0]
	}
	if to != "" || len(seen) != 120 {
		t.Errorf("after %d cases the list leads on to %q", len(seen), to)
	}
}

func TestARunShowsItsConfusionMatrixAndAConversation(t *testing.T) {
	t.Parallel()
	l, rows := newLab(t), quiz("yes", "no", "no")
	rows[2]["expected"], rows[2]["input"] = "no", []fields{{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Is it?"}}
	at := runPlace(l.score("metrics: [classify]\n", rows...).ID)
	l.get(at).says("expected ↓ answered → no yes no 1 0 yes 1 1", "macro_f1 0.667", "c2 Is it?")
	l.get(at.below("case").with("id", "c2")).says("system Be brief. user Is it? Expected no")
}

func TestARunInProgressShowsTheCasesSoFar(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	testkit.Check(l.Store.SaveRun(t.Context(), &eval.Run{ID: "live", Suite: "qa", Status: eval.Running}))
	l.get("/").says("killed")
	l.get(runPlace("live")).says("process was killed", "--resume-run live")
	lock := testkit.Must(l.Store.Lock(t.Context(), "live"))
	defer func() { testkit.Check(lock.Release()) }()
	l.get("/").says("running")
	l.get(runPlace("live")).says("has not finished").lists()
	results := testkit.Must(l.Store.WriteResults(t.Context(), "live"))
	var ids []string
	for _, id := range []string{"a", "b"} {
		testkit.Check(results.Add(t.Context(), fmt.Appendf(nil, `{"case_id": %q, "error": "timed out"}`, id)))
		testkit.Check(results.Close(t.Context()))
		ids = append(ids, id)
		l.get(runPlace("live")).lists(ids...)
	}
	l.get(runPlace("live").below("case").with("id", "b")).says("errored", "The target failed: timed out")
}

func TestTwoRuns(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	old := l.score("metrics: [exact_match, rouge, {type: contains, value: y}]\n", quiz(slices.Repeat([]string{"yes"}, 13)...)...)
	rows := quiz(append(slices.Repeat([]string{"no"}, 10), "yes", "yes")...)
	rows[10]["input"], rows[11]["id"] = "question ten", "new"
	run := l.score("metrics: [exact_match, rouge, {type: contains, value: n}]\n", rows...)
	at := diffPlace(old.ID, run.ID)

	l.get(at).says(
		"On the 10 cases that both runs share", "exact_match worse 1.000 0.000 -1.000", "rouge_1 worse", "rouge_2 same",
		"contains is not compared: its judge, rubric or options differ", "broken 10", "added 1 edited 1 removed 2",
	)
	l.get(diffPlace(run.ID, old.ID)).says("exact_match better", "fixed 10")
	l.get(at.with("show", "removed")).lists("c11", "c12")
	l.get(at.below("case").with("id", "c12")).says("removed", "Before Output")
	if added := l.get(at.below("case").with("id", "c10")).all(`<ins>([^<]*)`); !slices.Equal(added, []string{"ten"}) {
		t.Errorf("the edited case gained %q", added)
	}

	stranger := l.score(exact, fields{"id": "x", "input": "x", "expected": "x", "output": "x"})
	l.get(diffPlace(old.ID, stranger.ID)).says("shares no case").lists("x")
	unlike := l.score("metrics: [f1]\n", quiz("yes", "no")...)
	l.get(diffPlace(old.ID, unlike.ID)).says("f1 is not compared", "output changed 1")
	l.send(http.StatusBadRequest, http.MethodGet, diffPlace(old.ID, ""), nil)
}

func TestHistoryMarksBaselinesAndChanges(t *testing.T) {
	t.Parallel()
	l, start := newLab(t), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	run := *l.score(exact, quiz("yes", "no")...)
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
		testkit.Check(l.Store.SaveRun(t.Context(), &run))
	}
	p := l.get("/?suite=story").says("exact_match baseline 0.500 0.250", "new model", "new prompt, dataset", "incomplete")
	for pattern, want := range map[string][]string{
		`y="-8">(\w+)`:                      {"M", "PD"},
		`href="/runs/(\w+)" tabindex="-1"`:  {"day0", "day1", "day2", "day3"},
		`value="(\w+)"[^>]*before" checked`: {"day1"},
	} {
		if got := p.all(pattern); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}

	for day := range historyRuns {
		run.ID, run.StartedAt = fmt.Sprint("later", day), start.AddDate(1, 0, day)
		testkit.Check(l.Store.SaveRun(t.Context(), &run))
	}
	older := l.get("/?suite=story").all(`href="([^"]*)">Older`)
	l.get(older[0]).says("1 Mar 2026", "Newer")
}

func TestABaselineFromElsewhereIsKnownFromTheReport(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	run := l.score(exact, quiz("yes", "no")...)
	l.gate(newLab(t).score(exact, quiz("yes", "yes")...), run)
	l.get("/").says("baseline 1.000")
	if strings.Contains(l.get(runPlace(run.ID)).text(), "Compare with the baseline") {
		t.Error("the page links to a baseline that the store lacks")
	}
	l.get(runPlace(run.ID).below("case").with("id", "c1")).says("Before yes After no")
}

// TestTextStaysText follows every link from the first page, and reads the file too.
func TestTextStaysText(t *testing.T) {
	t.Parallel()
	const odd = "</td></script><b x=\"'>]]>\x1b\u202e|{{.}}/../?#&%"
	l, settings := newLab(t), `name: "<b x>"`+"\nmetrics: [classify]\n"
	row := fields{"id": "</script><b x=\"'>/../?#&%", "input": odd, "expected": odd, "context": odd, "tags": []string{"<b x>"}, "output": odd}
	old := l.score(settings, row)
	row["output"] = "no " + odd
	run := l.score(settings, row)
	var file strings.Builder
	testkit.Check(WriteFile(&file, run, old, l.gate(old, run), nil))

	pages := map[string]reply{"file": {t, &httptest.ResponseRecorder{Body: bytes.NewBufferString(file.String())}}}
	for queue := []string{"/", diffPlace(old.ID, run.ID).String()}; len(queue) > 0; queue = queue[1:] {
		if _, seen := pages[queue[0]]; !seen && len(pages) < 150 {
			pages[queue[0]] = l.get(queue[0])
			queue = append(queue, pages[queue[0]].all(`href="(/[^"]*)`)...)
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
