//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/assay/assay/internal/testkit"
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

// repository is a team's clone, its origin, and a stand-in for the runner that runs the shell steps of the workflow and the action.
type repository struct {
	*project
	github   *fakeGitHub
	branch   string // the default one
	file     string // the workflow's
	workflow workflowFile
	// queued is the branch of the merge queue that a merge_group event is for.
	queued string
	// reason is what the person typed who started the workflow by hand.
	reason string
	// runner is the machine of the last job. Its clone is the folder work.
	runner *project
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
	r.file, r.workflow = ".github/workflows/"+name, workflowFile{}
	if err := yaml.Unmarshal([]byte(r.read(r.file)), &r.workflow); err != nil {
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
		"GITHUB_ACTION_PATH=" + testkit.Root(), "GITHUB_WORKFLOW_REF=team/app/" + r.file + "@refs/heads/" + r.branch,
	})
	for _, variables := range []map[string]string{r.workflow.Env, r.workflow.Jobs[name].Env} {
		for key, value := range variables {
			env = append(env, key+"="+value)
		}
	}
	got, said := 0, ""
	for _, step := range r.workflow.Jobs[name].Steps {
		if got != 0 && step.If == "" {
			continue
		}
		var secrets []string
		for key := range step.Env {
			secrets = append(secrets, key+"=") // as GitHub passes a secret that does not exist
		}
		known := map[string]string{"runner.temp": runner.path("temp"), "inputs.accept": r.reason, "github.token": gitHubToken}
		steps := []workflowStep{{Run: step.Run, Dir: step.Dir}}
		if step.With["command"] != "" {
			action := readAction(r.t)
			for input, definition := range action.Inputs {
				known["inputs."+input] = fill(r.t, cmp.Or(step.With[input], definition.Default), known)
			}
			steps = []workflowStep{action.step("plan"), action.step("command")}
		}
		for _, step := range steps {
			code, printed := runner.runStep(step, slices.Concat(secrets, env), known)
			if got, said = cmp.Or(got, code), said+printed; code != 0 {
				break
			}
		}
	}
	if got != code || runner.exists("work/pwned") {
		r.t.Fatalf("job %s on %s: exit %d, want %d\n%s", name, event, got, code, said)
	}
	r.runner = runner
	return output{t: r.t, stdout: said}
}

// runStep runs a shell step in the folder work, and adds its outputs to the known values of expressions.
func (p *project) runStep(step workflowStep, env []string, known map[string]string) (code int, printed string) {
	if step.Run == "" {
		return 0, ""
	}
	cmd := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
	if cmd.Dir = fill(p.t, step.Dir, known); !filepath.IsAbs(cmd.Dir) {
		cmd.Dir = p.path("work/" + cmd.Dir)
	}
	p.write("outputs", "")
	cmd.Env = slices.Concat(env, []string{"GITHUB_OUTPUT=" + p.path("outputs")})
	for name, value := range step.Env {
		cmd.Env = append(cmd.Env, name+"="+fill(p.t, value, known))
	}
	text, _ := cmd.CombinedOutput()
	for line := range strings.Lines(p.read("outputs")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		known["steps."+step.ID+".outputs."+name] = value
	}
	return cmd.ProcessState.ExitCode(), string(text)
}

// fill replaces each ${{ NAME }} by its known value.
func fill(t testing.TB, text string, known map[string]string) string {
	return regexp.MustCompile(`\$\{\{ .*? }}`).ReplaceAllStringFunc(text, func(expression string) string {
		value, ok := known[strings.Trim(expression, "${ }")]
		if !ok {
			t.Fatalf("%s has no value", expression)
		}
		return value
	})
}

type actionFile struct {
	Inputs map[string]struct{ Default string }
	Runs   struct{ Steps []workflowStep }
}

func readAction(t testing.TB) (action actionFile) {
	text, _ := os.ReadFile(testkit.Root("action.yml"))
	if err := yaml.Unmarshal(text, &action); err != nil {
		t.Fatal(err)
	}
	return action
}

func (a actionFile) step(id string) workflowStep {
	return a.Runs.Steps[slices.IndexFunc(a.Runs.Steps, func(s workflowStep) bool { return s.ID == id })]
}

// inputs returns what a job passes to the action, for a test to read or change.
func (r *repository) inputs(job string) map[string]string { return r.workflow.Jobs[job].Steps[1].With }
