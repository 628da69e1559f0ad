package composite

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit/metrictest"
)

func TestATurnsChecksSeeOnlyThatTurn(t *testing.T) {
	say := func(turn int, role, text string) eval.Step {
		return eval.Step{Kind: eval.MessageStep, Turn: turn, Role: role, Text: text}
	}
	played := eval.Output{Ended: eval.EndMaxSteps}
	played.SetTrace(eval.Trace{
		say(1, "user", "Hi"), {Kind: eval.ToolCallStep, Turn: 1, Name: "find"}, say(1, "assistant", "a poor start"),
		say(2, "user", "B"), say(2, "assistant", "Sure?"),
		say(3, "user", "C"), {Kind: eval.ToolCallStep, Turn: 3, Name: "refund"}, say(3, "assistant", "Done."),
	})
	finished := played
	finished.Ended = eval.EndDone
	const sure, noRefund = "{type: contains, value: Sure}", "{type: tool_calls, forbid: [refund]}"
	for _, row := range []struct {
		fields string
		output eval.Output
		want   float64
		reason string
	}{
		{"turns: [{user: B, checks: [" + sure + ", " + noRefund + ", llm_judge]}, C]", played, 1, ""},
		{"turns: [B, {user: C, checks: " + sure + "}]", played, 0, "turn 3: contains"},
		{"turns: [B, {user: C, checks: " + noRefund + "}]", played, 0, "turn 3: tool_calls: step 7: called refund"},
		{"turns: [{user: B, checks: " + sure + "}], checks: " + sure, played, 0, "does not contain"},
		{"input: [{role: assistant, content: Hello}], turns: [Hi, {user: B, checks: " + sure + "}]", played, 1, ""},
		{"turns: [B, C, {user: D, checks: " + sure + "}]", played, 0, "turn 4: contains: the conversation ended (max_steps) before"},
		{"turns: [{user: B, checks: " + sure + "}]", eval.Output{Text: "Sure"}, errored, "no conversation was played"},
		{"turns: [{user: B, checks: " + noRefund + "}, C], expected_calls: [find, refund]", played, 1, ""},
		{"turns: [{user: B, checks: " + noRefund + "}, C], expected: [find, refund]", played, 1, ""},
		{"turns: [B, {user: C, checks: {type: outcome, expected: [refund]}}], must_say: [Sure]", finished, 1, ""},
		{"turns: [{user: B, checks: tool_calls}], expected_calls: [refund]", played, refused,
			"tool_calls has nothing to compare this turn with"},
		{"turns: [{user: B, checks: contains}], expected: Done", played, refused, `give the check its own "expected"`},
		{"checks: {type: tool_calls, only: [find], expected: []}, expected_calls: [find]", played, 0, "unexpected call of find"},
		{"turns: [{user: B, checks: nonsense}]", played, refused, `entry 1 of "turns": check 1`},
	} {
		s := suite()
		got, reason := s.Outcome(t, s.Build(t, "checks"), &eval.Sample{Case: metrictest.Case(t, row.fields), Output: row.output})
		if got != row.want || !strings.Contains(reason, row.reason) {
			t.Errorf("%s: got %v (%s), want %v (%s)", row.fields, got, reason, row.want, row.reason)
		}
	}
}
