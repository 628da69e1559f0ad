package e2e

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// newFixedAddressProject gives the model the same address in every test, since fingerprints
// cover it. The fake is the proxy for that address, so nothing leaves loopback.
func newFixedAddressProject(t *testing.T) (*project, *fakellm.Server) {
	fake := fakellm.New(t, approvingJudge(wrongBelow(0)))
	return newProject(t, append(fake.Env(), "ASSAY_STORE=assay.db", "HTTP_PROXY="+fake.URL, "NO_PROXY=", "no_proxy=",
		"OPENAI_BASE_URL=http://model.test/v1", "ANTHROPIC_BASE_URL=http://model.test")...), fake
}

// withFormat1 is a project that holds what the first release stored. Those files are never written again.
func withFormat1(t *testing.T) (*project, *fakellm.Server) {
	p, fake := newFixedAddressProject(t)
	if err := os.CopyFS(p.dir, os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}
	return p, fake
}

func TestFilesOfFormat1Open(t *testing.T) {
	t.Parallel()
	p, fake := withFormat1(t)
	p.assay(1, "check", "--baseline", "baseline.json", "--current", "run.json", "--output", "again.json")
	p.want("again.json", "regressions.0.metric", "exact_match", "regressions.0.baseline_value", "1", "regressions.0.current_value", "0.5")
	p.assay(0, "report", "run.json", "--report", "report.json", "--format", "markdown").says("FAIL", "c3")
	p.assay(0, "report", "baseline.json", "--format", "csv").says("환불", "9007199254740993")

	// The judge and its calibration still have the fingerprints that were stored.
	p.assay(0, "run", "--config", "suite.yaml", "--output", "new.json", "--outputs", "baseline.json").omits("stale")
	p.want("new.json", `definitions.#(name=="judge_score").trust`, "trusted")
	if fake.Count() != 0 {
		t.Errorf("%d stored verdicts were paid for again", fake.Count())
	}
	p.assay(0, "check", "--baseline", "baseline.json", "--current", "new.json").says("PASS")
}

func TestARunInAStoreOfFormat1Resumes(t *testing.T) {
	t.Parallel()
	p, fake := withFormat1(t)
	p.assay(0, "run", "--config", "suite.yaml", "--output", "new.json", "--resume").omits("the suite changed")
	p.want("new.json", "run_id", p.json("run.json").Get("run_id").String(), "metrics.exact_match", "0.5", "metrics.judge_score", "4")
	if fake.Count() != 0 {
		t.Errorf("%d calls were paid for again", fake.Count())
	}
}

func TestWhatANewerVersionStoredIsRefusedByName(t *testing.T) {
	t.Parallel()
	p, _ := withFormat1(t)
	for _, name := range []string{"run.json", "report.json"} {
		p.write("newer-"+name, strings.Replace(p.read(name), `"format": 1`, `"format": 3`, 1))
	}
	p.assay(2, "check", "--baseline", "baseline.json", "--current", "newer-run.json").says("newer-run.json", "format 3", "upgrade assay")
	p.assay(2, "report", "run.json", "--report", "newer-report.json").says("newer-report.json", "format 3", "upgrade assay")

	db, err := sql.Open("sqlite", p.path("assay.db"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := db.Exec(`INSERT INTO assay_migrations (version_id, is_applied) VALUES (999, 1)`); err != nil {
		t.Fatal(err)
	}
	db.Close()
	p.assay(2, "run", "--config", "suite.yaml").says("assay.db was written by a newer assay", "upgrade assay")
}

// A limit on the size of files makes a write fail part of the way, as a full disk does.
func TestAWriteThatFailsLeavesTheOldFileWhole(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no ulimit")
	}
	p, _ := newQuiz(t, 300, exactRule)
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	p.write("report.csv", "the old report")
	cmd := exec.Command(testkit.Program(t, "sh"), "-c", `trap "" XFSZ; ulimit -f 4; exec assay report run.json --output report.csv`)
	cmd.Dir, cmd.Env = p.dir, p.env
	p.finish(3, cmd).says("cannot write report.csv")
	if left, _ := filepath.Glob(p.path(".assay-*")); p.read("report.csv") != "the old report" || len(left) > 0 {
		t.Errorf("the file holds %q, with %v beside it", p.read("report.csv"), left)
	}
}

func TestLabelsOfFormat1AreKeptWithNoName(t *testing.T) {
	t.Parallel()
	p, _ := withFormat1(t)
	db := testkit.Must(sql.Open("sqlite", p.path("assay.db")))
	for i, label := range []string{"4", "4", "2"} {
		row := fmt.Sprintf(`{"id": "c%d", "input": "q%[1]d", "output": "answer %[1]d", "label": %q}`, i, label)
		testkit.Must(db.Exec(`INSERT INTO labels (suite, metric, key, created_at, body) VALUES (?, 'judge_score', ?, ?, ?)`,
			p.json("run.json").Get("suite").Str, i, i+1, []byte(row)))
	}
	db.Close()
	p.assay(1, "calibrate", "--config", "suite.yaml", "--metric", "judge_score", "--output", "calibration.json")
	p.want("calibration.json", "n", "3")
	p.wantNear("calibration.json", "agreement", 2.0/3, 1e-9)
}
