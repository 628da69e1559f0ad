package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

func TestDefaultFolderIgnoresItself(t *testing.T) {
	t.Parallel()
	project := filepath.Join(t.TempDir(), "내 100% #1")
	testkit.Check(testkit.Must(Open(t.Context(), filepath.Join(project, DefaultLocation))).Close())
	testkit.Must(os.Stat(filepath.Join(project, DefaultLocation)))
	testkit.Equal(t, ".gitignore", string(testkit.Must(os.ReadFile(filepath.Join(project, ".assay", ".gitignore")))), "*\n")

	testkit.Check(testkit.Must(Open(t.Context(), filepath.Join(project, "own.db"))).Close())
	testkit.Equal(t, "a .gitignore in the user's folder", testkit.Must(filepath.Glob(filepath.Join(project, ".git*"))), nil)
}

func TestBadLocations(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	notes := testkit.Write(t, dir, "notes.txt", strings.Repeat("not a database\n", 100))
	for location, want := range map[string]string{
		notes:                                       "notes.txt: cannot open the store",
		dir:                                         "cannot open the store",
		"mysql://me:hunter2@127.0.0.1/db":           "neither a file's path nor a PostgreSQL URL",
		"host=127.0.0.1 password=hunter2":           "neither a file's path nor a PostgreSQL URL",
		"postgres://me:hunter2@127.0.0.1:x/db":      "URL cannot be read",
		"postgres://me:1/hunter2@127.0.0.1/db":      "URL cannot be read",
		"postgres://me:hunter2@/db?host=" + dir:     "cannot reach the store",
		"postgres:///?password=hunter2&host=" + dir: "cannot reach the store",
	} {
		_, err := Open(t.Context(), location)
		if _, isProblem := problem.As(err); !isProblem || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q) = %v, want %q and no password", location, err, want)
		}
	}
	testkit.Equal(t, "files in the folder", testkit.Must(filepath.Glob(filepath.Join(dir, "*"))), []string{notes})
}
