package e2e

import (
	"os"
	"testing"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// withFormat2 is the project of withFormat1 after four more recordings and a change that broke c0 and c1.
// Its baseline says that c5 is flaky, and that losing c4 was accepted. These files are never written again.
func withFormat2(t *testing.T) (*project, *fakellm.Server) {
	p, fake := withFormat1(t)
	for _, name := range []string{"baseline.json", "run.json", "report.json"} {
		p.write(name, string(testkit.Must(os.ReadFile("testdata/format2/"+name))))
	}
	return p, fake
}

func TestABaselineOfFormat2Opens(t *testing.T) {
	t.Parallel()
	p, fake := withFormat2(t)
	p.assay(1, "check", "--baseline", "baseline.json", "--current", "run.json", "--output", "again.json")
	p.want("again.json", "baseline.recordings", "5", "regressions.0.cases.@ugly", `["c0","c1"]`, "flaky.0.case_id", "c5",
		"broken.0.history", "passed 15 of 15 before, failed 1 of 1 now", "broken.0.old_output", "yes")
	p.assay(0, "report", "run.json", "--report", "report.json", "--format", "markdown").says("FAIL", "c1")
	p.assay(0, "report", "baseline.json", "--format", "csv").says("환불", "9007199254740993")

	fake.Handle(approvingJudge(wrongByCall(func(question, calls int) bool { return question == 4 || question == 5 && calls%2 == 0 })))
	p.recordBaseline()
	p.want("baseline.json", "recordings.2.accepted", "c4 is worth losing",
		`per_case_results.#(case_id=="c4").history.exact_match.@ugly`, "[[1,1,1],[1,1,1],[0,0,0],[0,0,0]]")
}

func TestABaselineOfFormat1IsOneRecordingAndGrowsNoLarger(t *testing.T) {
	t.Parallel()
	p, _ := withFormat1(t)
	id, size := p.json("baseline.json").Get("run_id").String(), len(p.read("baseline.json"))
	p.recordBaseline()
	p.want("baseline.json", "format", "2", "recordings.#.run_id", `["`+id+`"]`, "per_case_results.0.history.exact_match.@ugly", "[[1,1,1]]")
	for range 3 {
		p.recordBaseline()
	}
	p.want("baseline.json", "recordings.#", "4")
	if now := len(p.read("baseline.json")); now > size {
		t.Errorf("with a full history, the baseline grew from %d bytes to %d", size, now)
	}
}
