package eval

import "testing"

func TestAConversationDivergesFromItsBaselineAtTheCall(t *testing.T) {
	const both = 3
	// play returns a conversation of two turns, with a refund in the given one, or in both.
	play := func(refundIn int) *Output {
		var trace Trace
		for i, answer := range []string{"Sure?", "Done."} {
			turn := i + 1
			trace = append(trace, Step{Kind: MessageStep, Turn: turn, Role: "user", Text: "Refund it."})
			if turn == refundIn || refundIn == both {
				trace = append(trace, Step{Kind: ToolCallStep, Turn: turn, Name: "refund"})
			}
			trace = append(trace, Step{Kind: MessageStep, Turn: turn, Role: "assistant", Text: answer})
		}
		var output Output
		output.SetTrace(trace)
		return &output
	}
	for _, row := range []struct {
		broken, passing int
		want            string
	}{
		{1, 2, "step 2 is tool call: refund({}), where the passing run has that call in turn 2, not in turn 1"},
		{both, 2, "step 2 is tool call: refund({}), where the passing run has that call in turn 2, not in turn 1"},
		{both, 1, "step 5 is tool call: refund({}), where the passing run has no more tool calls"},
		{2, 1, "step 4 is tool call: refund({}), where the passing run has that call in turn 1, not in turn 2"},
		{1, 0, "step 2 is tool call: refund({}), where the passing run has no more tool calls"},
		{2, 2, ""},
	} {
		stored := play(row.passing).ForBaseline()
		stored = stored.ForBaseline() // as a report keeps it
		if d, differ := FirstDivergence(play(row.broken), &stored); differ != (row.want != "") || differ && d.String() != row.want {
			t.Errorf("a refund in turn %d, against one in turn %d: got %q, want %q", row.broken, row.passing, d, row.want)
		}
	}
}
