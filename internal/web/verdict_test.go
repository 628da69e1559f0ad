package web

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"html"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/testkit"
)

// htmlFile returns the overview of a run's HTML file, and its case pages by id.
func (f *fixture) htmlFile(run, baseline *eval.Run, report *gate.Report) (overview response, cases map[string]response) {
	overview, cases = response{f.TB, httptest.NewRecorder()}, map[string]response{}
	testkit.Check(WriteFile(overview, run, baseline, report, nil))
	_, rest, _ := strings.Cut(overview.Body.String(), `id="cases">`)
	var packed struct{ Cases []byte }
	testkit.Check(json.NewDecoder(strings.NewReader(rest)).Decode(&packed))
	for lines := json.NewDecoder(testkit.Must(gzip.NewReader(bytes.NewReader(packed.Cases)))); lines.More(); {
		var c fileCase
		testkit.Check(lines.Decode(&c))
		cases[c.ID] = response{f.TB, &httptest.ResponseRecorder{Body: bytes.NewBufferString(string(c.Page))}}
	}
	return overview, cases
}

// scoreRepeats scores three timed repeats of each case. A case's answers are the letters of a word: y for yes.
func (f *fixture) scoreRepeats(answers map[string]string) *eval.Run {
	var rows []fields
	for _, id := range []string{"steady", "breaks", "wavers"} {
		for draw, letter := range answers[id] {
			rows = append(rows, fields{"id": id, "draw": draw, "input": "ask " + id, "expected": "y", "output": string(letter)})
		}
	}
	run := f.scoreRun(exactMatchSuite, rows...)
	for i := range run.Results {
		run.Results[i].LatencyMS = new(5.0) // Untimed answers would count as the last recording again.
	}
	return run
}

func TestEveryCaseShowsItsHistoryFromABaselineFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var baseline *eval.Run
	path := filepath.Join(f.dir, "baseline.json")
	for range 5 {
		next := f.scoreRepeats(map[string]string{"steady": "yyy", "breaks": "yyy", "wavers": "yny"})
		testkit.Check(runfile.WriteBaseline(path, testkit.Must(gate.NextBaseline(t.Context(), baseline, next))))
		baseline = testkit.Must(runfile.Read(path))
	}
	run := f.scoreRepeats(map[string]string{"steady": "yyy", "breaks": "nnn", "wavers": "nyy"})
	report := *f.saveGateReport(baseline, run)
	report.Histories = nil // as in a report's own file
	overview, cases := f.htmlFile(run, baseline, &report)
	for _, p := range []response{overview, f.get(runURL(run.ID))} {
		p.contains("passed 15 of 15 before", "failed 3 of 3 now", "1 flaky case to fix",
			"wavers ask wavers exact_match passed 10 of 15 before")
	}
	for id, marks := range map[string]string{
		"steady": strings.Repeat("✓", 18), "breaks": strings.Repeat("✓", 15) + "✕✕✕", "wavers": strings.Repeat("✓✕✓", 5) + "✕✓✓",
	} {
		for _, p := range []response{cases[id], f.get(caseURL(run, id))} {
			testkit.Equal(t, id, strings.Join(p.findAll(`class="mark [^>]*>([^<]*)`), ""), marks)
		}
	}
	// The file stores the case's fields, and equal outputs, once.
	cases["steady"].contains("passed 15 of 15 before", "Before Repeat 1 5.0 ms y", "Repeat 3 5.0 ms y").lacks("(empty)")
	_, own := f.htmlFile(baseline, nil, nil)
	own["wavers"].contains("passed 8 of 12 before")
}

func TestAFailedMinRuleNamesItsCases(t *testing.T) {
	t.Parallel()
	f, settings := newFixture(t), exactMatchSuite+"gate: {rules: [{metric: exact_match, min: 0.9}]}\n"
	run := f.scoreRun(settings, yesCases(append(slices.Repeat([]string{"no"}, 12), "yes")...)...)
	f.saveGateReport(nil, run)
	f.get(runURL(run.ID)).contains("Out of bounds: c0 , c1 ,", "c9 and 2 more", "12 cases out of bounds", "out of bounds 12").
		lacks("(empty)")
	f.get(runURL(run.ID).with("show", stateOutOfBounds, "tag", "even")).listsIDs("c0", "c2", "c4", "c6", "c8", "c10")

	old, run := f.scoreRun(settings, yesCases("yes", "yes")...), f.scoreRun(settings, yesCases("yes", "no")...)
	f.saveGateReport(old, run)
	f.get(diffURL(old.ID, run.ID)).contains("1 case broke")
}

func TestAVerdictShowsThePromptsDiffAndWhyItsIntervalSpansZero(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	old, run := f.scoreRun(exactMatchSuite, yesCases("yes", "yes", "yes")...), f.scoreRun(exactMatchSuite, yesCases("yes", "yes", "no")...)
	old.Setup.SystemPrompt, run.Setup.SystemPrompt = "Answer with care.", "Answer with <haste>."
	report := f.saveGateReport(old, run)
	why := report.Rules[0].WhyIntervalSpansZero
	testkit.Equal(t, "the gate gives a reason", why != "", true)
	overview, _ := f.htmlFile(run, old, report)
	for _, p := range []response{overview, f.get(runURL(run.ID))} {
		p.contains(why)
		testkit.Equal(t, "the prompt's diff, once", strings.Count(p.Body.String(), "<ins>"+html.EscapeString("<haste>")), 1)
	}
}

func TestAPartialRunNeverPassesForAFullOne(t *testing.T) {
	t.Parallel()
	f, rows := newFixture(t), yesCases("yes", "no", "no", "no")
	partial := func(setup func(*eval.Setup)) *eval.Run {
		run := f.scoreRun(exactMatchSuite, rows[0])
		setup(&run.Setup)
		header := *run
		header.Results = nil
		testkit.Check(f.Store.SaveRun(t.Context(), &header))
		return run
	}
	limited := partial(func(s *eval.Setup) { s.Limit = 1 })
	f.get("/").contains("There is no full run, so these are the partial runs with --limit 1")
	full := f.scoreRun(exactMatchSuite, rows...)
	picked := partial(func(s *eval.Setup) { s.Pick.Cases = []string{"c0"} })
	f.saveGateReport(full, picked)
	f.get(runURL(picked.ID)).contains("This is a partial run (--case c0)", "passed on the 1 case of this partial run", "3 not run")
	history := f.get("/").contains("--case c0 partial pass", "Not plotted: 2 runs").lacks("new dataset")
	testkit.Equal(t, "the chart", history.findAll(`aria-label="(exact_match over[^"]*)"`), []string{"exact_match over 1 run, now 0.250"})
	f.get(diffURL(full.ID, picked.ID)).contains("is partial (--case c0)").lacks("removed").listsIDs("c0")
	f.get(diffURL(limited.ID, full.ID)).contains("is partial (--limit 1)").lacks("added")
}

func TestAFirstBaselineIsRecordedAndNotPassed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	run := f.scoreRun(exactMatchSuite, yesCases("yes", "no")...)
	f.saveGateReport(nil, run)
	run.Best, run.Results = run.Metrics, nil
	testkit.Check(f.Store.SaveRun(t.Context(), run))
	f.get(runURL(run.ID)).contains("Baseline recorded.").lacks("skipped", "nothing was checked")
	testkit.Equal(t, "the history's badges", f.get("/").findAll(`class="badge [a-z]*">([^<]*)`), []string{"baseline"})
}
