package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/testkit"
)

func TestBadInputIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Write(t, ".", "cases.jsonl", `{"id": "a", "input": "q", "expected": "yes", "output": "yes"}`)
	testkit.Write(t, ".", "suite.yaml", "name: quiz\ndataset_path: cases.jsonl\nmetrics: [exact_match]\n")
	for _, test := range []struct {
		args []string
		want string
	}{
		{[]string{"dataset", "check", "", "--config", "suite.yaml"}, "path is empty"},
		{[]string{"dataset", "stats", "", "--config", "suite.yaml"}, "path is empty"},
		{[]string{"dataset", "diff", "cases.jsonl", "", "--config", "suite.yaml"}, "path is empty"},
		// A worker checks its store before it opens an address.
		{[]string{"worker", "--store", "assay.db", "--listen", "no port"}, "is SQLite"},
	} {
		var stderr strings.Builder
		c := &console{stdout: io.Discard, stderr: &stderr}
		c.app = &app.App{Events: c}
		if code := c.execute(t.Context(), test.args); code != int(exitBadInput) || !strings.Contains(stderr.String(), test.want) {
			t.Errorf("%q exits %d with %q, want 2 with %q", test.args, code, stderr.String(), test.want)
		}
	}
}
