package composite

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

// turnChecks builds the checks of a case's scripted turns. The error is a problem.List.
func (b *checkBuilder) turnChecks(c *eval.Case) (all []check, _ error) {
	var problems problem.List
	turns, _ := c.Turns() // The target refuses turns that cannot be read.
	for i, turn := range turns {
		built, err := b.buildChecks(turn.Checks, c)
		found, _ := problem.As(err)
		for _, p := range found {
			p.Cause = fmt.Sprintf(`entry %d of "turns": %s`, i+1, p.Cause)
			problems = append(problems, p)
		}
		for _, one := range built {
			if one.turn = i + 1; c.InputAsks() {
				one.turn++
			}
			all = append(all, one)
		}
	}
	return all, problems.Err()
}

// narrowToTurn makes a sample hold one turn of its conversation: what the user wrote as the input, and the answer to that as the output.
// It reports whether the conversation reached that turn.
func narrowToTurn(sample *eval.Sample, turn int) bool {
	first := slices.IndexFunc(sample.Trace, func(s eval.Step) bool { return s.Turn == turn && s.Role == "user" })
	if first < 0 {
		return false
	}
	var steps eval.Trace
	for _, step := range sample.Trace[first:] {
		if step.Turn == turn {
			step.Parent = max(0, step.Parent-first)
			steps = append(steps, step)
		}
	}
	output := eval.Output{ToolsOffered: sample.ToolsOffered, Ended: sample.Ended}
	if first+len(steps) < len(sample.Trace) || sample.Ended == eval.EndMaxTurns {
		output.Ended = eval.EndDone
	}
	if output.SetTrace(steps); output.Context == nil {
		output.Context = sample.Context
	}
	if last := steps[len(steps)-1]; last.Role == "assistant" {
		output.Text = last.Text // even if it is empty
	}
	asked := *sample.Case
	asked.Messages, asked.Fields = nil, map[string]any{}
	maps.Copy(asked.Fields, sample.Case.Fields)
	asked.Fields["input"] = steps[0].Text
	sample.Case, sample.Output = &asked, output
	return true
}

// unplayedTurn scores a check of a turn that the conversation did not reach.
func unplayedTurn(sample *eval.Sample) eval.Score {
	if len(sample.Trace) == 0 || sample.Trace[0].Turn == 0 {
		return eval.Score{Note: eval.Note{Status: eval.Errored, Reason: `no conversation was played; add "conversation: {}" to the suite`}}
	}
	return metric.Fail(fmt.Sprintf("the conversation ended (%s) before this turn", sample.Ended))
}
