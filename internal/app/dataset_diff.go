package app

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/problem"
)

// DiffDataset compares a dataset with an older version, case by case. That is the file at oldPath or,
// if revision is set, the dataset as that git revision has it.
func (a *App) DiffDataset(ctx context.Context, request DatasetRequest, oldPath, revision string) (diff dataset.DiffResult, _ error) {
	d, err := a.openDataset(request)
	defer d.close()
	if err != nil {
		return diff, err
	}
	source := d.source()
	if d.suite == nil {
		source.Recorded = source.LooksRecorded()
	}
	var old, current []*eval.Case
	var problems problem.List
	if addOld := func(c *eval.Case) { old = append(old, c) }; revision == "" {
		older := source
		older.Path = oldPath
		problems = older.Each(addOld)
	} else {
		problems = d.eachAt(ctx, source, revision, addOld)
	}
	problems = append(problems, source.Each(func(c *eval.Case) { current = append(current, c) })...)
	if len(problems) > 0 {
		return diff, problems
	}
	diff = dataset.Diff(old, current)
	return diff, a.writeFindings(d, diff, oldPath)
}

// eachAt is Source.Each for the dataset as a git revision has it.
func (d openedDataset) eachAt(ctx context.Context, source dataset.Source, revision string, add func(*eval.Case)) problem.List {
	// catFile prints a file of the revision. Its path starts from the dataset's folder.
	catFile := func(path string) *exec.Cmd {
		git := exec.CommandContext(ctx, "git", "cat-file", "--filters", "--", revision+":./"+path)
		git.Dir = filepath.Dir(d.Path)
		return git
	}
	copied, err := os.CreateTemp("", "assay-*-"+filepath.Base(d.Path))
	if err != nil {
		return problem.List{{Cause: err.Error()}}
	}
	defer interrupt.RemoveAtExit(copied.Name())()
	defer os.Remove(copied.Name())
	var stderr bytes.Buffer
	git := catFile(filepath.Base(d.Path))
	git.Stdout, git.Stderr = copied, &stderr
	err = git.Run()
	if _ = copied.Close(); err != nil {
		cause := fmt.Sprintf("git cannot give %s at %s: %s", d.Path, revision, cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
		return problem.List{problem.New(cause, "name a revision that has the file; a shallow clone may need git fetch")}
	}
	findOnDisk := dataset.AttachmentFinder(d.Path)
	findAttachment := func(a *eval.Attachment) error {
		if a.Path != "" {
			if data, err := catFile(a.Path).Output(); err == nil {
				return a.Measure(data)
			}
		}
		return findOnDisk(a) // One that git does not track is taken as it is now.
	}
	source.Path, source.Find = copied.Name(), findAttachment
	problems := source.Each(add)
	for i := range problems {
		problems[i].File = revision + ":" + d.Path
	}
	return problems
}
