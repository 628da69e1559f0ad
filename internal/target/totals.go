package target

import (
	"cmp"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// totals adds up the answers that make one sample. A sum is known only if each of its parts is.
type totals struct {
	sum                                            eval.Output
	answers                                        int
	costUSD, latencyMS                             float64
	noCost, noLatency, noInputCount, noOutputCount bool
}

func (t *totals) add(o eval.Output) {
	s := &t.sum
	if t.answers++; t.answers == 1 {
		s.FirstTokenMS = o.FirstTokenMS
	}
	_, input, output := o.TokenCounts()
	s.InputTokens, t.noInputCount = s.InputTokens+o.InputTokens, t.noInputCount || input == nil
	s.OutputTokens, t.noOutputCount = s.OutputTokens+o.OutputTokens, t.noOutputCount || output == nil
	t.costUSD, t.noCost = t.costUSD+*cmp.Or(o.CostUSD, new(0.0)), t.noCost || o.CostUSD == nil
	t.latencyMS, t.noLatency = t.latencyMS+*cmp.Or(o.LatencyMS, new(0.0)), t.noLatency || o.LatencyMS == nil
	s.CutOff, s.Refused, s.Masked = s.CutOff || o.CutOff, s.Refused || o.Refused, s.Masked || o.Masked
	s.UnknownEnding = cmp.Or(s.UnknownEnding, o.UnknownEnding)
	if o.Context != nil && !o.ContextFromCase {
		isKnown := func(passage string) bool { return slices.Contains(s.Context, passage) }
		s.Context = append(append([]string{}, s.Context...), slices.DeleteFunc(slices.Clone(o.Context), isKnown)...)
	}
}

// addToolCall counts the time that a tool's function took. A mock takes none.
func (t *totals) addToolCall(result toolResult) {
	t.latencyMS += *cmp.Or(result.DurationMS, new(0.0))
	t.sum.Masked = t.sum.Masked || result.Masked
}

// elapsedMS returns the time that the answers have taken so far, or nil if one was not timed.
func (t *totals) elapsedMS() *float64 {
	if t.noLatency {
		return nil
	}
	return new(math.Round(t.latencyMS*1000) / 1000)
}

// output returns the sample: the text and the ending of its last answer, the sums, and what derives from the trace.
func (t *totals) output(last eval.Output, trace eval.Trace) eval.Output {
	o := t.sum
	if o.LatencyMS = t.elapsedMS(); !t.noCost {
		o.CostUSD = new(t.costUSD)
	}
	if t.noInputCount {
		o.InputTokens = 0
	}
	if t.noOutputCount {
		o.OutputTokens = 0
	}
	o.SetTokens(o.InputTokens, o.OutputTokens, !t.noInputCount && !t.noOutputCount)
	if o.SetTrace(trace); o.Context == nil {
		o.Context, o.ContextFromCase = last.Context, last.ContextFromCase
	}
	// An empty last answer stays empty, though SetTrace would take an earlier one.
	o.Text, o.Thoughts, o.ToolsOffered, o.Ended = last.Text, last.Thoughts, last.ToolsOffered, last.Ended
	return o
}
