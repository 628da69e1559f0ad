package runner

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/testkit"
)

func TestAHelperRefusesAnotherCopyOfTheProgram(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, "cases.jsonl", `{"input": "q", "expected": "a"}`)
	testkit.Write(t, dir, "app.py", "def answer(case): return 'a'")
	s, err := suite.Load(testkit.Write(t, dir, "suite.yaml", "dataset_path: cases.jsonl\ntarget: {python: 'app.py:answer'}\nmetrics: [exact_match]"), nil)
	if err != nil {
		t.Fatal(err)
	}
	job, err := Prepare(s, Options{})
	if err != nil {
		t.Fatal(err)
	}
	run := job.Header()
	if _, err := NewHelper(s, run, pipeline.Config{}); err != nil {
		t.Errorf("with the same file: %v", err)
	}
	testkit.Write(t, dir, "app.py", "def answer(case): return 'b'")
	if _, err := NewHelper(s, run, pipeline.Config{}); err == nil || !strings.Contains(err.Error(), "the target are missing here, or differ") {
		t.Errorf("with a changed file: %v", err)
	}
}
