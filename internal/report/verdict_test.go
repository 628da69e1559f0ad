package report

import (
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/testkit"
)

// recorded is a run whose outputs were recorded, so that the gate needs no retry. It names the cases a, b, c and so on.
func recorded(definitions []eval.Definition, results ...eval.Result) *eval.Run {
	run := &eval.Run{Suite: "qa", Model: "m", Status: eval.Complete, Samples: len(results), Definitions: definitions, Results: results}
	run.Cases, run.Setup.Kind = len(results), eval.RecordedTarget
	for i := range results {
		results[i].CaseID, results[i].Input = string(rune('a'+i)), "question"
	}
	return run
}

var oneScore = []eval.Definition{{Name: "score", Type: "contains", Main: true, Max: 1}}

func scoring(scores ...float64) *eval.Run {
	results := make([]eval.Result, len(scores))
	for i, score := range scores {
		results[i] = eval.Result{Output: eval.Output{Text: fmt.Sprint("answer ", score)}, Scores: map[string]float64{"score": score}}
	}
	return recorded(oneScore, results...)
}

func decide(t *testing.T, baseline, current *eval.Run, rules ...eval.Rule) View {
	input := gate.Input{Baseline: baseline, Current: current, Gate: eval.Gate{Rules: rules}}
	return View{Run: current, Gate: testkit.Must(gate.Decide(t.Context(), input))}
}

// everyFormatSays looks for each phrase in the terminal, the comment, JUnit and the chat message.
func everyFormatSays(t *testing.T, v View, phrases ...string) {
	t.Helper()
	_, brief := v.Brief()
	for format, text := range map[string]string{
		"terminal": v.Terminal().Text(), "comment": v.Markdown(), "JUnit": render(t, v.JUnit), "chat": strings.Join(brief, "\n"),
	} {
		text = strings.Join(strings.Fields(html.UnescapeString(text)), " ")
		for _, phrase := range phrases {
			if !strings.Contains(text, phrase) {
				t.Errorf("the %s lacks %q:\n%s", format, phrase, text)
			}
		}
	}
}

func TestAFailureEndsWithItsVerdictAndTheNextCommand(t *testing.T) {
	v := decide(t, scoring(1, 1, 1, 1), scoring(1, 1, 1, 0))
	v.Next = []NextStep{{"To accept the change", "assay baseline --accept REASON"}}
	const verdict = "FAIL: qa regressed on score: it fell from 1.000 to 0.750, and 1 of 4 cases broke."
	text := v.Terminal().Text()
	if !strings.HasSuffix(text, verdict+"\nTo accept the change: assay baseline --accept REASON\n") || strings.Count(text, "\n") > 22 {
		t.Errorf("want at most 22 lines that end with the verdict:\n%s", text)
	}
	if text := v.Markdown(); !strings.HasSuffix(text, verdict+"**\n\nTo accept the change:\n\n```sh\nassay baseline "+
		"--accept REASON\n```\n") {
		t.Errorf("the comment does not end with the verdict:\n%s", text)
	}
	everyFormatSays(t, v, "d · score passed 1 of 1 before, failed 1 of 1 now", "The interval includes zero because")
}

func TestAFailedMinimumNamesItsCasesAndIsNoRegression(t *testing.T) {
	for _, baseline := range []*eval.Run{nil, scoring(1, 0, 0, 1)} {
		v := decide(t, baseline, scoring(1, 0, 0, 1), eval.Rule{Metric: "score", Min: new(0.9)})
		_, sentence := v.Sentence()
		testkit.Equal(t, "the verdict", sentence,
			"FAIL: qa is out of bounds on score: it is 0.500, below the minimum of 0.9, and 2 of 4 cases fell short.")
		everyFormatSays(t, v, "Out of bounds: b, c.")
		testkit.Equal(t, "JUnit's failures: the rule and its cases", v.junitSuite().Failures, 3)
	}
}

func TestAPassSaysNothingOfDropsAndCountsItsCasesOnce(t *testing.T) {
	baseline, current := scoring(1, 1, 1), scoring(1, 1, 1, 1)
	baseline.Setup.Kind, current.Setup.Kind = eval.AppTarget, eval.AppTarget
	v := decide(t, baseline, current)
	for _, text := range []string{v.Terminal().Text(), v.Markdown()} {
		if strings.Contains(text, "any drop") || strings.Contains(text, "failed required") || strings.Count(text, "Compared on") != 1 {
			t.Error(text)
		}
	}
}

func TestARegressionSaysWhichHalfFailedAndWhichDocumentsMoved(t *testing.T) {
	definitions := []eval.Definition{oneScore[0], {Name: "recall_at_1", Type: "retrieval", Main: true, Max: 1, TopK: 1}}
	answer := func(score float64, document string) eval.Result {
		return eval.Result{
			Output: eval.Output{Text: fmt.Sprint(score), Documents: []eval.Document{{ID: document}}},
			Scores: map[string]float64{"score": score, "recall_at_1": map[string]float64{"right": 1}[document]},
		}
	}
	v := decide(t, recorded(definitions, answer(1, "right"), answer(1, "right"), answer(1, "wrong")),
		recorded(definitions, answer(0, "wrong"), answer(0, "right"), answer(0, "wrong")))
	everyFormatSays(t, v, "Retrieval is to blame for 1 case, and the answer for 2.",
		"retrieval: recall_at_1 fell from 1 to 0", `left the top 1: "right" (was 1); entered: "wrong" (now 1)`,
		"the answer: every relevant document is in the top 1", "the answer: recall_at_1 was 0 and is 0, so retrieval got no worse")
}

