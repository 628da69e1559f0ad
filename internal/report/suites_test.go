package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

func suiteWithVerdict(name string, verdict gate.Verdict) SuiteResult {
	report := &gate.Report{Suite: name, Verdict: verdict, Passed: verdict == gate.Pass}
	return SuiteResult{Name: name, View: View{Run: &eval.Run{Suite: name, Status: eval.Complete}, Gate: report}}
}

func TestTheMostSeriousOutcomeOfAnySuiteCounts(t *testing.T) {
	all := Suites{
		{Skipped: "no case failed"}, suiteWithVerdict("a", gate.Pass), suiteWithVerdict("b", gate.Inconclusive),
		suiteWithVerdict("c", gate.Fail),
		{Err: errors.New("the disk is full")}, {Err: problem.New("no such key", "")},
	}
	for i, want := range []SuiteOutcome{SuiteSkipped, SuitePassed, SuiteInconclusive, SuiteFailed, SuiteIncomplete, SuiteInvalid} {
		some := slices.Clone(all[:i+1])
		testkit.Equal(t, "with the worst last", some.Outcome(), want)
		slices.Reverse(some)
		testkit.Equal(t, "with the worst first", some.Outcome(), want)
		testkit.Equal(t, "passed", some.Passed(), i < 2)
	}
}

func TestOneCommentHasRoomToNameEverySuite(t *testing.T) {
	var all Suites
	for i := range 100 {
		one := suiteWithVerdict(fmt.Sprint("suite", i), gate.Pass)
		one.Run.Warnings = slices.Repeat([]string{strings.Repeat("long ", 20)}, 100)
		all = append(all, one)
	}
	all = append(all, suiteWithVerdict("last", gate.Fail))
	text := all.Markdown()
	if len(text) > 65536 || !strings.Contains(text, "suite99") || !strings.Contains(text, "suites are left out") {
		t.Errorf("the comment has %d bytes, and ends %q", len(text), text[len(text)-200:])
	}
	testkit.Equal(t, "the failure's line and report", strings.Count(text, "FAIL: last"), 2)
}
