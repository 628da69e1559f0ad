// Package e2e tests whole commands as a user runs them. The test binary doubles
// as the assay command, so the whole program is linked once.
package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/cli"
	"github.com/assay/assay/internal/llm/catalog"
	"github.com/assay/assay/internal/llm/provider"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/pgtest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"assay":      func() { os.Exit(cli.Main(provider.Dial, "1.2.3")) },
		"bare-calls": bareCalls,
	})
}

// skipIfShort skips a test under -short. It is for one that takes over about two seconds, or needs another
// program's server, a browser or a downloaded model. The reason completes the sentence "This test …".
func skipIfShort(t testing.TB, reason string) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short: this test " + reason)
	}
}

// newDatabase returns the URL of a new PostgreSQL database.
func newDatabase(t testing.TB) string {
	t.Helper()
	skipIfShort(t, "needs PostgreSQL")
	return pgtest.NewDatabase(t)
}

// project is a user's folder, and the variables that commands run there see.
type project struct {
	t   testing.TB
	dir string
	env []string
}

// newProject makes an empty folder. Commands in it see env, and none of the
// developer's own keys, stores or CI variables.
func newProject(t testing.TB, env ...string) *project {
	inherited := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(catalog.KeyVariables(), name) || slices.ContainsFunc([]string{
			"ANTHROPIC_", "OPENAI_", "GEMINI_", "GOOGLE_", "AZURE_", "AWS_", "OLLAMA_", "GITHUB_", "GH_", "GITLAB_", "CI_API_", "CI_MERGE_",
			"SLACK_", "ASSAY_STORE", "ASSAY_TOKEN",
		}, func(prefix string) bool { return strings.HasPrefix(pair, prefix) })
	})
	return &project{t: t, dir: t.TempDir(), env: append(inherited, env...)}
}

func (p *project) path(name string) string { return filepath.Join(p.dir, filepath.FromSlash(name)) }

func (p *project) write(name, content string) { p.t.Helper(); testkit.Write(p.t, p.dir, name, content) }

func (p *project) read(name string) string {
	p.t.Helper()
	content, err := os.ReadFile(p.path(name))
	if err != nil {
		p.t.Fatal(err)
	}
	return string(content)
}

func (p *project) exists(name string) bool {
	_, err := os.Stat(p.path(name))
	return err == nil
}

func (p *project) json(name string) gjson.Result {
	p.t.Helper()
	content := p.read(name)
	if !gjson.Valid(content) {
		p.t.Fatalf("%s is not JSON:\n%s", name, content)
	}
	return gjson.Parse(content)
}

// command prepares assay with these arguments, for a test that starts it itself.
func (p *project) command(args ...string) *exec.Cmd {
	cmd := exec.Command("assay", args...)
	cmd.Dir, cmd.Env = p.dir, p.env
	return cmd
}

// output is what a finished command printed.
type output struct {
	t              testing.TB
	stdout, stderr string
}

// assay runs a command to its end and requires its exit code.
func (p *project) assay(code int, args ...string) output {
	p.t.Helper()
	return p.finish(code, p.command(args...))
}

// finish runs any command to its end and requires its exit code.
func (p *project) finish(code int, cmd *exec.Cmd) output {
	p.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		p.t.Fatalf("%s: %v, want exit %d\n%s%s", strings.Join(cmd.Args, " "), err, code, &stdout, &stderr)
	}
	return output{p.t, stdout.String(), stderr.String()}
}

// says requires each phrase on stdout or stderr.
func (o output) says(phrases ...string) output {
	o.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(o.stdout+o.stderr, phrase) {
			o.t.Errorf("the output lacks %q:\n%s%s", phrase, o.stdout, o.stderr)
		}
	}
	return o
}

// omits requires that no phrase is on stdout or stderr.
func (o output) omits(phrases ...string) output {
	o.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(o.stdout+o.stderr, phrase) {
			o.t.Errorf("the output has %q:\n%s%s", phrase, o.stdout, o.stderr)
		}
	}
	return o
}
