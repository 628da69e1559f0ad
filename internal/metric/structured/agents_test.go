package structured_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/structured"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

var agentSuite = metrictest.Suite{Types: structured.Types()}

// agentSample makes a sample from a case's fields and steps such as "user: Hi", "gap: lost" and `refund {"id": 1} → ok`.
// The result "!" marks a call as failed.
func agentSample(t *testing.T, fields, steps string) *eval.Sample {
	t.Helper()
	var trace eval.Trace
	for step := range strings.SplitSeq(steps, " | ") {
		role, text, _ := strings.Cut(step, ": ")
		if call, result, isCall := strings.Cut(step, " → "); isCall {
			name, arguments, _ := strings.Cut(call, " ")
			trace = append(trace, eval.Step{
				Kind: eval.ToolCallStep, Name: name, Arguments: []byte(arguments), Result: &result, Failed: result == "!",
			})
		} else if role == "gap" {
			trace = append(trace, eval.Step{Kind: eval.GapStep, Text: text})
		} else {
			trace = append(trace, eval.Step{Kind: eval.MessageStep, Role: role, Text: text})
		}
	}
	sample := &eval.Sample{Case: metrictest.Case(t, fields)}
	sample.Output, _ = sample.Case.RecordedOutput()
	sample.SetTrace(trace)
	return sample
}

