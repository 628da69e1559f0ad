package app_test

import (
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/testkit"
)

func TestCheckDatasetUsesWhatTheSuiteNeeds(t *testing.T) {
	p := newProject(t)
	p.write("cases.jsonl", p.read("cases.jsonl")+`{"id": "again", "input": "question 0"}`)
	alone := testkit.Must(p.CheckDataset(app.DatasetRequest{Path: "cases.jsonl"}, time.Hour))
	testkit.Equal(t, "duplicates and problems", []int{len(alone.Findings.Duplicates), len(alone.Problems)}, []int{1, 0})
	withSuite := testkit.Must(p.CheckDataset(app.DatasetRequest{Config: "suite.yaml"}, time.Hour))
	wantProblems(t, withSuite.Problems, `cases.jsonl:7: case "again" has no "expected"`)
}

func TestDiffDatasetWritesItsFindingsButNotOverAVersion(t *testing.T) {
	p := newProject(t)
	p.write("old.jsonl", strings.Replace(p.read("cases.jsonl"), "question 2", "an older question", 1))
	diff := testkit.Must(p.DiffDataset(t.Context(), app.DatasetRequest{Path: "cases.jsonl", Output: "diff.json"}, "old.jsonl", ""))
	testkit.Equal(t, "edited and unchanged", []int{len(diff.Edited), diff.Unchanged}, []int{1, cases - 1})
	testkit.Equal(t, "the file has the edit", strings.Contains(p.read("diff.json"), "an older question"), true)
	_, err := p.DiffDataset(t.Context(), app.DatasetRequest{Path: "cases.jsonl", Output: "old.jsonl"}, "old.jsonl", "")
	wantProblems(t, err, "a file that the command reads")
}
