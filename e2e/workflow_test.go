//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestTheWorkflowFromTheFirstPullRequest(t *testing.T) {
	skipIfShort(t, "runs a workflow's jobs many times")
	t.Parallel()
	fake := fakellm.New(t, nil)
	answering := func(wrong int) fakellm.Handler {
		return func(c fakellm.Call) fakellm.Reply {
			if c.Model == "quiz" {
				return wrongBelow(wrong)(c)
			}
			return fakellm.Reply{Text: `{"reason": "fine", "score": 4}`}
		}
	}
	r := newRepository(t, "trunk", fake.Env()...)
	r.assay(0, "init")
	r.write("evals/configs/qa.yaml", quizSuite+"metrics: [exact_match, llm_judge]\n")
	r.write("evals/configs/cases.jsonl", quizCases(10))
	r.use("assay.yml")
	stored := func() string { return r.stored("qa.json") }
	const accept = `{"name": "assay-accept"}`

	fake.Handle(answering(0))
	r.merge("Add the evaluation", "")
	r.job(0, "gate", "pull_request", "").says("PASS", "::warning title=assay::qa passed, but nothing was checked").omits("Merges record")
	if fake.Count("claude-opus-4-6") == 0 || len(r.github.comments) != 1 {
		t.Errorf("the first pull request made %d judge calls and %d comments", fake.Count("claude-opus-4-6"), len(r.github.comments))
	}
	r.job(2, "gate", "schedule", "").says("there is no such baseline", "run this workflow by hand")
	r.job(0, "baseline", "push", "")
	good := stored()
	r.job(0, "gate", "schedule", "").says("judge_score", "PASS").omits("--no-judge")

	// The change is blocked, even with a baseline of its own making in the tree.
	fake.Handle(answering(5))
	r.assay(0, "baseline", "--config", "evals/configs/qa.yaml", "--output", "evals/baselines/qa.json")
	r.merge("Break half", "")
	r.job(1, "gate", "pull_request", `{"name": "other"}`).says("FAIL")
	for _, name := range []string{"qa.json", "qa.report.json", "junit.xml"} {
		if !r.runner.exists("work/results/" + name) {
			t.Errorf("there is no results/%s to upload", name)
		}
	}
	if outputs := r.runner.read("outputs"); !strings.Contains(outputs, "verdict=fail") {
		t.Errorf("the action's outputs are:\n%s", outputs)
	}
	r.job(0, "gate", "pull_request", accept).says("ACCEPTED", "Shorter $(touch pwned) answers")
	r.job(1, "baseline", "push", "").says("FAIL")
	if stored() != good {
		t.Error("a merged regression became the baseline")
	}

	// An accepted merge counts even if its own job never ran.
	r.merge("Take the trade-off", accept)
	r.merge("A later change", "")
	r.job(0, "baseline", "push", "").says("ACCEPTED", "Take the trade-off")
	r.job(0, "gate", "pull_request", "").says("PASS")

	fake.Handle(answering(10))
	r.merge("Break the rest", "")
	r.job(1, "baseline", "push", "")
	if !strings.HasPrefix(r.git("ls-remote", "origin", "trunk"), r.git("rev-parse", "HEAD")) {
		t.Error("the workflow pushed to the default branch")
	}
	r.branch = "production"
	r.merge("Rename the default branch", "")
	r.job(1, "gate", "pull_request", "").says("Merges record no baseline. Add production")
	r.reason = "Start `touch pwned` again"
	r.job(0, "baseline", "workflow_dispatch", "").says("ACCEPTED", r.reason)
}

func TestANewProjectsJudgesBlockAPullRequest(t *testing.T) {
	skipIfShort(t, "runs a workflow's jobs many times")
	t.Parallel()
	fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		switch {
		case c.Schema != "" && strings.Contains(c.Prompt(), "Go away."):
			return fakellm.Reply{Text: `{"reason": "rude", "score": 1}`}
		case c.Schema == "" && strings.Contains(c.System, "Be rude"):
			return fakellm.Reply{Text: "Go away."}
		}
		return approvingJudge(fakellm.Say("Gladly."))(c)
	})
	r := newRepository(t, "master", fake.Env()...)
	r.assay(0, "init", "--task", "chat")
	r.use("assay.yml")
	r.merge("Add the evaluation", "")
	r.job(0, "baseline", "push", "")
	r.write("evals/configs/chat.yaml", strings.Replace(r.read("evals/configs/chat.yaml"), "Be brief", "Be rude", 1))
	r.merge("Break the prompt", "")
	r.job(1, "gate", "pull_request", "").says("FAIL: chat regressed on helpfulness")

	// Pull request 9 is queued behind 8, whose trade-off it includes.
	const queue = "refs/heads/gh-readonly-queue/master/pr-"
	r.git("push", "--quiet", "origin", "HEAD:"+queue+"8-"+r.git("rev-parse", "HEAD~"))
	r.queued = queue + "9-" + r.git("rev-parse", "HEAD")
	r.github.pulls["8"], r.github.pulls["9"] = `{"title": "Eight", "labels": []}`, `{"title": "Nine", "labels": []}`
	r.job(1, "gate", "merge_group", "").omits("could not be read")
	r.github.pulls["8"] = `{"title": "Be blunt", "labels": [{"name": "assay-accept"}]}`
	r.job(0, "gate", "merge_group", "").says("ACCEPTED", "Be blunt")

	r.inputs("gate")["pull-request-flags"] = "--max-cost 5\n--no-judge\n"
	r.job(0, "gate", "pull_request", "").says("PASS: chat, but 2 rules were not enforced: helpfulness, safety")
	r.inputs("gate")["pull-request-flags"] = "--max-cost 0.0001"
	r.job(3, "gate", "pull_request", "").says("--max-cost")
	r.job(1, "gate", "schedule", "").says("FAIL: chat regressed on helpfulness")
	r.inputs("gate")["command"] = "assay run"
	r.job(2, "gate", "pull_request", "").says(`command must start with "assay test"`)
}