func TestAgentMetrics(t *testing.T) {
	const (
		errored, refused = metrictest.Errored, metrictest.Refused
		run              = `user: Hi | get_order {"id": 1} → paid | refund {"id": 1} → Error: late | ` +
			`refund {"id": 2} → ok | assistant: It is $1,200.`
		refund2 = "expected_calls: [{name: refund, arguments: {id: 2}}]"
		outcome = "{type: outcome, writes: [refund, cancel], failed: ^Error}"
	)
	calls := func(options string) string { return "{type: tool_calls, " + options + "}" }
	for _, row := range []metrictest.Row{
		{"only and failed", calls("only: refund, failed: ^Error"), refund2, run, 1, ""},
		{"a failed call counts by default", calls("ignore: 'get_*'"), refund2, run, 0, `step 3: unexpected call of refund with {"id":1}`},
		{"a regular expression", calls("ignore: '^get_', failed: late"), refund2 + ", expected: Paris", run, 1, ""},
		{"a pattern matches the whole name", calls("forbid: ['order', 'et_.*', 'fund*']"), "", run, 1, ""},
		{"a forbidden attempt", calls("forbid: [cancel, 'ref*'], failed: ^Error"), "", run, 0, "step 3: called refund, which is forbidden"},
		{"forbid beside an answer", calls("forbid: cancel"), "expected: Paris", run, 1, ""},
		{"forbid beside expected calls", calls("forbid: cancel"), "expected: [get_order]", run, 0, "unexpected call of refund"},
		{"forbid alone", calls("forbid: cancel, extra_calls: true, missing_calls: true"), "expected: [a]", run, 1, ""},
		{"no expected calls", "tool_calls", "", run, refused, "lacks expected"},
		{"missing calls", calls("missing_calls: true"), "expected: [c, b, a]", "a {} → 1 | c {} → 1", 1, ""},
		{"missing calls, in order", calls("missing_calls: true, ordered: true"), "expected: [c, b, a]", "a {} → 1 | c {} → 1", 0,
			"step 2: c was called out of order"},
		{"the closest call is blamed", calls("extra_calls: true"), "expected: [{name: a, arguments: {x: 1, y: 1}}]",
			`a {"x": 2, "y": 2} → 1 | a {"x": 1, "y": 3} → 1`, 0, "step 2: a.y is 3, expected 1"},
		{"long arguments", "tool_calls", "expected: []", `a {"flights": ["` + strings.Repeat("x", 200) + `"], "id": 7} → 1`, 0,
			`unexpected call of a with {"flights":"…","id":7}`},
		{"an agent's JSON answer is no call", "tool_calls", "expected: []", `assistant: {"name": "Mia"}`, 1, ""},

		{"partial: not called", calls("forbid: cancel"), "", "a {} → 1 | gap: 2 spans", errored, "partial"},
		{"partial: no other call", "tool_calls", "expected: [a]", "a {} → 1 | gap: 2 spans", errored, "2 spans"},
		{"partial: missing is no failure", calls("extra_calls: true"), "expected: [b]", "a {} → 1 | gap: x", errored, "partial"},
		{"partial: present", calls("extra_calls: true"), "expected: [a]", "a {} → 1 | gap: x", 1, ""},
		{"partial: forbidden", calls("forbid: a"), "", "a {} → 1 | gap: x", 0, "forbidden"},
		{"partial: negated", calls("extra_calls: true, not: true"), "expected: [b]", "a {} → 1 | gap: x", errored, "partial"},
		{"partial: outcome", outcome, "expected_calls: []", "gap: x", errored, "partial"},
		{"partial: counts", "trace_counts", "", "gap: x", errored, "partial"},

		{"outcome", outcome, refund2 + ", must_say: [1200, 'IT IS', '1,200']", run, 1, ""},
		{"a call marked as failed", "outcome", "expected_calls: [a]", "a {} → !", 0, "every call of a failed"},
		{"a wrong write", outcome, "expected: [{name: refund, arguments: {id: 3}}]", run, 0, "step 4: refund.id is 2, expected 3"},
		{"only the user said it", outcome, refund2 + ", must_say: Hi", run, 0, `no reply to the user says "Hi"`},
		{"only the thoughts said it", outcome, "expected: [], must_say: 5", "assistant: <think>5</think>No", 0, `says "5"`},
		{"cut off", outcome, refund2 + ", finished: false", run, 0, "cut off before it finished"},
		{"must_say in a cell", outcome, refund2 + `, must_say: '["1200", ""]'`, run, 1, ""},
		{"a map as must_say", outcome, refund2 + ", must_say: {a: 1}", run, refused, "not a list of texts"},
		{"over a limit", "{type: trace_counts, failed: ^Error, max_failed_calls: 0, max_steps: 5}", "", run, 0,
			"failed_calls is 1, and max_failed_calls is 0"},
		{"a loop", "{type: trace_counts, max_repeated_calls: 0}", "", `a {"x":1,"y":2} → 1 | a {"y":2,"x":1.0} → 1 | a {} → 1`, 0,
			"repeated_calls is 1,"},
	} {
		got, reason := agentSuite.Outcome(t, agentSuite.Build(t, row.Entry), agentSample(t, row.Fields, row.Output))
		if got != row.Want || !strings.Contains(reason, row.Reason) {
			t.Errorf("%s: got %v (%s), want %v (%s)", row.Name, got, reason, row.Want, row.Reason)
		}
	}
	agentSuite.Refuses(t, map[string]string{
		calls("forbid: 'a('"): "is not a pattern", calls("forbid: 'a, b'"): "not the name of a tool",
		calls("only: []"):    "no call would count",
		calls("failed: '('"): "failed: error parsing", calls("extra_calls: true, missing_calls: true"): "every run passes",
		calls("arguments: {a: {}}"): "sets nothing", calls("arguments: {'a[0]': {ignore: true}}"): "one entry of a list",
		"{type: outcome, arguments: {a: {pattern: '('}}}": "bad pattern",
	})
}

