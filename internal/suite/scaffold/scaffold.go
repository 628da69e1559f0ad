// Package scaffold writes the starter files of assay init: a suite and a few cases for a task, and the CI jobs that run the gate.
package scaffold

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/version"
)

//go:embed files
var files embed.FS

// Tasks lists the kinds of suite that Write can start.
var Tasks = []string{"summary", "qa", "rag", "classify", "extract", "code", "chat", "agent"}

// CI says which CI system runs the gate, and with which assay.
type CI struct {
	System string
	Source version.Source
}

// Systems lists the CI systems that Write knows.
var Systems = []string{"github", "gitlab"}

// File is one file of a new project.
type File struct {
	// Path is relative to the project's folder, with forward slashes. The workflow may be outside that folder.
	Path string
	// Existed marks a file that was already there. It was left alone, unless it is Extended by lines at its end.
	Existed, Extended bool
	// Notes say what the user should check or change in it.
	Notes      []string
	notesIfNew []string
	content    []byte
}

// Write adds a task's suite to the project in dir, with schema as the JSON
// Schema that editors check it against. It never overwrites a file, and adds only to .gitignore. The suite is the first file.
func Write(ctx context.Context, dir, task string, models Models, ci CI, schema []byte) ([]File, error) {
	if !slices.Contains(Tasks, task) {
		return nil, problem.New(fmt.Sprintf("there is no task %q", task), "use one of "+strings.Join(Tasks, ", "))
	}
	if !slices.Contains(Systems, ci.System) {
		return nil, problem.New(fmt.Sprintf("there is no CI system %q", ci.System), "use "+strings.Join(Systems, " or "))
	}
	planned, err := planSuite(task, models)
	if err != nil {
		return nil, err
	}
	planned = append(planned,
		File{Path: "evals/baselines/README.md", content: embedded("baselines.md")},
		File{Path: "evals/suite.schema.json", content: schema})
	for i := range planned {
		if err := planned[i].write(dir); err != nil {
			return nil, err
		}
	}
	if planned[0].Existed && !models.Recorded && stillRecorded(filepath.Join(dir, planned[0].Path)) {
		planned[0].Notes = append(planned[0].Notes, planned[0].Path+" still scores recorded outputs; "+
			"to call a model, uncomment its settings, or delete it and run assay init again")
	}
	// These come last: git can only be asked about a folder that exists.
	ignore, err := ignoreLocalFiles(ctx, dir)
	if err != nil {
		return nil, err
	}
	dir, err = filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	plan := planWorkflow
	if ci.System == "gitlab" {
		plan = planPipeline
	}
	workflow, err := plan(ctx, dir, ci.Source)
	if err == nil {
		err = workflow.write(dir)
	}
	return append(planned, ignore, workflow), err
}

func (f *File) write(dir string) (err error) {
	target := filepath.Join(dir, filepath.FromSlash(f.Path))
	if f.Existed, err = createIfAbsent(target, f.content); err != nil {
		return problem.InFile(target, err.Error(), "name a folder that you can write to")
	}
	if !f.Existed {
		f.Notes = append(f.Notes, f.notesIfNew...)
	}
	return nil
}

func embedded(name string) []byte {
	content, err := files.ReadFile("files/" + name)
	if err != nil {
		panic(err) // the files are compiled in
	}
	return content
}

func createIfAbsent(path string, content []byte) (existed bool, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return false, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	_, err = file.Write(content)
	return false, errors.Join(err, file.Close())
}