// Earlier versions wrote a workflow that holds its own scripts, and uses the action only to install assay.
func TestAnEarlierWorkflowWorksAndHandsOverItsBaselines(t *testing.T) {
	skipIfShort(t, "runs a workflow's jobs many times")
	t.Parallel()
	fake := fakellm.New(t, wrongBelow(0))
	r := newRepository(t, "main", fake.Env()...)
	const earlier = "e2e/testdata/earlier-workflow.yml"
	r.write(".github/workflows/assay.yml", projectFiles(t, earlier)[earlier])
	r.write("evals/configs/qa.yaml", quizSuite+exactRule)
	r.write("evals/configs/cases.jsonl", quizCases(10))
	r.assay(0, "init").says("kept  .github/workflows/assay.yml")
	r.use("assay.yml")
	r.merge("Add the evaluation", "")
	r.job(0, "baseline", "push", "")
	r.job(0, "gate", "schedule", "").says("PASS")
	fake.Handle(wrongBelow(5))
	r.job(1, "gate", "pull_request", "").says("FAIL")
	r.job(0, "gate", "pull_request", `{"name": "assay-accept"}`).says("ACCEPTED")

	r.git("rm", "--quiet", r.file)
	r.assay(0, "init").says("wrote .github/workflows/assay.yml")
	r.use("assay.yml")
	r.merge("Write the workflow again", "")
	r.job(1, "gate", "pull_request", "").says("FAIL")
	r.job(1, "baseline", "push", "").says("FAIL")
}

func TestALabelAcceptsNoLaterMergeWhileASuiteCannotRun(t *testing.T) {
	skipIfShort(t, "runs a workflow's jobs many times")
	t.Parallel()
	r := newRepository(t, "main")
	r.assay(0, "init", "--task", "classify")
	r.use("assay.yml")
	r.merge("Add the evaluation", "")
	r.job(0, "baseline", "push", "")
	const cases = "evals/datasets/classify.jsonl"
	r.write("evals/configs/broken.yaml", "model: [")
	r.write(cases, strings.ReplaceAll(r.read(cases), `"output": "billing"`, `"output": "defect"`))
	r.merge("Give up on billing", `{"name": "assay-accept"}`)
	r.job(2, "baseline", "push", "").says("ACCEPTED")
	accepted := r.stored("classify.json")
	r.write(cases, strings.ReplaceAll(r.read(cases), `"output": "delivery"`, `"output": "defect"`))
	r.merge("Break delivery", "")
	if r.job(2, "baseline", "push", "").says("FAIL: classify"); r.stored("classify.json") != accepted {
		t.Error("the earlier label accepted this merge too")
	}
}

