package cli

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/git"
	"github.com/assay/assay/internal/runfile"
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
// report is the file that the verdict is about to be written to.
func (a *app) diffSince(ctx context.Context, baseline *eval.Run, job *runner.Job, report string) *gate.Diff {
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
	own := append(storeFiles(a.storeLocation()), described("the report", report)...)
	for _, name := range files {
		switch path := filepath.Join(root, filepath.FromSlash(name)); {
		case inGeneratedFolder(name):
		case len(diff.Files) == mostChangedFiles:
			diff.More++
		case describe(own, path) == "" && runfile.Peek(path) == runfile.OtherFile:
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
