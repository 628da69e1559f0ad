package report

import (
	"fmt"

	"github.com/assay/assay/internal/eval"
)

// The states of a run.
const (
	Running    = "running"
	BeingGated = "being gated"
	Stopped    = "stopped"
	Partial    = "partial"
	Complete   = "complete"
)

// State is how far a run got. The terminal, the pages and the HTML file all show it.
type State struct {
	Name string
	Tone Tone
	// Sentence explains the state. It is empty for a complete run.
	Sentence string
}

// Live reports whether the run's figures or verdict are still to change.
func (s State) Live() bool { return s.Name == Running || s.Name == BeingGated }

// StateOf returns a run's state. alive says whether its process still is.
func StateOf(run *eval.Run, alive bool) State {
	ungated := run.Gating != nil && run.Gating.Verdict == ""
	switch {
	case run.Status == eval.Running && alive:
		return State{Running, Warning, "This run is in progress" + progress(run, ": ") + ". It has no summary yet."}
	case run.Status == eval.Running:
		return State{Stopped, Bad, "This run's process was killed" + progress(run, " after ") + ", so it has no summary."}
	case run.Status == eval.Interrupted:
		return State{Stopped, Bad, "This run was interrupted" + progress(run, " after ") + ", so its figures are partial."}
	case run.Status != eval.Complete:
		cause := eval.Clip(run.Stopped, 500)
		return State{Stopped, Bad, "This run stopped" + progress(run, " after ") + ", so its figures are partial: " + cause}
	case ungated && alive:
		return State{BeingGated, Warning, "This run is being gated, so it has no verdict yet."}
	case ungated:
		return State{Stopped, Bad, "Every case was scored, but the gate did not finish, so this run has no verdict."}
	case run.Setup.Partial():
		return State{Partial, Warning, fmt.Sprintf("This is a partial run (%s). Its results cover only the cases that it selected, "+
			"not the whole dataset.", run.Setup.Selection())}
	}
	return State{Name: Complete}
}

// progress says how far an unfinished run is, after lead. Earlier versions stored no progress.
func progress(run *eval.Run, lead string) string {
	p := run.Progress
	if p == nil {
		return ""
	}
	text := fmt.Sprintf("%s%s of %s", lead, eval.Thousands(p.Done), eval.Count(p.Total, "sample"))
	if run.Status == eval.Running && p.CostUSD != nil {
		text += ", with " + USD(p.CostUSD) + " spent"
	}
	return text
}

// Size says how many cases a run has, or if it has no summary, how many samples it has done.
func Size(run *eval.Run) string {
	size := eval.Count(run.Cases, "case")
	if run.Setup.Repeats > 1 {
		size += fmt.Sprintf(" × %d repeats", run.Setup.Repeats)
	}
	switch p := run.Progress; {
	case run.Status == eval.Complete:
		return size
	case p != nil:
		return eval.Thousands(p.Done) + " of " + eval.Count(p.Total, "sample")
	case run.Status == eval.Running:
		return "unfinished"
	}
	return size + " so far"
}

// OtherVerdict says what the run's own gate decided, if the view lacks that verdict or shows another against the same baseline.
func (v View) OtherVerdict() string {
	own := v.Run.Gating
	switch {
	case own == nil || own.Verdict == "":
	case v.Gate == nil:
		return fmt.Sprintf("This run was gated, and its verdict was %s. To show why, give assay report its --baseline and --report.",
			own.Verdict)
	case v.Gate.Baseline != nil && v.Gate.Baseline.RunID == own.BaselineID && string(v.Gate.Verdict) != own.Verdict && own.Retries > 0:
		return fmt.Sprintf("This verdict uses no retries. The run's own gate made %s, and its verdict was %s.",
			eval.Count(own.Retries, "retry"), own.Verdict)
	}
	return ""
}
