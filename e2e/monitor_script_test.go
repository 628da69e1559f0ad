package e2e

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// scriptTest is the key under which a script keeps its own test.
type scriptTest struct{}

// setUpServers gives a script $ADDRESS, a free one for its server.
func setUpServers(env *testscript.Env) error {
	t := env.T().(testing.TB)
	env.Values[scriptTest{}] = t
	env.Setenv("ADDRESS", fmt.Sprint("127.0.0.1:", unusedPort(t)))
	return nil
}

func scriptPostgres(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Setenv("ASSAY_STORE", newDatabase(ts.Value(scriptTest{}).(testing.TB)))
}

func scriptEvents(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[0])
	ts.Check(err)
	server := &daemon{t: ts.Value(scriptTest{}).(testing.TB), url: "http://" + ts.Getenv("ADDRESS"), token: ts.Getenv("ASSAY_TOKEN")}
	server.sendEvents(0, n, "Within 30 days.")
	server.awaitSamples(n)
}
