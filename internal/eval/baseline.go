package eval

import (
	"iter"
	"slices"
	"time"
)

// BaselineFormat is the version of the baselines that this build writes, and the newest that it reads.
const BaselineFormat = 2

// History holds a case's scores in the recordings before a baseline's own: for each value, a list of scores for each
// recording, the oldest first. The last list belongs to the last of Run.Recordings. A newer case has fewer lists.
type History map[string][][]float64

// Recording describes an earlier run of assay baseline, whose scores a baseline keeps as its history.
type Recording struct {
	RunID     string    `json:"run_id"`
	StartedAt time.Time `json:"started_at"`
	// Accepted is the reason given to --accept.
	Accepted string `json:"accepted,omitempty"`
	// Times holds the percentiles of its times, by name.
	Times map[string]float64 `json:"times,omitempty"`
}

// ResultStream reads a run's results in order, afresh on each call. If wanted is not nil, it yields only the cases
// that wanted accepts. The caller may keep a result, but must not change it.
type ResultStream func(wanted func(caseID string) bool) iter.Seq2[*Result, error]

// ForBaseline returns the output as a baseline keeps it: its answer, its calls with their turns, and the ids of its documents.
// It has no thoughts and no trace, and of its tokens only the total.
// Call ids and retrieval scores go too, since they vary from run to run.
func (o *Output) ForBaseline() Output {
	lean := *o
	lean.Thoughts, lean.Trace, lean.TraceDropped = "", nil, o.TraceDropped || o.Trace != nil
	if total, _, _ := o.TokenCounts(); total != nil && !o.ZeroTokens {
		lean.InputTokens, lean.OutputTokens = 0, 0
	}
	lean.ToolCalls, lean.Documents = slices.Clone(o.ToolCalls), slices.Clone(o.Documents)
	for i := range lean.ToolCalls {
		lean.ToolCalls[i].ID = ""
	}
	if calls := o.Trace.actions(false); len(calls) == len(lean.ToolCalls) {
		for i, call := range calls {
			lean.ToolCalls[i].Turn = o.Trace[call.index].Turn
		}
	}
	for i, d := range lean.Documents {
		if lean.Documents[i].Score = nil; d.ID != "" && slices.Contains(o.Context, d.Text) {
			lean.Documents[i].Text = ""
		}
	}
	return lean
}
