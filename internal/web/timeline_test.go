package web

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testkit"
)

const agentSuite = "metrics: [tool_calls]\n"

// agentCase is a recorded run that makes the given calls, and is expected to find an order and refund it.
func agentCase(draw int, tools ...string) fields {
	transcript := []fields{{"role": "user", "content": "Refund <b>order</b> 7."}}
	for _, tool := range tools {
		call := fields{"id": "c", "type": "function", "function": fields{"name": tool, "arguments": `{"id":7}`}}
		transcript = append(transcript, fields{"role": "assistant", "tool_calls": []fields{call}},
			fields{"role": "tool", "tool_call_id": "c", "content": "<i>" + tool + "</i> worked"})
	}
	return fields{
		"id": "order", "draw": draw, "transcript": append(transcript, fields{"role": "assistant", "content": "Done."}),
		"expected_calls": []fields{{"name": "find", "arguments": fields{"id": 7}}, {"name": "refund", "arguments": fields{"id": 7}}},
	}
}

func caseURL(run *eval.Run, id string) pageURL { return runURL(run.ID).child("case").with("id", id) }

func (r response) lacks(phrases ...string) response {
	r.Helper()
	for _, phrase := range phrases {
		if strings.Contains(r.text(), phrase) {
			r.Errorf("the page has %q: %s", phrase, r.text())
		}
	}
	return r
}

// markedSteps checks the ids of the steps that are marked in a tone.
func (r response) markedSteps(tone string, ids ...string) response {
	r.Helper()
	if got := r.findAll(`<li id="([^"]*)" class="[^"]*marked ` + tone); !slices.Equal(got, ids) {
		r.Errorf("the steps marked %s are %q, want %q", tone, got, ids)
	}
	return r
}

func TestEachRepeatHasItsTimeline(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	run := f.scoreRun(agentSuite, agentCase(0, "find", "refund"), agentCase(1, "find", "cancel"))
	f.get(caseURL(run, "order")).markedSteps(toneUnsure, "now2-step-3").contains(
		"Trace 4 steps 2 tool calls finished 1 user Refund <b>order</b> 7.",
		`2 tool call find arguments {"id":7} result <i>find</i> worked 3 tool call refund`,
		"3 tool call cancel", "4 assistant Done.", "Go to step 3")
}

func TestABrokenCaseMarksWhereItLeavesThePassingRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	old, run := f.scoreRun(agentSuite, agentCase(0, "find", "refund")), f.scoreRun(agentSuite, agentCase(0, "find", "cancel"))
	report := f.saveGateReport(old, run)
	const where = `step 3 is tool call: cancel({"id":7}), where the passing run has tool call: refund({"id":7})`
	links := f.get(runURL(run.ID)).contains(where).findAll(`class="jump" href="([^"]*)"`)
	testkit.Equal(t, "the card's link", links, []string{caseURL(run, "order").with("show", stateBroken).String() + "#divergence"})
	one := f.get(links[0]).contains(where).markedSteps(toneBad, "now1-step-3").markedSteps(toneGood, "before1-step-3")
	testkit.Equal(t, "the anchors", len(one.findAll(`id="(divergence)"`)), 1)
	f.get(diffURL(old.ID, run.ID).child("case").with("id", "order")).
		markedSteps(toneBad, "now1-step-3").markedSteps(toneGood, "before1-step-3")

	var fromFile gate.Report
	testkit.Check(json.Unmarshal(testkit.Must(json.MarshalIndent(report, "", "  ")), &fromFile))
	_, cases := f.htmlFile(run, nil, &fromFile)
	cases["order"].markedSteps(toneBad, "now1-step-3").contains("The passing run", `refund arguments {"id":7}`).lacks(`"id": 7`)

	// The worst sample may be a retry, which the run does not have.
	retry := f.scoreRun(agentSuite, agentCase(0, "delete"))
	report.Broken[0].New = &retry.Results[0].Output
	retried := f.scoreRun(agentSuite, agentCase(0, "find", "cancel"))
	f.saveDocument(gate.DocumentKind, retried.ID, report)
	f.get(caseURL(retried, "order")).contains("One of the gate's retries", "2 tool call delete").markedSteps(toneBad, "now2-step-2")
}

func timelineText(output eval.Output, o timelineOptions) string {
	markup := testkit.Must(renderTemplate("timeline", newTimeline(&output, o)))
	return strings.Join(strings.Fields(markupPattern.ReplaceAllString(string(markup), " ")), " ")
}

