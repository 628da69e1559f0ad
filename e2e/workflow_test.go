//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

type workflowStep struct {
	ID, Name, Run, If, Uses string
	Dir                     string `yaml:"working-directory"`
	Env, With               map[string]string
}

type workflowFile struct {
	On struct {
		Push struct{ Branches, Paths []string }
	}
	Env  map[string]string
	Jobs map[string]struct {
		Env   map[string]string
		Steps []workflowStep
	}
}

// repository is a team's clone, its origin, and a stand-in for the runner that runs the workflow's shell steps.
type repository struct {
	*project
	github   *fakeGitHub
	branch   string // the default one
	workflow workflowFile
	// queued is the branch of the merge queue that a merge_group event is for.
	queued string
	// before, if set, is called ahead of each step.
	before func(step workflowStep)
}

func newRepository(t *testing.T, branch string, env ...string) *repository {
	for _, program := range []string{"git", "bash", "jq", "curl"} {
		testkit.Program(t, program)
	}
	r := &repository{project: newProject(t, env...), github: newFakeGitHub(t, 0), branch: branch}
	origin := t.TempDir()
	r.git("init", "--quiet", "--bare", origin)
	r.git("init", "--quiet", "--initial-branch", branch)
	r.git("remote", "add", "origin", origin)
	return r
}

func (r *repository) use(name string) {
	r.t.Helper()
	r.workflow = workflowFile{}
	if err := yaml.Unmarshal([]byte(r.read(".github/workflows/"+name)), &r.workflow); err != nil {
		r.t.Fatal(err)
	}
}

func (r *repository) stored(name string) string {
	return r.git("--git-dir", r.git("remote", "get-url", "origin"), "show", "assay-baselines:"+name)
}

func (r *repository) git(args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git",
		append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...)
	cmd.Dir, cmd.Env = r.dir, r.env
	return strings.TrimSpace(r.finish(0, cmd).stdout)
}

// merge lands a commit on the default branch, from a pull request with these labels.
func (r *repository) merge(title, labels string) {
	r.git("add", "--all")
	r.git("commit", "--quiet", "--allow-empty", "--message", title)
	r.git("push", "--quiet", "origin", "HEAD:refs/heads/"+r.branch)
	r.github.pulls[r.git("rev-parse", "HEAD")] = fmt.Sprintf(`{"title": %q, "merged_at": "2026-01-01T00:00:00Z", "labels": [%s]}`,
		title, labels)
}