func TestArgumentMatchers(t *testing.T) {
	for _, row := range []struct{ matchers, want, got, reason string }{
		{"note: {ignore: true}", "{note: a}", `{"note": {"b": 1}}`, ""},
		{"note: {ignore: true}", "{note: a}", `{}`, ""},
		{"note: {ignore: true}", "{}", `{"note": 1, "footnote": 1}`, `f has the unexpected "footnote"`},
		{"g.note: {ignore: true}", "{note: a}", `{"note": "b"}`, `f.note is "b", expected "a"`},
		{"f: {ignore: true}", "{note: a}", `{"note": "b"}`, `f.note is "b", expected "a"`},
		{"f.items.id: {ignore_case: true}", "{items: [{id: Straße}]}", `{"items": [{"id": "STRASSE"}]}`, ""},
		{"ids: {any_order: true}", "{ids: [1, 1, 2]}", `{"ids": [2, 1, 1]}`, ""},
		{"ids: {any_order: true}", "{ids: [1, 1, 2]}", `{"ids": [2, 2, 1]}`, "f.ids lacks 1"},
		{"ids: {any_order: true, tolerance: 1}", "{ids: [2, 0]}", `{"ids": [1, 3]}`, ""},
		{"sum: {tolerance: 0.01}", "{sum: 1}", `{"sum": 1.01}`, ""},
		{"sum: {tolerance: 0.01}", "{sum: 1}", `{"sum": 1.02}`, "f.sum is 1.02, expected 1"},
		{"sum: {tolerance: 0.01}", "{sum: '1'}", `{"sum": 1}`, `f.sum is 1, expected "1"`},
		{"sum: {tolerance: 5}, f.sum: {tolerance: 0}", "{sum: 1}", `{"sum": 2}`, "f.sum is 2, expected 1"},
		{`id: {pattern: '^r\d+$', ignore_case: true}`, "{id: x}", `{"id": "R12"}`, ""},
		{`id: {pattern: '^r'}`, "{id: x}", `{}`, "f.id is missing"},
		{`id: {pattern: '^r'}`, "{}", `{"id": "r"}`, ""},
		{`id: {pattern: '^r'}`, "null", `{"a": {"id": ["r", "x"]}}`, `f.a.id[1] is "x", which does not match ^r`},
	} {
		sample := agentSample(t, "expected: [{name: f, arguments: "+row.want+"}]", "f "+row.got+" → ok")
		got, reason := agentSuite.Outcome(t, agentSuite.Build(t, "{type: tool_calls, arguments: {"+row.matchers+"}}"), sample)
		if reason = strings.TrimPrefix(reason, "step 1: "); reason != row.reason || (got == 1) != (row.reason == "") {
			t.Errorf("%+v: got %v (%s)", row, got, reason)
		}
	}
}

func TestPartialCreditKeepsTheFingerprint(t *testing.T) {
	built := agentSuite.Build(t, "{type: tool_calls, partial: true}")
	scores := agentSuite.Score(t, built, agentSample(t, "expected: [a, b]", "a {} → 1 | c {} → 1 | a {} → 1"))
	testkit.Equal(t, "f1", fmt.Sprintln(scores[1].Name, scores[1].Value), "tool_calls_f1 0.4\n")
	testkit.Equal(t, "note", fmt.Sprintln(scores[0].Step, scores[0].Category), "2 unexpected_call\n")
	testkit.Equal(t, "fingerprint", built.Definitions[0].Fingerprint, agentSuite.Build(t, "tool_calls").Definitions[0].Fingerprint)
}

func TestAnOutputWithNoTraceGivesNoCountThatNeedsOne(t *testing.T) {
	sample := &eval.Sample{Case: metrictest.Case(t, "expected: [a]"), Output: eval.Output{ToolCalls: []eval.ToolCall{{Name: "a"}}}}
	var statuses []eval.Status
	for _, score := range agentSuite.Score(t, agentSuite.Build(t, "{type: trace_counts, max_steps: 9}"), sample) {
		statuses = append(statuses, score.Status)
	}
	testkit.Equal(t, "statuses", fmt.Sprint(statuses), "[errored skipped skipped scored skipped scored]")
	sample.TraceDropped = true
	for entry, want := range map[string]float64{"tool_calls": 1, "outcome": metrictest.Errored, "trace_counts": metrictest.Errored} {
		got, _ := agentSuite.Outcome(t, agentSuite.Build(t, entry), sample)
		testkit.Equal(t, entry+" on a baseline's output", got, want)
	}
}

