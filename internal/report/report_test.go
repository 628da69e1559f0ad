package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// regressed is a run in which one case of three broke, with text as its new output, id and reason.
func regressed(id, text string) View {
	run := &eval.Run{
		Suite: "support", Model: "acme-2", Status: eval.Complete, Samples: 3, DurationSeconds: 8.14,
		Definitions: []eval.Definition{{Name: "score", Main: true, Max: 1}},
		Usage:       []eval.Usage{{Model: "acme-2", Calls: 9, InputTokens: 1200, OutputTokens: 34, CostUSD: new(0.12)}},
		Savings:     []eval.Saving{{By: eval.ByCache, Calls: 2, CostUSD: new(0.03)}, {By: eval.ByPrefilter, Calls: 1, CostUSD: new(0.01)}},
	}
	run.Summary = eval.Summary{
		Cases:   3,
		Metrics: map[string]float64{"score": 0.5, eval.P95Latency: 812.4},
		Statistics: map[string]eval.Statistic{"score": {Low: new(0.095), High: new(0.905), Scored: 2, Errored: 1},
			eval.P95Latency: {Low: new(400.0), Scored: 2}},
	}
	run.ByTag = map[string]eval.Summary{id: run.Summary}
	run.Results = []eval.Result{
		{CaseID: id, Input: "환불은 언제 되나요?", Expected: "refund", Output: eval.Output{Text: text}},
		{CaseID: "fine", Input: "Where is it?", Output: eval.Output{Text: "shipping"}, Scores: map[string]float64{"score": 1}},
		{CaseID: "down", Input: "Hello", Error: "timed out"},
	}
	run.Results[0].Set(eval.Score{Name: "score", Note: eval.Note{Status: eval.Scored, Reason: text}})
	outcome := gate.Outcome{
		Metric: "score", Rule: eval.Rule{MaxDrop: new(0.02)}, Verdict: gate.Fail, Reason: "It fell on " + id + ".", Cases: []string{id},
		BaselineValue: new(1.0), CurrentValue: new(0.5), Delta: new(-0.5), Low: new(-0.9), High: new(0.1), Detectable: new(0.4),
		BaselineInterval: &[2]float64{0.342, 1}, CurrentInterval: &[2]float64{0.095, 0.905},
	}
	return View{Run: run, Gate: &gate.Report{
		Verdict: gate.Fail, Suite: "support", Changes: []string{"system prompt"}, ExtraCalls: 6,
		Alarms:   []string{"a rule was loosened"},
		Baseline: &gate.RunInfo{AnswerCostUSD: new(0.03), P95LatencyMS: new(700.0), SystemPrompt: "Route it.\nUse one word."},
		Current:  gate.RunInfo{AnswerCostUSD: new(0.04), P95LatencyMS: new(812.4), SystemPrompt: "Route it.\nThink aloud."},
		Rules:    []gate.Outcome{outcome}, Regressions: []gate.Outcome{outcome}, Dataset: gate.Overlap{Shared: 3, Added: []string{id}},
		Broken: []gate.CaseChange{{
			CaseID: id, Metric: "score", Input: "환불은 언제 되나요?", Expected: "refund", OldOutput: "refund", NewOutput: text,
			OldScores: []float64{1, 1, 1}, NewScores: []float64{0, 0}, Reason: text,
		}},
		Flaky: []gate.CaseChange{{CaseID: "fine", Metric: "score", History: "passed 11 of 15 before, failed 1 of 2 now"}},
	}}
}

