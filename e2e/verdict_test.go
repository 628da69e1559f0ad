//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestARepeatedFlagIsRefusedOrNamed(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 3, serialQuiz)
	p.assay(2, "run", "-c", "other.yaml", "--config=suite.yaml").says("--config is given more than once (other.yaml, suite.yaml)")
	p.runQuiz(2, "--variant", "a", "--variant", "b").says("--variant is given more than once")
	if fake.Count() != 0 {
		t.Errorf("%d calls were made", fake.Count())
	}
	p.runQuiz(0, "--limit", "1", "--limit", "2").says("--limit is given more than once; only the last is used")
	p.runQuiz(0, "-c", "suite.yaml").omits("more than once")
	p.assay(0, "compare", "-c", "suite.yaml", "--variant", "a", "--variant", "b", "--no-judge").omits("more than once")
}

func TestAGateWithNoVerdictLeavesNoEarlierReport(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 3, exactQuiz)
	p.assay(0, baselineArgs...)
	gated := with(gateArgs, "--report", "report.json")
	p.assay(0, gated...)
	p.assay(0, with(gated, "--dry-run")...)
	p.want("report.json", "verdict", "pass")
	fake.Handle(fakellm.Script(fakellm.Reply{Status: 400, Text: "no"}))
	if p.assay(3, gated...); p.exists("report.json") {
		t.Error("the earlier passing report is still there")
	}
}

func TestABaselineThatSharesNoCaseIsFoundBeforeAnyCall(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 3, exactQuiz)
	p.assay(0, baselineArgs...)
	p.write("cases.jsonl", strings.ReplaceAll(quizCases(3), `", "expected"`, `?", "expected"`))
	before := fake.Count()
	p.assay(2, gateArgs...).says("shares no case", "assay baseline --accept")
	p.assay(2, baselineArgs...).says("shares no case")
	if calls := fake.Count() - before; calls != 0 {
		t.Errorf("%d calls were made", calls)
	}
	p.assay(0, with(baselineArgs, "--accept", "reworded")...).says("starting afresh")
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

func TestABaselineIsGatedAgainstOneThatAppearedMeanwhile(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 6, serialQuiz)
	model := newPausableModel(fake, func(c fakellm.Call) fakellm.Reply { return wrongBelow(6 * len(c.System))(c) })
	worse := model.start(p, 2, with(baselineArgs, "--variant", "a")...)
	p.assay(0, baselineArgs...)
	worse.finish(1).says("base.json was not written", "--resume --accept")
	p.want("base.json", "metrics.exact_match", "1")
	p.assay(0, with(baselineArgs, "--repeats", "1")...).says("the old baseline has 3 repeats of each case and this one 1")
}

func TestAPassSaysWhichCasesItLeftOut(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 6, exactQuiz)
	p.assay(0, "run", "--config", "suite.yaml", "--output", "base.json")
	p.assay(0, with(gateArgs, "--limit", "2")...).says("PASS: suite, on 2 of the baseline's 6 cases")
	p.write("base.json", strings.Replace(p.read("base.json"), `,"scores":{"exact_match":1}`, "", 1))
	fake.Handle(wrongBelow(1))
	p.assay(0, gateArgs...).says("leaves out 1 case with no score in the baseline: c0")

	before := fake.Count()
	if p.assay(2, "run", "--config", "suite.yaml", "--output", "new/").says("this is a folder"); fake.Count() != before {
		t.Error("calls were paid for a run that could not be written")
	}
}