func TestOptionsThatNeverApplyAreNamed(t *testing.T) {
	traced := agentSample(t, "expected: [refund]", `get_order {} → ok | refund {"sum": 1} → ok`)
	flat := &eval.Sample{Case: traced.Case, Output: eval.Output{ToolCalls: traced.ToolCalls}}
	for _, row := range []struct {
		entry  string
		sample *eval.Sample
		want   string
	}{
		{"{type: outcome, writes: [refund, cancel], failed: x, arguments: {sum: {ignore: true}}}", traced, ""},
		{"{type: outcome, writes: [refnud]}", traced,
			`"refnud" in writes matches no tool that was called or expected; did you mean "refund"?`},
		{"{type: outcome, writes: [cancel]}", traced, "writes matches none of the tools that were called or expected (get_order, refund)"},
		{"{type: outcome, arguments: {total: {ignore: true}}}", traced, `no call has the argument "total"`},
		{"{type: outcome, failed: x}", flat, "failed was not used for 1 sample"},
		{"{type: tool_calls, forbid: a}", &eval.Sample{Case: traced.Case}, "forbid had nothing to check"},
		{"{type: tool_calls, forbid: a}", agentSample(t, "expected: refund", "b {} → 1"), "only forbid was checked for 1 sample"},
	} {
		built := agentSuite.Build(t, row.entry)
		agentSuite.Score(t, built, row.sample)
		got := strings.Join(built.Metric.(metric.Warner).Warnings(), "\n")
		if !strings.Contains(got, row.want) || (got == "") != (row.want == "") {
			t.Errorf("%s: warnings %q, want %q", row.entry, got, row.want)
		}
	}
}

// The reference values were computed by another program, from real runs of τ-bench.
func TestAgentMetricsEqualTheReference(t *testing.T) {
	type domain struct {
		ID         string
		WriteTools []string `json:"write_tools"`
	}
	compared := 0
	for _, d := range testkit.Rows[domain](t, "agents/domains.jsonl") {
		writes := eval.Text(d.WriteTools)
		metrics := map[string]*metric.Built{"outcome": agentSuite.Build(t, "{type: outcome, failed: ^Error, writes: "+writes+"}")}
		for set, filter := range map[string]string{
			"all": "", "writes": ", only: " + writes, "accepted_writes": ", failed: ^Error, only: " + writes,
		} {
			for mode, options := range map[string]string{
				"present": ", extra_calls: true", "in_order": ", extra_calls: true, ordered: true", "no_extra": ", missing_calls: true",
				"same": "", "same_order": ", ordered: true",
			} {
				metrics[set+"_"+mode] = agentSuite.Build(t, "{type: tool_calls"+filter+options+"}")
			}
		}
		anyWrites, counts := agentSuite.Build(t, "{type: outcome, writes: none}"),
			agentSuite.Build(t, "{type: trace_counts, failed: ^Error}")
		for _, sample := range recordedRuns(t, d.ID) {
			fields, got := sample.Case.Fields, map[string]float64{}
			for name, built := range metrics {
				got[name], _ = agentSuite.Outcome(t, built, sample)
			}
			scores := agentSuite.Score(t, counts, sample)
			got["user_turns"], got["calls"], got["call_errors"] = scores[2].Value, scores[3].Value, scores[4].Value
			sample.Ended = eval.EndDone
			got["said"], _ = agentSuite.Outcome(t, anyWrites, sample)
			for _, call := range fields["expected"].([]any) {
				delete(call.(map[string]any), "arguments")
			}
			got["names_present"], _ = agentSuite.Outcome(t, metrics["all_present"], sample)
			for name, want := range fields["metrics"].(map[string]any) {
				if value, has := got[name]; !has || fmt.Sprint(value) != eval.Text(want) {
					t.Errorf("%s: %s is %v, want %v", sample.Case.ID, name, value, want)
				}
				compared++
			}
		}
	}
	testkit.Equal(t, "values compared", compared, (120+61)*21)
}

func recordedRuns(t *testing.T, domain string) (samples []*eval.Sample) {
	file := testkit.Must(os.Open(testkit.Shared(t, "agents/"+domain+".jsonl.gz")))
	defer file.Close()
	decoder := json.NewDecoder(testkit.Must(gzip.NewReader(file)))
	for decoder.UseNumber(); decoder.More(); {
		var row map[string]any
		testkit.Check(decoder.Decode(&row))
		row["input"], row["transcript"], row["finished"] = row["instruction"], row["messages"], row["ended"] != "step_limit"
		c := testkit.Must(eval.NewCase(row, problem.Position{}))
		output, unread := c.RecordedOutput()
		testkit.Equal(t, c.ID+": unread fields", len(unread), 0)
		samples = append(samples, &eval.Sample{Case: c, Output: output})
	}
	return samples
}
