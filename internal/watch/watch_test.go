package watch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

func TestOnlyTheUsersFilesCount(t *testing.T) {
	dir := resolve(t.TempDir())
	at := func(name string) string { return filepath.Join(dir, filepath.FromSlash(name)) }
	x := newIndex(Set{Inputs: []string{at("new/prompt.txt")}, Others: []string{at("out.log")}, Code: []string{dir}}, nil)
	for name, want := range map[string]fileKind{
		"new/prompt.txt": input, "new": input, "app.PY": source, "notes.md": text, "out.log": text,
		".#app.py": ignored, "app.py~": ignored, ".app.py.swp": ignored, "run.json": ignored, "elsewhere/app.py": ignored,
	} {
		testkit.Equal(t, name, x.kind(at(name)), want)
	}
	testkit.Equal(t, "under a half-typed set", newIndex(Set{Incomplete: true}, x).kind(at("app.py")), source)
	testkit.Equal(t, "under a new set", newIndex(Set{}, x).kind(at("app.py")), ignored)
}

func TestAJobThatWritesCodeDoesNotRunForEver(t *testing.T) {
	dir := t.TempDir()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	runs, warnings := 0, make(chan string, 1)
	loop := Loop{
		Jobs: []string{"agent"}, Superseded: errors.New("superseded"), Warn: func(text string) { warnings <- text },
		Files: func(string) Set { return Set{Code: []string{dir}} },
		Run: func(ctx context.Context, _ []string, _ string) {
			if runs++; len(warnings) > 0 {
				stop()
			}
			testkit.Check(os.WriteFile(filepath.Join(dir, "solution.py"), nil, 0o600))
			<-ctx.Done()
		},
	}
	if err := loop.Start(ctx); !errors.Is(err, context.Canceled) || !strings.Contains(<-warnings, "solution.py keeps changing") {
		t.Errorf("the loop ended with %v", err)
	}
	testkit.Equal(t, "runs", runs, 1+maxRestarts)
	testkit.Equal(t, "restarts are used up", loop.restarts >= maxRestarts, true)
}
