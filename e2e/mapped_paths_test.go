//go:build unix

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

// newMappedProject has a gzipped table with its own column names, and a target that fails if it is shown a hidden field.
func newMappedProject(t *testing.T, env ...string) *project {
	testkit.Program(t, "python3")
	var table bytes.Buffer
	zipped := gzip.NewWriter(&table)
	fmt.Fprintln(zipped, "Text,Label,Gold Docs,Solution")
	for i := range 8 {
		fmt.Fprintf(zipped, "%d,%s,\"d%d, d9\",secret\n", i, []string{"even", "odd"}[i%2], i)
	}
	testkit.Check(zipped.Close())
	p := newProject(t, env...)
	p.write("cases.csv.gz", table.String())
	p.write("app.py", `def answer(case):
    assert "secret" not in str(case) and "d9" not in str(case), case
    n = int(case["Text"])
    return {"output": "unsure" if n == 7 else "even" if n < 5 else "odd", "documents": ["d0", "d1", "d9"]}

def style(output, case):
    return {"short": len(output) < 5, "solved": case["Solution"] == "secret"}
`)
	p.write("suite.yaml", `dataset_path: cases.csv.gz
fields: {input: Text, expected: Label, relevant: Gold Docs}
hidden: [solution]
target: {python: "app.py:answer"}
metrics:
  - {type: classify, labels: [even, odd]}
  - {type: retrieval, k: 2}
  - {type: python, function: "app.py:style", values: [short, solved]}
`)
	return p
}

func wantMappedScores(p *project, file string) {
	p.want(file, "metrics.[accuracy,precision_even,recall_odd,recall_at_2,short,solved]", "[0.5,0.6,0.25,0.125,0.875,1]")
}

func TestAMappedFileIsScoredAlikeLiveAndAgain(t *testing.T) {
	t.Parallel()
	p := newMappedProject(t)
	p.assay(0, "run", "-c", "suite.yaml", "-o", "live.json")
	p.assay(0, "run", "-c", "suite.yaml", "-o", "again.json", "--outputs", "live.json")
	wantMappedScores(p, "live.json")
	wantMappedScores(p, "again.json")
}

func TestAMappedFileIsScoredAlikeOnWorkers(t *testing.T) {
	t.Parallel()
	testkit.Env(t, "ASSAY_TEST_POSTGRES", "a superuser's postgres:// URL")
	store := "ASSAY_STORE=" + newDatabase(t)
	p := newMappedProject(t, store)
	newProject(t, store).startWorkers(1, "--allow-code")
	p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json", "--distribute", "--worker-wait", "3m")
	wantMappedScores(p, "run.json")
}