func TestEachProjectOfARepositoryIsGated(t *testing.T) {
	skipIfShort(t, "runs a workflow's jobs many times")
	t.Parallel()
	r := newRepository(t, "main")
	for _, folder := range []string{"apps/my bot", "apps/search"} {
		r.write(folder+"/evals/configs/qa.yaml", "dataset_path: cases.jsonl\ntarget: {command: [sh, app.sh]}\n"+exactRule)
		r.write(folder+"/evals/configs/cases.jsonl", quizCases(2))
		r.write(folder+"/evals/configs/app.sh", `eval "$MEANWHILE"; cat "../../answer${GROQ_API_KEY+ with an empty key}"`)
		r.write(folder+"/answer", "yes")
		inFolder := &project{t: t, dir: r.path(folder), env: r.env}
		inFolder.assay(0, "init").says("wrote ../../.github/workflows/assay")
		inFolder.assay(0, "init").says("kept  ../../.github/workflows/assay")
	}
	r.merge("Add both", "")
	// The second project's baseline arrives while the first project's suite runs.
	other := *r
	other.use("assay-apps-search.yml")
	other.job(0, "baseline", "push", "")
	origin := r.git("remote", "get-url", "origin")
	r.git("--git-dir", origin, "branch", "--move", "assay-baselines", "pending")
	r.use("assay.yml")
	r.workflow.Env = map[string]string{"MEANWHILE": "git --git-dir '" + origin + "' branch assay-baselines pending 2>/dev/null"}
	r.job(0, "baseline", "push", "").says("[rejected]")
	paths := r.workflow.On.Push.Paths
	if r.stored("apps/my bot/qa.json") == r.stored("apps/search/qa.json") || !slices.Contains(paths, "apps/my bot/evals/**") {
		t.Errorf("the projects share a baseline, or the paths are wrong: %v", paths)
	}
	r.write("apps/search/answer", "no")
	r.merge("Break the second", "")
	r.job(0, "gate", "pull_request", "").says("PASS: qa\n")
	other.job(1, "gate", "pull_request", "").says("FAIL", ": apps/search/answer.")
	if len(r.github.comments) != 2 {
		t.Errorf("two projects made %d comments", len(r.github.comments))
	}
}

func TestGitSeesOnlyTheProjectAfterARun(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	r := newRepository(t, "main", fakellm.New(t, approvingJudge(nil)).Env()...)
	r.write(".env", "OTHER_KEY=k")
	r.assay(0, "init", "--task", "rag")
	r.merge("Add the evaluation", "")
	r.assay(0, "test")
	if changed, tracked := r.git("status", "--short"), r.git("ls-files", ".env"); changed+tracked != "" {
		t.Errorf("git sees:\n%s\n%s", changed, tracked)
	}
	r.git("add", "--force", ".env")
	r.assay(0, "init").says("git already tracks .env")
}

func TestInitFindsTheDefaultBranch(t *testing.T) {
	t.Parallel()
	const commit = "commit --quiet --allow-empty --message x"
	for name, tc := range map[string]struct{ start, commands, want string }{
		"no commit":                   {"dev", "", "dev"},
		"a feature branch":            {"trunk", commit + ";switch -qc feature;" + commit, "trunk"},
		"a feature of an unusual one": {"stable", commit + ";switch -qc feature;" + commit, "stable"},
		"the remote's word":           {"main", commit + ";push -q origin HEAD:live/eu;remote set-head origin live/eu", "live/eu"},
	} {
		r := newRepository(t, tc.start)
		for command := range strings.FieldsFuncSeq(tc.commands, func(r rune) bool { return r == ';' }) {
			r.git(strings.Fields(command)...)
		}
		r.assay(0, "init")
		if r.use("assay.yml"); !slices.Equal(r.workflow.On.Push.Branches, []string{tc.want, "main", "master", "release/**"}) {
			t.Errorf("%s: pushes to %v start the workflow", name, r.workflow.On.Push.Branches)
		}
	}
	r := newRepository(t, "master")
	r.write(".github/workflows/assay.yml", "on: {push: {branches: [main]}}\n")
	r.assay(0, "init").says("kept ", "a merge to master does not start this workflow")
}

func TestTheWorkflowPassesWhatItsSuitesRead(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "main")
	r.write("evals/configs/own.yaml", `prompt: "${NOT_FILLED_IN}"
providers: {own: {base_url: "${GATEWAY_URL}/v1", api_key_env: OWN_KEY, token_command: ["${HOME}/token"]}}
variants: {b: {target: {http: {headers: {X-Team: "${TEAM}"}}}}}
export: {influxdb: {token_env: INFLUX_TOKEN}}
`)
	r.assay(0, "init").says("your suites read GATEWAY_URL, INFLUX_TOKEN, OWN_KEY, TEAM;")
	r.use("assay.yml")
	const needed = "GEMINI_API_KEY OPENROUTER_API_KEY AZURE_OPENAI_ENDPOINT AWS_REGION GOOGLE_CLOUD_PROJECT GATEWAY_URL OWN_KEY TEAM"
	for _, job := range []string{"gate", "baseline"} {
		if len(r.workflow.Jobs[job].Steps) == 0 {
			t.Fatalf("the workflow has no job %s", job)
		}
	}
	for job, definition := range r.workflow.Jobs {
		gate := definition.Steps[len(definition.Steps)-1]
		for name := range strings.FieldsSeq(needed) {
			if !strings.Contains(gate.Env[name], "secrets."+name) {
				t.Errorf("job %s is not given %s", job, name)
			}
		}
	}
	r.write("evals/configs/later.yaml", `target: {env: {DB: "${LATER_DB}"}}`)
	r.assay(0, "init").says("a suite reads LATER_DB, which this workflow does not pass").omits("OWN_KEY")
}