func TestABrokenAgentShowsTheStepWhereItLeavesThePassingRun(t *testing.T) {
	baseline, current := scoring(1), scoring(0)
	baseline.Results[0].ToolCalls = []eval.ToolCall{{Name: "get_order"}, {Name: "ask"}}
	current.Results[0].ToolCalls = []eval.ToolCall{{Name: "get_order"}, {Name: "refund"}}
	everyFormatSays(t, decide(t, baseline, current), "step 2 is tool call: refund({}), where the passing run has tool call: ask({})")
}

func TestAPromptsDiffShowsWhatChanged(t *testing.T) {
	long := strings.Repeat("word ", 60)
	for name, tc := range map[string]struct{ before, after, want string }{
		"one line of many": {"1\n2\n3\n4\n5\n", "1\n2\nx\n4\n5", "  2\n- 3\n+ x\n  4"},
		"a new prompt":     {"", "Be brief.", "+ Be brief."},
		"only spacing":     {"a b", "a  b", `- "a b\n"` + "\n" + `+ "a  b\n"`},
		"a long line":      {long + "yes", long + "no", "- …" + long[:30] + "yes\n+ …" + long[:30] + "no"},
	} {
		testkit.Equal(t, name, strings.Join(diffLines(tc.before, tc.after), "\n"), tc.want)
	}
	rewrite := clipDiff(diffLines(strings.Repeat("old\n", 50), strings.Repeat("new\n", 50)), displayLimits{diffLines: 2, textLength: 9})
	testkit.Equal(t, "a rewrite", rewrite, []string{"- old", "+ new", "  … and 98 more changed lines"})
}

func TestAPromptAndACommandStayText(t *testing.T) {
	baseline, current := scoring(1), scoring(0)
	current.Setup.Prompt = "```\n" + hostile
	v := decide(t, baseline, current)
	v.Next = []NextStep{{"To see it", "assay run --case '\n```\n\x1b[2J'"}}
	comment := v.Markdown()
	if strings.Count(comment, "\n````") != 4 || strings.Contains(comment, "\n```\n") {
		t.Errorf("want two fences that their text cannot close:\n%s", comment)
	}
	for _, text := range []string{comment, render(t, v.Terminal().Print)} {
		if !strings.Contains(text, "+ # big") || strings.ContainsAny(text, "\x1b\u202e") || strings.Contains(text, "##[") {
			t.Error(text)
		}
	}
}

func TestACascadeThatCostsMoreIsNoSaving(t *testing.T) {
	got := CostSummary([]eval.Usage{{Calls: 1, CostUSD: new(1.0)}}, []eval.Saving{{By: eval.ByCascade, Calls: 2, CostUSD: new(-0.25)}})
	testkit.Equal(t, "the bill", got,
		"Cost $1.00: 1 call, tokens unknown. The cascade cost about $0.2500 more than it saved (2 calls spared).")
}

func TestAnInconclusiveVerdictWithNoDropClaimsNone(t *testing.T) {
	v := decide(t, scoring(1, 1), scoring(1, 1))
	o := v.Gate.Rules[0]
	o.Verdict = gate.Inconclusive
	v.Gate.Verdict, v.Gate.Regressions = gate.Inconclusive, []gate.Outcome{o}
	_, sentence := v.Sentence()
	testkit.Equal(t, "the verdict", sentence, "INCONCLUSIVE: qa may have regressed on score.")
}

func TestADropWithNoKnownChangeIsExplained(t *testing.T) {
	report := decide(t, scoring(1), scoring(0)).Gate
	report.Changes = nil
	testkit.Equal(t, "a model", SinceBaseline(report),
		[]string{"Nothing that assay can see changed since the baseline, so any drop is chance or drift."})
	report.Application, report.ChangedFiles = true, &gate.ChangedFiles{Commit: "0123456789"}
	testkit.Equal(t, "an application", SinceBaseline(report), []string{
		"assay cannot see inside your application, so any drop may come from a change to it.",
		"No file in this repository differs from the baseline's commit, 0123456.",
	})
}

func TestAPassBeyondItsLimitSaysWhyAndBlamesNoUnluckyCase(t *testing.T) {
	const reason = "Fell by 0.05, beyond the limit of 0.02, but that could be chance."
	v := decide(t, scoring(1, 1), scoring(1, 1), eval.Rule{Metric: "score", MaxDrop: new(0.02)})
	v.Gate.Rules[0].Delta, v.Gate.Rules[0].Reason = new(-0.05), reason
	v.Gate.Broken = []gate.CaseChange{{CaseID: "a", Metric: "score"}}
	if text := v.Terminal().Text(); !strings.Contains(text, reason) || !strings.Contains(text, "May have broken: 1 case") {
		t.Error(text)
	}
	v.Gate.Warnings, v.Gate.Broken[0].Confirmed = []string{"score: " + reason}, true
	if text := v.Terminal().Text(); strings.Count(text, reason) != 1 || !strings.Contains(text, "Broke: 1 case") {
		t.Error(text)
	}
}
