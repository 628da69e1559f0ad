package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

// score runs metrics over recorded outputs, and leaves run.json.
func (p *project) score(dataset, metrics string) output {
	p.t.Helper()
	p.write("suite.yaml", fmt.Sprintf("dataset_path: %q\nmetrics: %s\n", dataset, metrics))
	return p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
}

func TestByTypeOnEdgeCases(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.yaml", `
- {input: a, type: classify, expected: Refund, output: " refund\n"}
- {input: b, type: extract, expected: {total: 48500}, output: '{"total": 48500.0}'}
- {input: c, type: extract, expected: {total: 48500}, output: "\x60\x60\x60json\n{\"total\": 48500}\n\x60\x60\x60"}
- {input: d, type: extract, expected: {paid: 1}, output: '{"paid": true}'}
- {input: e, type: summary, must_include: [예산], output: "\u110b\u1168\u1109\u1161\u11ab"}
- {input: f, type: summary, must_include: [], max_lines: 1, output: brief}
- {input: g, type: summary, must_include: [], max_lines: 1, output: "too\nlong"}
`)
	p.score("cases.yaml", "[by_type]").says("unfence", "$.paid is true, expected 1", "max_lines is 1")
	p.want("run.json", "per_case_results.#.scores.score", "[1,1,0,0,1,1,0]")
}

func TestOverlapInEveryScript(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	var rows strings.Builder
	for i := range 20 {
		fmt.Fprintf(&rows, "%d,%[2]s,%[2]s\n", i, []string{"기차는 아침에 출발한다", "火车早上出发", "Поезд уходит утром"}[i%3])
	}
	p.write("cases.csv", "input,expected,output\n"+rows.String())
	p.score("cases.csv", "[rouge, f1, chrf, bleu, exact_match]").says("0.839 to 1.000")
	for _, value := range []string{"rouge_l", "rouge_1", "rouge_2", "rouge_lsum", "f1", "chrf", "bleu", "exact_match"} {
		p.wantNear("run.json", "metrics."+value, 1, 1e-9)
	}
	p.wantNear("run.json", "statistics.exact_match.low", 0.839, 5e-4)
}

func TestSQuADEqualsThePublishedScores(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.score(testkit.Shared(t, "qa/squad_logistic-regression.jsonl"), "[{type: exact_match, normalize: squad}, f1]")
	p.wantNear("run.json", "metrics.exact_match", 0.3983, 5e-5)
	p.wantNear("run.json", "metrics.f1", 0.5053, 5e-5)
}

func TestAScorerThatFailsIsCountedAndNeverZero(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	p := newProject(t)
	p.write("scorers.py", "def share(output, case):\n    return 1 / int(output)\n")
	p.write("cases.csv", "input,output\na,1\nb,2\nc,0\n")
	p.write("suite.yaml", "dataset_path: cases.csv\nmetrics: [{type: python, function: 'scorers.py:share'}]\n")
	p.assay(3, "run", "--config", "suite.yaml", "--output", "run.json").says("ZeroDivisionError")
	p.want("run.json", "metrics.share", "0.75", "statistics.share.errored", "1")
}
