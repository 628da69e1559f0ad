package report

import (
	"fmt"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// Brief gives the view as a title and a few plain lines, for a chat message.
func (v View) Brief() (title string, lines []string) {
	run := v.Run
	if v.Gate == nil {
		if run.Stopped != "" {
			lines = append(lines, run.Stopped)
		}
		for _, d := range run.Definitions {
			if s := run.Statistics[d.Name]; d.Main && run.Status == eval.Complete {
				lines = append(lines, d.Name+": "+withInterval(Value(d.Name, lookup(run.Metrics, d.Name)), Interval(d.Name, s.Low, s.High)))
			}
		}
		for _, warning := range run.Warnings {
			if strings.HasPrefix(warning, gate.BrokenRule) {
				lines = append(lines, "Warning: "+warning)
			}
		}
		return runTitle(run), append(lines, CostLine(run))
	}
	_, title = v.Headline()
	if v.Gate.Accepted != "" {
		lines = append(lines, "Accepted: "+v.Gate.Accepted)
	}
	lines = append(lines, v.Gate.Alarms...)
	for _, sentence := range notEnforced(v.Gate) {
		lines = append(lines, "Not enforced: "+sentence)
	}
	for _, o := range v.Gate.Rules {
		lines = append(lines, fmt.Sprintf("%s · %s", o.Verdict, describeOutcome(o)))
	}
	for _, o := range deciding(v.Gate) {
		lines = append(lines, RuleName(o)+": "+explain(o, terminalLimits))
	}
	if broken := v.Gate.Broken; len(broken) > 0 {
		lines = append(lines, strings.TrimSpace("Broke: "+listNames(caseIDs(broken), 10)+". "+BlameSentence(run, broken)))
		for _, c := range broken[:min(len(broken), 3)] {
			lines = append(lines, briefCase(run, c))
		}
	}
	if flaky := v.Gate.Flaky; len(flaky) > 0 {
		lines = append(lines, "Flaky, to fix: "+listNames(caseIDs(flaky), 10)+".")
	}
	return title, append(lines, CostLine(run))
}

func briefCase(run *eval.Run, c gate.CaseChange) string {
	text := OneLine(caption(c))
	for _, cause := range Causes(run, c) {
		text += "\n" + cause.Label + ": " + OneLine(cause.Text)
	}
	before, after := eval.ClipPair(markEmpty(c.OldOutput), markEmpty(c.NewOutput), 200)
	if len(c.OldScores) == 0 {
		return text + "\noutput: " + OneLine(after)
	}
	return text + "\nbefore: " + OneLine(before) + "\nafter: " + OneLine(after)
}
