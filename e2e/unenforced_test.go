//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestARunWithNoGateNamesTheRulesThatItBroke(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 0, "metrics: [exact_match]\ngate: {rules: [{metric: exact_match, min: 0.9}]}\n")
	p.write("cases.jsonl", strings.Replace(quizCases(4), `"c0",`, `"c0", "must_pass": true,`, 1))
	run := []string{"run", "--config", "suite.yaml", "--output", "run.json"}
	p.assay(0, run...).omits("enforce")
	fake.Handle(wrongBelow(2))
	broken := []string{
		"not enforced: exact_match is 0.5, below the minimum of 0.9", "--allow-missing-baseline", "must_pass case failed: c0",
	}
	p.assay(0, run...).says(broken...)
	p.assay(0, "report", "run.json", "--format", "markdown").says(broken...)
	p.assay(0, append(run, "--resume")...)
	p.want("run.json", `warnings.#(%"*enforced*")#|#`, "2")
	p.assay(1, "check", "--current", "run.json", "--baseline", "run.json").omits("not enforced")
	p.assay(1, append(run, "--allow-missing-baseline")...).says("FAIL").omits("is broken and")
}

func TestAPassNamesTheRulesThatItDoesNotCover(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 4, "metrics: [exact_match, llm_judge]\n")
	fake.Handle(approvingJudge(fakellm.Say("yes")))
	p.env = append(p.env, "GITHUB_ACTIONS=true")
	p.assay(0, append(gatedRun, "--allow-missing-baseline")...).says("PASS: suite, but nothing was checked", "::warning")
	p.recordBaseline()
	p.assay(0, gatedRun...).says("PASS: suite\n", "exact_match 0.250", "shows in only some repeats").
		omits("enforced", "::warning", "any drop")
	p.assay(0, append(gatedRun, "--no-judge")...).
		says("PASS: suite, but 1 rule was not enforced: judge_score", "Not enforced: judge_score was skipped: it needs a judge").
		says("::warning")
}

// newShellApp is a project, not yet under git, whose application takes its answer from the file module.
func newShellApp(t *testing.T, module string) *repository {
	t.Helper()
	testkit.Program(t, "git")
	r := &repository{project: newProject(t)}
	r.write("suite.yaml", "dataset_path: cases.jsonl\ntarget: {command: [sh, app.sh]}\n"+exactRule)
	r.write("cases.jsonl", quizCases(2))
	r.write("app.sh", ". ./"+module+"\n")
	r.write(module, "echo yes\n")
	return r
}

func TestTheGateListsTheFilesThatChangedInAnApplication(t *testing.T) {
	t.Parallel()
	r := newShellApp(t, "lib/words.sh")
	const cannotSee = "assay cannot see inside your application"
	r.recordBaseline()
	r.assay(0, gatedRun...).omits(cannotSee, "drift", "commit")

	r.git("init", "--quiet")
	r.git("add", "--all")
	r.git("commit", "--quiet", "--message", "Start")
	r.recordBaseline()
	r.assay(0, gatedRun...).omits(cannotSee, "commit")
	r.write("lib/words.sh", "echo no\n")
	r.git("commit", "--quiet", "--all", "--message", "Change a module")
	r.write("lib/새 파일.sh", "")
	r.assay(1, gatedRun...).says(cannotSee, ": lib/words.sh, lib/새 파일.sh.").omits("drift")
	r.git("commit", "--quiet", "--allow-empty", "--message", "Change nothing")
	r.assay(1, append(gatedRun, "--resume")...).omits("scored again")

	// A shallow clone lacks the baseline's commit.
	clone := &project{t: t, dir: t.TempDir(), env: r.env}
	r.git("clone", "--quiet", "--depth=1", "file://"+r.dir, clone.dir)
	clone.assay(1, gatedRun...).says(cannotSee).omits("commit")
}

func TestAResumeWarnsThatTheApplicationHasChangedSince(t *testing.T) {
	t.Parallel()
	r := newShellApp(t, "words.sh")
	r.recordBaseline()
	r.assay(0, gatedRun...)
	r.assay(0, append(gatedRun, "--resume")...).says("cannot see whether your application has changed since")

	r.git("init", "--quiet")
	r.git("add", "--all")
	r.git("commit", "--quiet", "--message", "Start")
	r.assay(0, gatedRun...)
	commit := r.json("run.json").Get("setup.commit").Str
	r.assay(0, append(gatedRun, "--resume")...).omits("changed since")
	r.write("words.sh", "echo no\n")
	r.git("commit", "--quiet", "--all", "--message", "Change a module")
	r.assay(0, append(gatedRun, "--resume")...).says("files have changed since (words.sh)")
	r.want("run.json", "setup.commit", commit)
}

func TestScoringAgainWarnsOfACaseThatWasEdited(t *testing.T) {
	t.Parallel()
	p, _ := newQuiz(t, 0, "prompt: '{{ input }} in {{ region }}'\n"+exactQuiz)
	p.write("cases.jsonl", `{"id": "a", "input": "q0", "region": "north", "expected": "yes"}`)
	p.runQuiz(0)
	again := []string{"run", "--config", "suite.yaml", "--outputs", "run.json"}
	p.write("cases.jsonl", `{"id": "a", "input": "q0", "region": "north", "expected": "no"}`)
	p.assay(0, again...).omits("edited")
	p.write("cases.jsonl", `{"id": "a", "input": "q0", "region": "south", "expected": "yes"}`)
	p.assay(0, again...).says(`case "a" was edited after its output was recorded`)
}

func TestAToolCallThatIsOnlyTextIsCountedInAWarning(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [tool_calls]\n")
	p.write("cases.jsonl", `{"input": "a", "expected": [], "output": "<tool_call>{\"name\": \"delete\"}</tool_call>"}
{"input": "b", "expected": [], "output": {"role": "assistant", "tool_calls": [{"function": {"name": "delete"}}]}}
{"input": "c", "expected": [], "output": "No tool is needed."}`)
	p.runQuiz(0).says("2 of 3 outputs seem to hold a tool call as text", `under "tool_calls"`)
}