func TestATimelineShowsTurnsChecksFailuresGapsAndTimes(t *testing.T) {
	t.Parallel()
	output := eval.Output{Ended: eval.EndMaxTurns, Trace: eval.Trace{
		{Kind: eval.MessageStep, Role: "user", Text: "Hi", Turn: 1},
		{Kind: eval.ToolCallStep, Name: "find", Failed: true, Result: new("timeout"), Turn: 1, StartMS: new(0.0), DurationMS: new(1500.0)},
		{Kind: eval.MessageStep, Role: "user", Text: "Well?", Turn: 2},
		{Kind: eval.GapStep, Text: "a span was lost", Turn: 2},
		{Kind: eval.RetrievalStep, Text: "orders", Documents: []eval.Document{{ID: "d1", Text: "Policy"}}, Turn: 2},
	}}
	checks := []eval.TurnCheck{
		{Turn: 3, Name: "regex", Status: eval.Scored, Reason: "it ended"}, {Turn: 1, Name: "contains", Status: eval.Scored, Passed: true},
	}
	testkit.Equal(t, "the timeline", timelineText(output, timelineOptions{checks: checks, relevant: []string{"d1", "d2"}}),
		"Trace 5 steps 2 turns 1 tool call 1 failure partial stopped at max_turns "+
			"Turn 1 1 user Hi 2 tool call find failed error timeout 1.5 s "+
			"passed Turn 1, check contains Turn 2 3 user Well? 4 gap Steps are missing here: a span was lost "+
			"5 retrieval orders 1 d1 relevant Policy failed Turn 3, check regex : it ended")
}

func TestTheLargestTraceFitsAPageThatSaysWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	var output eval.Output
	for i := range eval.MaxTraceSteps {
		output.Trace = append(output.Trace, eval.Step{Kind: eval.ToolCallStep, Name: fmt.Sprint("tool", i+1), Result: new("ok")})
	}
	output.Trace[0].Result, output.Trace[6999].Failed = new(strings.Repeat("é", 4_000_000)), true
	text := timelineText(output, timelineOptions{marks: map[int][]stepMark{5000: {{Label: "Here."}}}})
	for _, want := range []string{
		"10,000 steps", "1 tool call tool1 ", "tool5000 result ok Here.", "tool7000 failed", "tool10000",
		"Steps 5,004 to 6,999 are left out", "3,700,000 more characters left out",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the timeline lacks %q", want)
		}
	}
	testkit.Equal(t, "steps shown", strings.Count(text, "tool call tool"), maxSteps)
}

func TestAProductionSampleShowsItsTrace(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	testkit.Check(f.Store.SaveMonitor(f.Context(), store.Monitor{Suite: "qa"}, nil))
	body := `{"request_id": "r", "input": "Where?", "output": "Here.",
		"trace": [{"kind": "tool_call", "name": "find", "result": "Oslo", "start_ms": 0, "duration_ms": 12}]}`
	testkit.Check(f.Store.AddEvents(f.Context(), []store.Event{{Suite: "qa", RequestID: "r", Time: time.Now(), Body: []byte(body)}}, nil))
	f.get("/production/sample?suite=qa&id=r").contains("1 tool call find result Oslo 12 ms 2 assistant Here.")
}

func TestALabellerSeesTheTraceAndNoFinding(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.labeller = "kim"
	run := f.scoreRun(agentSuite, agentCase(0, "find", "cancel"))
	f.get(runURL(run.ID).child("label")).contains("result <i>cancel</i> worked").lacks("expected refund").markedSteps(toneUnsure)
	f.get(caseURL(run, "order")).contains("expected refund")
}

func TestEachTurnsChecksComeFromTheMetric(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	says := func(text string) []fields { return []fields{{"type": "contains", "value": text}} }
	run := f.scoreRun("target: {command: [echo, Which order?]}\nconversation: {}\nmetrics: [checks]\n", fields{
		"id": "c", "turns": []fields{{"user": "Refund it.", "checks": says("Which")}, {"user": "Order 7.", "checks": says("Shall I")}},
	})
	f.get(caseURL(run, "c")).contains("passed Turn 1, check contains Turn 2 3 user Order 7.",
		`failed Turn 2, check contains : does not contain "Shall I"`)
}
