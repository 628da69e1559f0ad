package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/git"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
)

// maxChangedFiles bounds the list in a report.
const maxChangedFiles = 200

// callsApplication reports whether a job's answers come from code that assay cannot see.
func callsApplication(job *runner.Job) bool {
	return job.Options.Outputs == nil && job.Header().Setup.Kind == eval.AppTarget
}

// reusesOutputs reports whether a job reuses an application's outputs from previous, which may be nil.
func reusesOutputs(job *runner.Job, previous *eval.Run) bool {
	return previous != nil && callsApplication(job) && previous.Setup.Fingerprint == job.Header().Setup.Fingerprint
}

// commitOf returns the commit that an application's first answers come from. Other targets have no use for one.
func commitOf(ctx context.Context, job *runner.Job, previous *eval.Run) string {
	switch {
	case reusesOutputs(job, previous):
		return previous.Setup.Commit
	case callsApplication(job):
		return git.Head(ctx, filepath.Dir(job.Suite.Path))
	}
	return ""
}

// warnOfStaleOutputs warns that a resumed run holds an application's earlier answers: where files have
// changed since it began, or where git cannot tell and a verdict will rest on those answers.
func (r *runState) warnOfStaleOutputs(ctx context.Context) {
	job, previous := r.job, r.previous
	if !reusesOutputs(job, previous) {
		return
	}
	const kept, fix = "the answers from before --resume were kept", "to test the application as it is now, leave out --resume"
	diff := r.filesChangedSince(ctx, previous)
	if diff == nil {
		if r.Gate.enabled() {
			r.warnings = append(r.warnings, kept+", and assay cannot see whether your application has changed since; "+fix)
		}
		return
	}
	root := git.Root(ctx, filepath.Dir(job.Suite.Path))
	files := slices.DeleteFunc(diff.Files, func(name string) bool {
		path := filepath.Join(root, filepath.FromSlash(name))
		info, err := os.Stat(path)
		return err == nil && info.ModTime().Before(previous.StartedAt) ||
			sameFile(path, job.Suite.Path) || sameFile(path, job.Suite.Dataset)
	})
	if len(files) > 0 {
		names := eval.Clip(strings.Join(files, ", "), 200)
		r.warnings = append(r.warnings, fmt.Sprintf("%s, but files have changed since (%s); %s", kept, names, fix))
	}
}

// filesChangedSince lists the files that may have changed an application since an earlier run. It is nil where git cannot tell.
func (r *runState) filesChangedSince(ctx context.Context, earlier *eval.Run) *gate.ChangedFiles {
	// Outputs that are scored again did not come from today's files.
	if earlier == nil || earlier.Setup.Commit == "" || r.job.Options.Outputs != nil {
		return nil
	}
	root := git.Root(ctx, filepath.Dir(r.job.Suite.Path))
	files, known := git.Changed(ctx, root, earlier.Setup.Commit)
	if !known {
		return nil
	}
	diff := &gate.ChangedFiles{Commit: earlier.Setup.Commit, Files: []string{}}
	own := append(storeFiles(r.StoreLocation), protect("the report", r.Gate.Report)...)
	for _, name := range files {
		switch path := filepath.Join(root, filepath.FromSlash(name)); {
		case inGeneratedFolder(name):
		case len(diff.Files) == maxChangedFiles:
			diff.More++
		case describe(own, path) == "" && runfile.DetectKind(path) == runfile.OtherFile:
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
