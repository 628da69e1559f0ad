package scaffold

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/git"
	"github.com/assay/assay/internal/problem"
)

// ignoreLocalFiles adds the run files, the store and .env to the project's .gitignore, unless it has a line on them already.
func ignoreLocalFiles(ctx context.Context, dir string) (File, error) {
	file, path := File{Path: ".gitignore"}, filepath.Join(dir, ".gitignore")
	if git.Tracks(ctx, dir, ".env") {
		file.Notes = append(file.Notes, "git already tracks .env, so it would commit any key in it; to stop that, run git rm --cached .env")
	}
	old, err := os.ReadFile(path)
	if file.Existed = err == nil; err != nil && !errors.Is(err, fs.ErrNotExist) {
		return file, problem.InFile(path, err.Error(), "make it a file that you can read and write")
	}
	wanted := []string{"/results/", ".assay/", ".env"}
	if holdsOtherFiles(filepath.Join(dir, "results")) {
		wanted[0] = "/results/run-*.json"
	}
	for line := range strings.Lines(strings.TrimPrefix(string(old), "\ufeff")) {
		name := strings.Trim(strings.TrimSpace(line), "/")
		wanted = slices.DeleteFunc(wanted, func(pattern string) bool {
			// ".env/" ignores only a folder of that name, such as a virtualenv.
			folderOnly := strings.HasSuffix(strings.TrimSpace(line), "/") && !strings.HasSuffix(pattern, "/")
			return !folderOnly && strings.TrimPrefix(name, "!") == strings.Trim(pattern, "/")
		})
	}
	if len(wanted) == 0 {
		return file, nil
	}
	added := "# assay's run files and store, and your API keys\n" + strings.Join(wanted, "\n") + "\n"
	if len(old) > 0 {
		if added = "\n" + added; old[len(old)-1] != '\n' {
			added = "\n" + added
		}
	}
	if strings.Contains(string(old), "\r\n") {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err == nil {
		_, err = out.WriteString(added)
		err = errors.Join(err, out.Close())
	}
	if err != nil {
		return file, problem.InFile(path, err.Error(), "make it a file that you can read and write")
	}
	file.Extended = file.Existed
	return file, nil
}

// holdsOtherFiles reports whether a folder has anything but run files, which git must then go on seeing.
func holdsOtherFiles(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		isRun, _ := filepath.Match("run-*.json", entry.Name())
		return !isRun
	})
}
