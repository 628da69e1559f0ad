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
	ID, Name, Run, If string
	Dir               string `yaml:"working-directory"`
	Env               map[string]string
}

// repository is a team's clone, its origin, and a stand-in for the runner that runs the workflow's shell steps.
type repository struct {
	*project
	github   *fakeGitHub
	workflow struct {
		Env  map[string]string
		Jobs map[string]struct {
			Env   map[string]string
			Steps []workflowStep
		}
	}
}

func (r *repository) git(args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...)
	cmd.Dir, cmd.Env = r.dir, r.env
	return strings.TrimSpace(r.finish(0, cmd).stdout)
}

// merge lands a commit on main, from a pull request with these labels.
func (r *repository) merge(title, labels string) {
	r.git("add", "--all")
	r.git("commit", "--quiet", "--allow-empty", "--message", title)
	r.git("push", "--quiet", "origin", "HEAD:refs/heads/main")
	r.github.pulls[r.git("rev-parse", "HEAD")] = fmt.Sprintf(`{"title": %q, "merged_at": "2026-01-01T00:00:00Z", "labels": [%s]}`, title, labels)
}

// job runs a job's shell steps in a fresh clone, and requires the exit code of the first that fails.
func (r *repository) job(code int, name, event, labels string) output {
	r.t.Helper()
	runner := &project{t: r.t, dir: r.t.TempDir(), env: r.env}
	r.git("clone", "--quiet", "--branch", "main", r.git("remote", "get-url", "origin"), runner.path("work"))
	runner.write("temp/event.json", fmt.Sprintf(`{"pull_request": {"number": 7, "title": "Shorter $(touch pwned) answers", "labels": [%s]}}`, labels))
	env := slices.Concat(r.env, r.github.env(), []string{
		"RUNNER_TEMP=" + runner.path("temp"), "GITHUB_EVENT_NAME=" + event, "GITHUB_EVENT_PATH=" + runner.path("temp/event.json"),
		"GITHUB_SHA=" + r.git("rev-parse", "HEAD"), "SLACK_WEBHOOK_URL=", "ACCEPT=",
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
		cmd.Dir, cmd.Env = runner.path("work"), env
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
	t.Parallel()
	for _, program := range []string{"git", "bash", "jq", "curl"} {
		testkit.Program(t, program)
	}
	llm := fakellm.New(t, nil)
	answering := func(wrong int) fakellm.Handler {
		return func(c fakellm.Call) fakellm.Reply {
			if c.Model == "quiz" {
				return wrongBelow(wrong)(c)
			}
			return fakellm.Reply{Text: `{"reason": "fine", "score": 4}`}
		}
	}
	r := &repository{project: newProject(t, llm.Env()...), github: newFakeGitHub(t, 0)}
	r.assay(0, "init")
	r.write("evals/configs/qa.yaml", quizSuite+"metrics: [exact_match, llm_judge]\n")
	r.write("evals/configs/cases.jsonl", quizCases(10))
	if err := yaml.Unmarshal([]byte(r.read(".github/workflows/assay.yml")), &r.workflow); err != nil {
		t.Fatal(err)
	}
	origin := t.TempDir()
	r.git("init", "--quiet", "--bare", origin)
	r.git("init", "--quiet")
	r.git("remote", "add", "origin", origin)
	stored := func() string { return r.git("--git-dir", origin, "show", "assay-baselines:qa.json") }
	const accept = `{"name": "assay-accept"}`

	llm.Handle(answering(0))
	r.merge("Add the evaluation", "")
	r.job(0, "gate", "pull_request", "").says("PASS")
	if llm.Count("claude-opus-4-6") != 0 || len(r.github.comments) != 1 {
		t.Errorf("the first pull request made %d judge calls and %d comments, want 0 and 1", llm.Count("claude-opus-4-6"), len(r.github.comments))
	}
	r.job(0, "baseline", "push", "")
	good := stored()
	r.job(0, "gate", "schedule", "").says("judge_score", "PASS").omits("--no-judge")

	// The change is blocked, even with a baseline of its own making in the tree.
	llm.Handle(answering(5))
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

	llm.Handle(answering(10))
	r.merge("Break the rest", "")
	r.job(1, "baseline", "push", "")
	if main := r.git("--git-dir", origin, "rev-parse", "main"); main != r.git("rev-parse", "HEAD") {
		t.Error("the workflow pushed to main")
	}
}

func TestTheActionsGateStep(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "bash")
	p, llm := newQuiz(t, 10, exactRule)
	p.recordBaseline()
	github := newFakeGitHub(t, 0)
	p.inPullRequest(github)
	var action struct {
		Runs struct{ Steps []workflowStep }
	}
	text, _ := os.ReadFile(testkit.Root("action.yml"))
	if err := yaml.Unmarshal(text, &action); err != nil {
		t.Fatal(err)
	}
	step := action.Runs.Steps[slices.IndexFunc(action.Runs.Steps, func(s workflowStep) bool { return s.ID == "gate" })]
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", step.Run)
	cmd.Dir = p.dir
	cmd.Env = append(p.env, "RUNNER_TEMP="+t.TempDir(), "CONFIG=suite.yaml", "BASELINE=baseline.json", "NO_JUDGE=false", "NOTIFY=github", "MAX_COST=1")
	llm.Handle(wrongBelow(5))
	p.finish(1, cmd)
	if outputs := p.read("outputs"); !strings.Contains(outputs, "report=") || !strings.Contains(outputs, "verdict=fail") || len(github.comments) != 1 {
		t.Errorf("%d comments, and the outputs are:\n%s", len(github.comments), outputs)
	}
}

// actionlint reads an action's metadata only through a workflow that uses it,
// and its steps not at all, so they are also linted as a workflow's own.
func TestTheWorkflowAndTheActionPassActionlint(t *testing.T) {
	t.Parallel()
	actionlint := testkit.Program(t, "actionlint")
	p := newProject(t)
	p.assay(0, "init")
	text, _ := os.ReadFile(testkit.Root("action.yml"))
	p.write("action/action.yml", string(text))
	p.write(".git/HEAD", "")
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
	p.finish(0, cmd).says("Found 0 errors in 3 files")
}