func render(t *testing.T, write func(io.Writer) error) string {
	var out bytes.Buffer
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestGoldenReports(t *testing.T) {
	gated := regressed("late-refund", "billing, I think\nor 배송")
	ungated := View{Run: gated.Run}
	for name, got := range map[string]string{
		"gate.txt": render(t, gated.Terminal().Print), "gate.md": gated.Markdown(), "gate.xml": render(t, gated.JUnit),
		"gate.csv": render(t, gated.CSV),
		"run.txt":  render(t, ungated.Terminal().Print), "run.md": ungated.Markdown(), "run.xml": render(t, ungated.JUnit),
	} {
		path := filepath.Join("testdata", name)
		if *update {
			testkit.Check(os.WriteFile(path, []byte(got), 0o644))
		}
		if want, _ := os.ReadFile(path); got != string(want) {
			t.Errorf("%s differs; got:\n%s", name, got)
		}
	}
}

const hostile = "=2+3 </td><b> ]]> \x1b[2J \u202e a|b `x` [l](http://x.example) @everyone <!channel> ##[error]\n::error::boom\n\n# big"

func TestAnOutputStaysText(t *testing.T) {
	gated := regressed("::error::"+hostile, hostile)
	for _, view := range []View{gated, {Run: gated.Run}} {
		terminal, markdown, junit := render(t, view.Terminal().Print), view.Markdown(), render(t, view.JUnit)
		for format, tc := range map[string]struct {
			text   string
			absent []string
		}{
			"terminal": {terminal, nil},
			"markdown": {markdown, []string{"</td><b>", "<!channel>", "@everyone", "a|b", "[l](", "\n# big", "`x`"}},
			"junit":    {junit, []string{"]]>", "</td>"}},
		} {
			for _, bad := range append(tc.absent, "\x1b", "\u202e", "##[") {
				if strings.Contains(tc.text, bad) {
					t.Errorf("%s has %q:\n%s", format, bad, tc.text)
				}
			}
			for line := range strings.Lines(tc.text) {
				if strings.HasPrefix(strings.TrimSpace(line), "::") {
					t.Errorf("%s has the CI command %q", format, line)
				}
			}
		}
		var parsed struct {
			Failures []string `xml:"testsuite>testcase>failure"`
		}
		if err := xml.Unmarshal([]byte(junit), &parsed); err != nil ||
			!strings.Contains(strings.Join(parsed.Failures, ""), "</td><b> ]]>") {
			t.Errorf("JUnit reads back as %q, %v", parsed.Failures, err)
		}
	}
}

func TestCSVOpensInExcelWithNoFormula(t *testing.T) {
	text, marked := strings.CutPrefix(render(t, regressed("a", hostile).CSV), "\ufeff")
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || !marked {
		t.Fatalf("byte-order mark: %v, error: %v", marked, err)
	}
	if output := records[1][6]; !strings.HasPrefix(output, "'=2+3 </td>") || strings.Contains(output, "\x1b") {
		t.Errorf("the output's cell is %q", output)
	}
	if score := records[3][11]; score != "" {
		t.Errorf("a failed sample's score is %q, want an empty cell", score)
	}
}

func TestMarkdownFitsACommentAndSaysWhatItLeftOut(t *testing.T) {
	view := regressed("a", strings.Repeat("&", 5000))
	for i := range 900 {
		broken := view.Gate.Broken[0]
		broken.CaseID, broken.Input, broken.Expected, broken.OldOutput = fmt.Sprint("case-", i), broken.NewOutput, broken.NewOutput,
			strings.Repeat("<", 5000)
		view.Gate.Broken = append(view.Gate.Broken, broken)
	}
	markdown := view.Markdown()
	if len(markdown) > maxMarkdownBytes || !strings.Contains(markdown, "left out") || !strings.Contains(markdown, "Broke: 901 cases") ||
		!strings.HasSuffix(markdown, " broke.**\n") {
		t.Errorf("%d bytes, ending in %q", len(markdown), markdown[len(markdown)-200:])
	}
}

func TestAFirstRunNamesItsFailedMustPassCases(t *testing.T) {
	run := regressed("late-refund", "billing").Run
	run.Results[0].MustPass = true
	decided := testkit.Must(gate.Decide(t.Context(), gate.Input{Current: run}))
	var saved, unmarked gate.Report
	file := string(testkit.Must(json.Marshal(decided)))
	testkit.Check(json.Unmarshal([]byte(file), &saved))
	testkit.Check(json.Unmarshal([]byte(strings.ReplaceAll(file, `"needs_baseline":true,`, "")), &unmarked))
	for _, verdict := range []*gate.Report{decided, &saved, &unmarked} {
		view := View{Run: run, Gate: verdict}
		_, lines := view.Brief()
		for _, text := range []string{strings.Join(lines, "\n"), view.Terminal().Text()} {
			// The other rules lack only a baseline, which the headline says already.
			if strings.Count(text, "1 must_pass case failed: late-refund") != 1 || strings.Count(text, "Not enforced:") != 1 {
				t.Errorf("want the failed case named once, and no other rule listed:\n%s", text)
			}
		}
	}
}

func TestARunWithOnlyTotalsShowsThem(t *testing.T) {
	run := &eval.Run{TotalTokens: 310, EstimatedCostUSD: new(2.5), DurationSeconds: 1}
	testkit.Equal(t, "the line", CostLine(run), "Cost $2.50: 310 tokens. Took 1.0 s.")
}

func TestAnUnknownCostIsNeverANumber(t *testing.T) {
	usage := []eval.Usage{{Model: "acme-2", Calls: 1, CostUSD: new(1.0)}, {Model: "acme-2-mini", Calls: 1}}
	testkit.Equal(t, "the bill", CostSummary(usage, nil),
		"Cost $1.00 plus an unknown amount (no price for acme-2-mini): 2 calls, tokens unknown.")
	testkit.Equal(t, "a tiny cost", USD(new(0.00002)), "<$0.0001")
}
