//go:build unix

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/assay/assay/internal/testkit"
)

func TestTheActionKeepsToItself(t *testing.T) {
	t.Parallel()
	stores := 0
	for _, step := range readAction(t).Runs.Steps {
		if strings.Contains(step.Uses, "setup-go") {
			t.Error("setup-go changes the Go of the user's own steps")
		}
		if strings.HasSuffix(step.With["path"], ".assay") && !strings.Contains(step.Uses, "cache/restore") {
			if stores++; !strings.Contains(step.If, "repository.private") {
				t.Errorf("a fork could read the store that this step saves: %+v", step)
			}
		}
	}
	if stores != 1 {
		t.Errorf("%d steps save the store", stores)
	}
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
		cmd := exec.Command("bash", "-eo", "pipefail", "-c", standIns+"\n"+readAction(t).step("build").Run)
		cmd.Dir, cmd.Env = p.dir, append(p.env, "GOTOOLCHAIN=local")
		p.finish(0, cmd).says(want)
	}
}

func TestTheActionDownloadsTheReleaseOfItsTag(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "curl")
	const archive, tampered = "assay_1.2.3_darwin_arm64.tar.gz", "assay_1.2.4_darwin_arm64.tar.gz"
	releases := newProject(t)
	releases.write("assay", "the released binary")
	testkit.Check(exec.Command("tar", "-C", releases.dir, "-czf", releases.path(archive), "assay").Run())
	packed := releases.read(archive)
	for name, content := range map[string]string{
		"v1.2.3/" + archive: packed, "v1.2.3/checksums.txt": fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(packed)), archive),
		"v1.2.4/" + tampered: packed, "v1.2.4/checksums.txt": fmt.Sprintf("%x  %s\n", sha256.Sum256(nil), tampered),
	} {
		releases.write("acme/assay/releases/download/"+name, content)
	}
	files := http.FileServer(http.Dir(releases.dir))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "v1.2.5") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		files.ServeHTTP(w, r)
	}))
	defer server.Close()
	for ref, want := range map[string]struct {
		code      int
		installed string
	}{"v1.2.3": {0, "true"}, "v1.2.4": {1, ""}, "v1.2.5": {1, ""}, "v9.9.9": {0, ""}, "main": {0, ""}} {
		p := newProject(t)
		p.write("work/.keep", "")
		known := map[string]string{"github.action_ref": ref, "github.action_repository": "acme/assay"}
		code, printed := p.runStep(readAction(t).step("download"), append(p.env, "GITHUB_ACTION_PATH="+testkit.Root(),
			"GITHUB_PATH="+p.path("path"), "GITHUB_SERVER_URL="+server.URL, "RUNNER_TEMP="+p.dir, "RUNNER_OS=macOS", "RUNNER_ARCH=ARM64"),
			known)
		installed := known["steps.download.outputs.installed"]
		if code != want.code || installed != want.installed || p.exists("assay-bin/assay") != (installed != "") {
			t.Errorf("%s: exit %d, installed %q: %s", ref, code, installed, printed)
		}
	}
}

func TestTheActionsGateStep(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "bash")
	p, fake := newQuiz(t, 10, exactRule)
	p.recordBaseline()
	github := newFakeGitHub(t, 0)
	p.inPullRequest(github)
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", readAction(t).step("gate").Run)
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
      - uses: ./action
        with: {command: assay test, pull-request-flags: --no-judge, working-directory: app}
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
	const release = ".github/workflows/release.yml"
	p.write(release, projectFiles(t, release)[release])
	output{t: t, stdout: p.read(".github/workflows/assay.yml")}.says("assay@v1.2.3").omits("@main")
	cmd := exec.Command(actionlint, "-verbose")
	cmd.Dir = p.dir
	p.finish(0, cmd).says("Found 0 errors in 5 files")
}