// job runs a job's shell steps in a fresh clone, and requires the exit code of the first that fails.
func (r *repository) job(code int, name, event, labels string) output {
	r.t.Helper()
	runner := &project{t: r.t, dir: r.t.TempDir(), env: r.env}
	depth := map[string]string{"gate": "--depth=1", "baseline": "--no-tags"}[name]
	r.git("clone", "--quiet", depth, "--branch", r.branch, "file://"+r.git("remote", "get-url", "origin"), runner.path("work"))
	runner.write("temp/event.json", fmt.Sprintf(`{"repository": {"default_branch": %q}, "merge_group": {"head_ref": %q},
		"pull_request": {"number": 7, "title": "Shorter $(touch pwned) answers", "labels": [%s]}}`, r.branch, r.queued, labels))
	env := slices.Concat(r.env, r.github.env(), []string{
		"RUNNER_TEMP=" + runner.path("temp"), "GITHUB_EVENT_NAME=" + event, "GITHUB_EVENT_PATH=" + runner.path("temp/event.json"),
		"GITHUB_SHA=" + r.git("rev-parse", "HEAD"), "GITHUB_WORKSPACE=" + runner.path("work"),
	})
	for _, variables := range []map[string]string{r.workflow.Env, r.workflow.Jobs[name].Env} {
		for key, value := range variables {
			env = append(env, key+"="+value)
		}
	}
	got, said := 0, ""
	for _, step := range r.workflow.Jobs[name].Steps {
		if step.Run == "" || got != 0 && step.If == "" {
			continue
		}
		cmd := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		cmd.Dir = runner.path("work")
		for key := range step.Env {
			cmd.Env = append(cmd.Env, key+"=") // as GitHub passes a secret that does not exist
		}
		cmd.Env = append(cmd.Env, env...)
		if r.before != nil {
			r.before(step)
		}
		if step.Dir != "" {
			cmd.Dir = strings.Replace(step.Dir, "${{ runner.temp }}", runner.path("temp"), 1)
		}
		printed, _ := cmd.CombinedOutput()
		said += string(printed)
		if got == 0 {
			got = cmd.ProcessState.ExitCode()
		}
	}
	if got != code || runner.exists("work/pwned") {
		r.t.Fatalf("job %s on %s: exit %d, want %d\n%s", name, event, got, code, said)
	}
	return output{t: r.t, stdout: said}
}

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
	r.job(2, "gate", "schedule", "").says("::error title=assay::qa has no baseline")
	r.job(0, "baseline", "push", "")
	good := stored()
	r.job(0, "gate", "schedule", "").says("judge_score", "PASS").omits("--no-judge")

	// The change is blocked, even with a baseline of its own making in the tree.
	fake.Handle(answering(5))
	r.assay(0, "baseline", "--config", "evals/configs/qa.yaml", "--output", "evals/baselines/qa.json")
	r.merge("Break half", "")
	r.job(1, "gate", "pull_request", `{"name": "other"}`).says("FAIL")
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

	r.workflow.Env["PR_FLAGS"] = "--no-judge"
	r.job(0, "gate", "pull_request", "").says("PASS: chat, but 2 rules were not enforced: helpfulness, safety")
	r.workflow.Env["PR_MAX_COST"] = "0.0001"
	r.job(3, "gate", "pull_request", "").says("--max-cost")
}

func TestEachProjectOfARepositoryIsGated(t *testing.T) {
	skipIfShort(t, "runs a workflow's jobs many times")
	t.Parallel()
	r := newRepository(t, "main")
	for _, folder := range []string{"apps/my bot", "apps/search"} {
		r.write(folder+"/evals/configs/qa.yaml", "dataset_path: cases.jsonl\ntarget: {command: [sh, app.sh]}\n"+exactRule)
		r.write(folder+"/evals/configs/cases.jsonl", quizCases(2))
		r.write(folder+"/evals/configs/app.sh", `cat "../../answer${GROQ_API_KEY+ with an empty key}"`)
		r.write(folder+"/answer", "yes")
		inFolder := &project{t: t, dir: r.path(folder), env: r.env}
		inFolder.assay(0, "init").says("wrote ../../.github/workflows/assay")
		inFolder.assay(0, "init").says("kept  ../../.github/workflows/assay")
	}
	r.merge("Add both", "")
	// The second project pushes its baseline while the first is about to.
	other := *r
	other.use("assay-apps-search.yml")
	r.use("assay.yml")
	r.before = func(step workflowStep) {
		if step.Name == "Push the baselines" {
			other.job(0, "baseline", "push", "")
		}
	}
	r.job(0, "baseline", "push", "")
	r.before = nil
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
		gate := definition.Steps[slices.IndexFunc(definition.Steps, func(s workflowStep) bool { return strings.HasPrefix(s.Name, "Gate") })]
		for name := range strings.FieldsSeq(needed) {
			if !strings.Contains(gate.Env[name], "secrets."+name) {
				t.Errorf("job %s is not given %s", job, name)
			}
		}
		for _, step := range definition.Steps {
			everyRun := strings.Contains(step.With["key"], "run_id")
			public := strings.Contains(step.Uses, "cache/save") && !strings.Contains(step.If, "private")
			if everyRun && step.With["path"] != ".assay" || public {
				t.Errorf("job %s caches more than the store on every run, or does so in public: %+v", job, step)
			}
		}
	}
	r.write("evals/configs/later.yaml", `target: {env: {DB: "${LATER_DB}"}}`)
	r.assay(0, "init").says("a suite reads LATER_DB, which this workflow does not pass").omits("OWN_KEY")
}

