package runner

import (
	"testing"

	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/testkit"
)

func TestAWorkerRefusesADifferentCopyOfTheProgram(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, "cases.jsonl", `{"input": "q", "expected": "a"}`)
	testkit.Write(t, dir, "app.py", "def answer(case): return 'a'")
	const settings = "dataset_path: cases.jsonl\ntarget: {python: 'app.py:answer'}\nmetrics: [exact_match]"
	s := testkit.Must(suite.Load(testkit.Write(t, dir, "suite.yaml", settings), nil))
	job := testkit.Must(Prepare(s, Options{}))
	run := job.Header()
	if _, err := NewTaskRunner(s, run, pipeline.Config{}); err != nil {
		t.Errorf("with the same file: %v", err)
	}
	testkit.Write(t, dir, "app.py", "def answer(case): return 'b'")
	_, err := NewTaskRunner(s, run, pipeline.Config{})
	wantError(t, err, "the target are missing here, or differ")
}
