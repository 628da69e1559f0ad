package web

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/web/index"
)

// saveHeader stores a run's header again, after a change.
func (f *fixture) saveHeader(run *eval.Run) {
	header := *run
	header.Results = nil
	testkit.Check(f.Store.SaveRun(f.Context(), &header))
}

func TestCasesThatARunNeverReachedAreNotRemoved(t *testing.T) {
	t.Parallel()
	f, rows := newFixture(t), yesCases("yes", "no", "yes", "yes")
	full := f.scoreRun(exactMatchSuite, rows...)
	for _, status := range []eval.RunStatus{eval.Interrupted, eval.Running} {
		run := f.scoreRun(exactMatchSuite, rows[:2]...)
		if run.Status, run.Setup.DatasetHash = status, full.Setup.DatasetHash; status == eval.Running {
			run.Summary = eval.Summary{}
		}
		f.saveHeader(run)
		f.get(diffURL(full.ID, run.ID)).contains("is unfinished", "exact_match same 0.500").lacks("removed", "has no score")
		f.get(diffURL(run.ID, full.ID)).lacks("added")
	}
	newest := f.scoreRun(exactMatchSuite, rows...)
	f.saveHeader(&eval.Run{ID: "killed", Suite: "qa", Status: eval.Running, StartedAt: newest.StartedAt.AddDate(0, 0, 1)})
	testkit.Equal(t, "the selected runs", f.get("/").findAll(`value="([\w-]+)"[^>]*" checked`), []string{newest.ID, full.ID})
}

func TestEachRunIsOneClickFromItsDiffWithTheRunBefore(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	old, variant := f.scoreRun(exactMatchSuite, yesCases("yes")...), f.scoreRun(exactMatchSuite, yesCases("no")...)
	variant.Variant = "terse"
	f.saveHeader(variant)
	run := f.scoreRun(exactMatchSuite, yesCases("no")...)
	want := diffURL(old.ID, run.ID).String()
	testkit.Equal(t, "the history's link", f.get("/").contains(old.ID, run.ID, "Not plotted: 1 run").link("Diff with the run before"), want)
	testkit.Equal(t, "the run's link", f.get(runURL(run.ID)).link("Compare with the run before"), want)
	f.get(want).contains(old.ID, run.ID, run.StartedAt.UTC().Format("15:04:05"))
}

func TestACasePageShowsEveryChange(t *testing.T) {
	t.Parallel()
	f, long := newFixture(t), strings.Repeat("Nothing changed on this line.\n", 400)
	old := f.scoreRun(exactMatchSuite, yesCases("a\tb", "yes", long+"before "+long)...)
	rows := yesCases("a    b", "yes", long+"after "+long, "مرحبا\u200f بك")
	rows[3]["must_pass"] = true
	run := f.scoreRun(exactMatchSuite, rows...)
	f.saveGateReport(old, run)

	tab := f.get(caseURL(run, "c0")).contains("Before") // though the gate does not list this case
	testkit.Equal(t, "a tab that became spaces", tab.findAll(`<(?:del|ins)>([^<]*)`), []string{"→\t", "····"})
	changes, _, _ := strings.Cut(f.get(caseURL(run, "c2")).Body.String(), "<del>before")
	_, changes, _ = strings.Cut(changes, `id="changes"`)
	if len(changes) == 0 || len(changes) > 2000 {
		t.Errorf("%d bytes stand before the change", len(changes))
	}
	f.get(caseURL(run, "c3")).contains("مرحبا\u200f بك")
	f.get(runURL(run.ID)).contains("c3").lacks("(empty)")
}

func TestAnOutputChangedIfAnyRepeatDid(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	old := f.scoreRepeats(map[string]string{"steady": "yyy", "breaks": "yya", "wavers": "yay"})
	run := f.scoreRepeats(map[string]string{"steady": "yyy", "breaks": "yyb", "wavers": "yby"})
	f.get(diffURL(old.ID, run.ID)).contains("output changed 2")
}

func TestSearchPutsAnExactIDFirstAndCountsWhatItFinds(t *testing.T) {
	t.Parallel()
	f, rows := newFixture(t), yesCases(append(slices.Repeat([]string{"no"}, 12), "yes")...)
	old := f.scoreRun(exactMatchSuite, yesCases(slices.Repeat([]string{"yes"}, 13)...)...)
	rows[1]["output"] = "yes"
	run := f.scoreRun(exactMatchSuite, rows...)
	f.saveGateReport(old, run)
	at := runURL(run.ID)
	f.get(at.with("q", "c1")).listsIDs("c1", "c10", "c11", "c12").contains("all 4", "broken 2")
	f.get(at.with("tag", "odd")).contains("all 6", "broken 5")
}

func TestTheFirstViewOfALargeRunDoesNotWaitForItsIndex(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	run := f.scoreRun(exactMatchSuite, yesCases(append(slices.Repeat([]string{"yes"}, maxSamplesToWaitFor), "no")...)...)
	first := f.get(runURL(run.ID)).contains("exact_match 1.000", "question 0")
	f.get(caseURL(run, "c77")).contains("question 77")
	stored := testkit.Must((&site{Options: f.Options}).readRunHeader(t.Context(), run.ID))
	if (&index.Cache{Store: f.Store}).Has(t.Context(), stored.indexKey(), stored.version) {
		t.Error("the run was indexed")
	}
	whole := f.get(first.findAll(`data-update="([^"]*)`)[0]).contains("1–50 of 4,001", fmt.Sprint("question ", maxSamplesToWaitFor))
	testkit.Equal(t, "further updates", len(whole.findAll(`data-update="([^"]*)`)), 0)
}