func actionSteps(t *testing.T) map[string]workflowStep {
	var action struct {
		Runs struct{ Steps []workflowStep }
	}
	text, _ := os.ReadFile(testkit.Root("action.yml"))
	if err := yaml.Unmarshal(text, &action); err != nil {
		t.Fatal(err)
	}
	steps := map[string]workflowStep{}
	for _, step := range action.Runs.Steps {
		if steps[step.ID] = step; strings.Contains(step.Uses, "setup-go") {
			t.Error("setup-go changes the Go of the user's own steps")
		}
	}
	return steps
}

// Shell functions stand in for Go and for its download.
func TestTheActionBuildsWithAGoOfItsOwn(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "bash")
	for standIns, want := range map[string]string{
		`go() { echo "the job's go: $1 $GOTOOLCHAIN"; }`: "the job's go: build auto",
		`go() { return 127; }; chmod +x go/bin/go; tar -czf go.tgz go; here=$PWD; curl() { echo "$6"; cp "$here/go.tgz" "$5"; }`: "" +
			".darwin-amd64.tar.gz\nits own go: build",
	} {
		p := newProject(t, "GITHUB_ACTION_PATH="+testkit.Root("."), "RUNNER_TEMP="+t.TempDir(), "RUNNER_OS=macOS", "RUNNER_ARCH=X64")
		p.write("go/bin/go", "#!/bin/sh\necho its own go: $1\n")
		cmd := exec.Command("bash", "-eo", "pipefail", "-c", standIns+"\n"+actionSteps(t)["build"].Run)
		cmd.Dir, cmd.Env = p.dir, append(p.env, "GOTOOLCHAIN=local")
		p.finish(0, cmd).says(want)
	}
}

func TestTheActionsGateStep(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "bash")
	p, fake := newQuiz(t, 10, exactRule)
	p.recordBaseline()
	github := newFakeGitHub(t, 0)
	p.inPullRequest(github)
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", actionSteps(t)["gate"].Run)
	cmd.Dir = p.dir
	cmd.Env = append(p.env, "RUNNER_TEMP="+t.TempDir(), "CONFIG=suite.yaml", "BASELINE=baseline.json",
		"NO_JUDGE=false", "NOTIFY=github", "MAX_COST=1")
	fake.Handle(wrongBelow(5))
	p.finish(1, cmd)
	outputs := p.read("outputs")
	if !strings.Contains(outputs, "report=") || !strings.Contains(outputs, "verdict=fail") || len(github.comments) != 1 {
		t.Errorf("%d comments, and the outputs are:\n%s", len(github.comments), outputs)
	}
}

// actionlint reads an action's metadata only through a workflow that uses it,
// and its steps not at all, so they are also linted as a workflow's own.
func TestTheWorkflowAndTheActionPassActionlint(t *testing.T) {
	t.Parallel()
	actionlint := testkit.Program(t, "actionlint")
	p := newRepository(t, "main")
	p.assay(0, "init")
	p.assay(0, "init", "apps/c++ bot")
	text, _ := os.ReadFile(testkit.Root("action.yml"))
	p.write("action/action.yml", string(text))
	p.write(".github/workflows/uses.yml", `on: pull_request
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - {id: assay, uses: ./action, with: {config: a.yaml, baseline: a.json, no-judge: "true"}}
      - run: echo "$VERDICT"
        env: {VERDICT: "${{ steps.assay.outputs.verdict }}"}
`)
	var action struct {
		Inputs map[string]any
		Runs   struct{ Steps []any }
	}
	if err := yaml.Unmarshal(text, &action); err != nil {
		t.Fatal(err)
	}
	for name := range action.Inputs {
		action.Inputs[name] = map[string]any{"type": "string"}
	}
	steps, _ := yaml.Marshal(map[string]any{
		"on":   map[string]any{"workflow_call": map[string]any{"inputs": action.Inputs}},
		"jobs": map[string]any{"action": map[string]any{"runs-on": "ubuntu-latest", "steps": action.Runs.Steps}},
	})
	p.write(".github/workflows/steps.yml", string(steps))
	cmd := exec.Command(actionlint, "-verbose")
	cmd.Dir = p.dir
	p.finish(0, cmd).says("Found 0 errors in 4 files")
}
