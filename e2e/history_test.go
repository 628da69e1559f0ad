package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func caseLines(baseline string) (lines []string) {
	for line := range strings.Lines(baseline) {
		if strings.Contains(line, `"case_id"`) {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestABaselineLearnsFromEachRecording(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 20, exactRule)
	flaky := func(question, calls int) bool { return question >= 16 && calls%2 == 0 }
	fake.Handle(wrongByCall(flaky))
	for range 5 {
		p.recordBaseline()
	}
	full := caseLines(p.read("baseline.json"))
	p.recordBaseline()
	p.want("baseline.json", "format", "2", "recordings.#", "4", "per_sample.latency_ms.#", "60",
		"per_case_results.0.history.exact_match.@ugly", "[[1,1,1],[1,1,1],[1,1,1],[1,1,1]]", "per_case_results.1.same_as", "0")
	for i, line := range caseLines(p.read("baseline.json"))[:16*3] {
		if line != full[i] {
			t.Errorf("a steady case's line changed from\n%sto\n%s", full[i], line)
		}
	}

	// With no retry, two failures of cases that have always passed are enough.
	fake.Handle(wrongByCall(func(question, calls int) bool { return question < 2 || flaky(question, calls+question) }))
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	p.assay(1, "check", "--baseline", "baseline.json", "--current", "run.json", "--output", "report.json").says("in 5 recordings")
	p.want("report.json", "regressions.0.cases.@ugly", `["c0","c1"]`, "broken.0.history", "passed 15 of 15 before, failed 1 of 1 now",
		"broken.0.old_output", "yes", "broken.0.new_output", "no", "flaky.#", "4", "baseline.recordings", "5")

	// An accepted change is not blamed on the next one, and an edited case starts afresh.
	p.write("cases.jsonl", strings.Replace(quizCases(20), `"q5"`, `"q5?"`, 1))
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json", "--accept", "worth it")
	p.want("baseline.json", `per_case_results.#(case_id=="c5").history`, "", `per_case_results.#(case_id=="c6").history.exact_match.#`, "4")
	p.assay(0, gatedRun...)
	p.want("report.json", "broken.#", "0")
}

func TestCachedAnswersAddNothingToTheHistory(t *testing.T) {
	t.Parallel()
	p, _ := newQuiz(t, 3, exactRule+"cache: all\n")
	p.recordBaseline()
	p.recordBaseline()
	p.want("baseline.json", "recordings", "", "per_case_results.0.history", "")
}

// notedCases are ten questions with a column that nothing reads. It differs by its note in the first six.
func notedCases(note string, withIDs bool) string {
	var rows strings.Builder
	for i := range 10 {
		id := map[bool]string{true: fmt.Sprintf(`"id": "c%d", `, i)}[withIDs]
		fmt.Fprintf(&rows, `{%s"input": "q%d", "expected": "yes", "other_answer": %q}`+"\n", id, i, map[bool]string{true: note}[i < 6])
	}
	return rows.String()
}

func TestAnEditToAFieldThatNothingReadsHidesNoRegression(t *testing.T) {
	t.Parallel()
	for _, withIDs := range []bool{true, false} {
		p, fake := newQuiz(t, 0, exactRule)
		p.write("cases.jsonl", notedCases("first", withIDs))
		p.recordBaseline()
		p.write("cases.jsonl", notedCases("second", withIDs))
		fake.Handle(wrongBelow(4))
		p.assay(1, gatedRun...)
		p.want("report.json", "dataset.shared", "10", "broken.#", "4", "broken.0.old_output", "yes")

		// A baseline from before assay hashed what is read cannot tell, and must not let the change pass either.
		p.write("baseline.json", strings.ReplaceAll(p.read("baseline.json"), `"hashes":{"read"`, `"hashes":{"unknown"`))
		p.assay(4, gatedRun...).says("left out 6 edited cases, whose mean went from 1 to 0.3333")
		p.assay(4, "baseline", "--config", "suite.yaml", "--output", "baseline.json").says("was not written")
	}
}
