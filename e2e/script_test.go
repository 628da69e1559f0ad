package e2e

import (
	"errors"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
)

// TestScripts runs the user stories in testdata/script. Beside testscript's own commands they have:
//
//	exits CODE ARG...    run assay, and require this exit code
//	json FILE PATH WANT  require a value in a JSON file, by its gjson path
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code, err := 0, ts.Exec("assay", args[1:]...)
				if exit, ok := errors.AsType[*exec.ExitError](err); ok {
					code, err = exit.ExitCode(), nil
				}
				if ts.Check(err); strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit %d, want %s", code, args[0])
				}
			},
			"json": func(ts *testscript.TestScript, negated bool, args []string) {
				if got := gjson.Get(ts.ReadFile(args[0]), args[1]).String(); (got == args[2]) == negated {
					ts.Fatalf("%s is %q", args[1], got)
				}
			},
		},
	})
}
