package assaytest

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/testkit"
)

// TestMain lets this binary stand in for a user's tests, which answer every case with ANSWER.
func TestMain(m *testing.M) {
	if os.Getenv("ANSWER") == "" {
		os.Exit(m.Run())
	}
	answer := func(context.Context, assay.Case) (assay.Output, error) {
		return assay.Output{Text: os.Getenv("ANSWER")}, nil
	}
	test := func(t *testing.T) { Run(t, "configs/suite.yaml", assay.Options{Target: answer}) }
	testing.Main(func(_, _ string) (bool, error) { return true, nil }, []testing.InternalTest{{Name: "TestSuite", F: test}}, nil, nil)
}

func TestEachOutcomeSaysWhatToDoNext(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, "configs/cases.jsonl", `{"id": "no", "input": "Norway", "expected": "Oslo", "must_pass": true}`)
	testkit.Write(t, dir, "configs/suite.yaml",
		"dataset_path: cases.jsonl\nmetrics: [contains]\ngate: {rules: [{metric: contains, max_drop: 0}]}\n")
	for _, step := range []struct {
		env    string
		passes bool
		want   string
	}{
		{"ANSWER=Oslo", false, "has no baseline to compare with"},
		{"ANSWER=Oslo ASSAY_RECORD=please", false, "set it to 1"},
		{"ANSWER=Oslo ASSAY_RECORD=true", true, "baselines/suite.json"},
		{"ANSWER=Oslo", true, "--- PASS: TestSuite/must_pass[no]"},
		{"ANSWER=Lima", false, "--- FAIL: TestSuite/must_pass[no]"},
		{"ANSWER=Lima ASSAY_ACCEPT=moved", false, "not used without ASSAY_RECORD"},
		{"ANSWER=Lima ASSAY_RECORD=1", false, "The baseline is unchanged"},
		{"ANSWER=Lima ASSAY_RECORD=1 ASSAY_ACCEPT=moved", true, "Accepted: moved"},
	} {
		cmd := exec.Command(testkit.Must(os.Executable()), "-test.v")
		cmd.Dir, cmd.Env = dir, strings.Fields(step.env)
		output, err := cmd.CombinedOutput()
		printed := string(output)
		if (err == nil) != step.passes || !strings.Contains(printed, step.want) || strings.Contains(printed, "has no score") {
			t.Fatalf("%s: %v, want %q in\n%s", step.env, err, step.want, printed)
		}
	}
}
