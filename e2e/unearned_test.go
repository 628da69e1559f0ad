//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestARepeatedFlagIsRefusedOrNamed(t *testing.T) {
	t.Parallel()
	p, llm := newQuiz(t, 3, serialQuiz)
	p.assay(2, "run", "-c", "other.yaml", "--config=suite.yaml").says("--config is given more than once (other.yaml, suite.yaml)")
	p.runQuiz(2, "--variant", "a", "--variant", "b").says("--variant is given more than once")
	if llm.Count() != 0 {
		t.Errorf("%d calls were made", llm.Count())
	}
	p.runQuiz(0, "--limit", "1", "--limit", "2").says("--limit is given more than once; only the last is used")
	p.runQuiz(0, "-c", "suite.yaml").omits("more than once")
	p.assay(0, "compare", "-c", "suite.yaml", "--variant", "a", "--variant", "b", "--no-judge").omits("more than once")
}

func TestAGateWithNoVerdictLeavesNoEarlierReport(t *testing.T) {
	t.Parallel()
	p, llm := newQuiz(t, 3, exactQuiz)
	p.assay(0, baselineArgs...)
	gated := with(gateArgs, "--report", "report.json")
	p.assay(0, gated...)
	p.assay(0, with(gated, "--dry-run")...)
	p.want("report.json", "verdict", "pass")
	llm.Handle(fakellm.Script(fakellm.Reply{Status: 400, Text: "no"}))
	if p.assay(3, gated...); p.exists("report.json") {
		t.Error("the earlier passing report is still there")
	}
}

func TestABaselineThatSharesNoCaseIsFoundBeforeAnyCall(t *testing.T) {
	t.Parallel()
	p, llm := newQuiz(t, 3, exactQuiz)
	p.assay(0, baselineArgs...)
	p.write("cases.jsonl", strings.ReplaceAll(quizCases(3), "}", `, "region": "north"}`))
	before := llm.Count()
	p.assay(2, gateArgs...).says("shares no case", "assay baseline --accept")
	p.assay(2, baselineArgs...).says("shares no case")
	if calls := llm.Count() - before; calls != 0 {
		t.Errorf("%d calls were made", calls)
	}
	p.assay(0, with(baselineArgs, "--accept", "a new column")...).says("starting afresh")
	p.assay(0, gateArgs...)
}

func TestABaselineInAMergeConflictIsRecordedAgainWithAccept(t *testing.T) {
	t.Parallel()
	p, _ := newQuiz(t, 3, exactQuiz)
	p.assay(0, baselineArgs...)
	p.write("base.json", strings.Replace(p.read("base.json"), `  "status"`, "<<<<<<< HEAD\n=======\n>>>>>>> theirs\n"+`  "status"`, 1))
	p.assay(2, baselineArgs...).says("merge conflict", "--accept")
	p.assay(0, with(baselineArgs, "--accept", "both sides changed")...).says("starting afresh")
	p.assay(0, gateArgs...)

	p.write("base.json", "my notes\n")
	p.assay(2, with(baselineArgs, "--accept", "a slip of the path")...).says("not a run file")
	p.assay(0, with(baselineArgs, "--force")...)
}
