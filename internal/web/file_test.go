package web

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/testkit"
)

func TestAFileKeepsTheWorstCasesAndSaysWhatItLeftOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	run := f.scoreRun(exactMatchSuite, yesCases("yes", "yes", "no")...)
	for i := range run.Results {
		run.Results[i].Thoughts = strings.Repeat("x", maxFileText/3)
	}
	overview, cases := f.htmlFile(run, nil, nil)
	overview.contains("only the worst 2 of 3 cases", "10,000 cases and 32 MiB", "leaves out 1", "exact_match 0.667")
	if _, has := cases["c2"]; !has || len(cases) != 2 {
		t.Errorf("the file has %d cases, and the worst: %v", len(cases), has)
	}
}

func TestAFileSaysWhatTheRunsOwnGateDecided(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	old := f.scoreRun(exactMatchSuite, yesCases(slices.Repeat([]string{"yes"}, 20)...)...)
	run := f.scoreRun(exactMatchSuite, yesCases(append(slices.Repeat([]string{"yes"}, 19), "no")...)...)
	report := testkit.Must(gate.Decide(t.Context(), gate.Input{Baseline: old, Current: run, Gate: run.Gate}))
	run.Gating = &eval.Gating{BaselineID: old.ID, Verdict: string(gate.Fail), Retries: 6}

	alone, _ := f.htmlFile(run, nil, nil)
	alone.contains("This run was gated, and its verdict was fail")
	report.Verdict = gate.Inconclusive
	withBaseline, _ := f.htmlFile(run, old, report)
	withBaseline.contains("own gate made 6 retries, and its verdict was fail")
	report.Verdict, report.ExtraCalls = gate.Fail, 6
	withReport, _ := f.htmlFile(run, old, report)
	withReport.contains("could be chance", "it can be sure where this table is not").lacks("own gate")
}
