package e2e

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// TestScripts runs the user stories in testdata/script. Beside testscript's own commands they have:
//
//	exits CODE ARG...    run assay, and require this exit code
//	json FILE PATH WANT  require a value in a JSON file, by its gjson path
//	prints LINE          require this line on the last command's stdout or stderr
//	model ANSWER         send every provider to a model that gives this answer, and good verdicts as a judge
//	model ANSWER IF ALT  the same, but the answer is ALT if the request has the text IF
//	examples             copy the project's examples folder here
//	postgres             set ASSAY_STORE to a new PostgreSQL database
//	events N             send N events to the server on $ADDRESS, and wait until they are scored
func TestScripts(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/script")
}

func runScripts(t *testing.T, dir string) {
	testscript.Run(t, testscript.Params{
		Dir: dir, Setup: setUpServers,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "json": scriptJSON, "model": scriptModel, "postgres": scriptPostgres, "events": scriptEvents,
			"examples": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Check(os.CopyFS(ts.MkAbs("examples"), os.DirFS(testkit.Root("examples"))))
			},
			"prints": scriptPrints,
		},
	})
}

// scriptPrints lets "…" stand for any text, and any run of spaces for another.
func scriptPrints(ts *testscript.TestScript, _ bool, args []string) {
	squeeze := func(line string) string { return strings.Join(strings.Fields(line), " ") }
	printed := ts.ReadFile("stdout") + ts.ReadFile("stderr")
	pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(squeeze(args[0])), "…", ".*") + "$")
	if !slices.ContainsFunc(strings.Split(printed, "\n"), func(line string) bool { return pattern.MatchString(squeeze(line)) }) {
		ts.Fatalf("no line of the output is %q", args[0])
	}
}

func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec("assay", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit %d, want %s", code, args[0])
	}
}

func scriptJSON(ts *testscript.TestScript, negated bool, args []string) {
	if got := gjson.Get(ts.ReadFile(args[0]), args[1]).String(); (got == args[2]) == negated {
		ts.Fatalf("%s is %q", args[1], got)
	}
}

func scriptModel(ts *testscript.TestScript, _ bool, args []string) {
	fake := fakellm.Start(approvingJudge(func(c fakellm.Call) fakellm.Reply {
		if len(args) == 3 && strings.Contains(c.Body.Raw, args[1]) {
			return fakellm.Reply{Text: args[2]}
		}
		return fakellm.Reply{Text: args[0]}
	}))
	ts.Defer(fake.Close)
	for _, pair := range fake.Env() {
		name, value, _ := strings.Cut(pair, "=")
		ts.Setenv(name, value)
	}
}
