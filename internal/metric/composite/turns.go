package composite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

// wholeSampleFields say how a whole conversation should go, so the checks of one turn do not get them.
var wholeSampleFields = []string{"expected", "expected_calls", "must_say"}

// turnChecks builds the checks of a case's scripted turns. The error is a problem.List.
func (b *checkBuilder) turnChecks(c *eval.Case) (all []check, _ error) {
	var problems problem.List
	turns, _ := c.Turns() // The target refuses turns that cannot be read.
	for i, turn := range turns {
		if len(turn.Checks) == 0 {
			continue
		}
		built, err := b.buildChecks(turn.Checks, withoutFields(c, wholeSampleFields...))
		found, _ := problem.As(err)
		for _, one := range built {
			if one.turn = i + 1; c.InputAsks() {
				one.turn++
			}
			if one.lacksExpected() {
				found = append(found, problem.At(c.Position, one.Name()+" has nothing to compare this turn with",
					`give the check its own "expected"; the case's describes the whole conversation`))
				continue
			}
			all = append(all, one)
		}
		for _, p := range found {
			p.Cause = fmt.Sprintf(`entry %d of "turns": %s`, i+1, p.Cause)
			problems = append(problems, p)
		}
	}
	return all, problems.Err()
}

// lacksExpected reports whether a turn's check needs one of the wholeSampleFields and has none of its own.
func (c check) lacksExpected() bool {
	return slices.ContainsFunc(c.needs.Fields, func(field string) bool {
		return slices.Contains(wholeSampleFields, field) && !c.testCase.Has(field)
	})
}

// turnStart returns the index of the user's message that opens a turn, or -1.
func turnStart(trace eval.Trace, turn int) int {
	return slices.IndexFunc(trace, func(s eval.Step) bool { return s.Turn == turn && s.Role == "user" })
}

// withTraceStep numbers the step that a turn's check names as the whole trace does, which is how reports show it.
func (c check) withTraceStep(score eval.Score, trace eval.Trace) eval.Score {
	if c.turn == 0 || score.Step == 0 {
		return score
	}
	inTurn := fmt.Sprintf("step %d:", score.Step)
	score.Step += turnStart(trace, c.turn)
	score.Reason = strings.Replace(score.Reason, inTurn, fmt.Sprintf("step %d:", score.Step), 1)
	return score
}

// narrowToTurn makes a sample hold one turn of its conversation: what the user wrote as the input, and the answer to that as the output.
// It reports whether the conversation reached that turn.
func narrowToTurn(sample *eval.Sample, turn int) bool {
	first := turnStart(sample.Trace, turn)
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
	asked := withoutFields(sample.Case)
	asked.Messages, asked.Fields["input"] = nil, steps[0].Text
	sample.Case, sample.Output = asked, output
	return true
}

// unplayedTurn scores a check of a turn that the conversation did not reach.
func unplayedTurn(sample *eval.Sample) eval.Score {
	if len(sample.Trace) == 0 || sample.Trace[0].Turn == 0 {
		return eval.Score{Note: eval.Note{Status: eval.Errored, Reason: `no conversation was played; add "conversation: {}" to the suite`}}
	}
	return metric.Fail(fmt.Sprintf("the conversation ended (%s) before this turn", sample.Ended))
}
