package e2e

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

func exampleGuides(t *testing.T) map[string]string {
	return projectFiles(t, "examples/rag/README.md", "examples/agent/README.md")
}

// TestExamples follows each example's README as scriptOf describes, in a repository with the project's .gitignore.
// Afterwards git must see no change.
func TestExamples(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	testkit.Program(t, "git")
	const script = `examples
cd %s
rm results .assay
exec git init --quiet $WORK
exec git add --all $WORK/examples
%s
exec git diff --exit-code
exec git ls-files --others --exclude-standard $WORK/examples
! stdout .
-- .gitignore --
%s`
	dir, ignored := t.TempDir(), projectFiles(t, ".gitignore")[".gitignore"]
	for name, page := range exampleGuides(t) {
		folder := path.Dir(name)
		commands, files, _ := strings.Cut(scriptOf(page), "-- .blocks/")
		if files != "" {
			t.Fatalf("%s shows a file to save, which would change the example", name)
		}
		testkit.Write(t, dir, path.Base(folder)+".txtar", fmt.Sprintf(script, folder, commands, ignored))
	}
	runScripts(t, dir)
}
