package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/git"
	"github.com/assay/assay/internal/runner"
)

// mostChangedFiles bounds the list in a report.
const mostChangedFiles = 200

// recordCommit notes which commit an application's answers came from. Other targets have no use for it.
func recordCommit(ctx context.Context, job *runner.Job, run *eval.Run) {
	if run.Setup.Kind == eval.AppTarget && job.Options.Outputs == nil {
		run.Setup.Commit = git.Head(ctx, filepath.Dir(job.Suite.Path))
	}
}

// diffSince lists the files that may have changed an application since its baseline. It is nil where git cannot tell.
func (a *app) diffSince(ctx context.Context, baseline *eval.Run, job *runner.Job) *gate.Diff {
	// Outputs that are scored again did not come from today's files.
	if baseline == nil || baseline.Setup.Commit == "" || job.Options.Outputs != nil {
		return nil
	}
	root := git.Root(ctx, filepath.Dir(job.Suite.Path))
	files, known := git.Changed(ctx, root, baseline.Setup.Commit)
	if !known {
		return nil
	}
	diff := &gate.Diff{Commit: baseline.Setup.Commit, Files: []string{}}
	store, _ := os.Stat(a.storeLocation())
	for _, name := range files {
		switch {
		case inGeneratedFolder(name):
		case len(diff.Files) == mostChangedFiles:
			diff.More++
		case !writtenByAssay(filepath.Join(root, filepath.FromSlash(name)), store):
			diff.Files = append(diff.Files, name)
		}
	}
	return diff
}

func inGeneratedFolder(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == ".assay" || strings.HasPrefix(part, ".assay-") || part == "__pycache__"
	})
}

// writtenByAssay recognises the store, and run files, baselines and reports by how they start, since they may have any name.
func writtenByAssay(path string, store os.FileInfo) bool {
	info, err := os.Stat(strings.TrimSuffix(strings.TrimSuffix(path, "-wal"), "-shm"))
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	if os.SameFile(info, store) {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 64))
	return regexp.MustCompile(`^\{\s*"format":\s*\d+,\s*"(run_id|passed)"`).Match(start)
}
