package report

import "fmt"

// FirstBaseline reports whether the run became a baseline with no earlier one to be compared with.
func (v View) FirstBaseline() bool { return v.Recorded != "" && v.Gate.Baseline == nil }

// Headline gives the outcome of the run in one line.
func (v View) Headline() (Tone, string) {
	if v.Gate == nil {
		return Plain, runTitle(v.Run)
	}
	tone, text := Headline(v.Gate)
	switch {
	case v.FirstBaseline():
		return Good, fmt.Sprintf("Baseline recorded: %s, in %s", v.Gate.Suite, v.Recorded)
	case v.Recorded != "":
		return tone, fmt.Sprintf("%s. Baseline recorded in %s", text, v.Recorded)
	case v.Run.Setup.Partial():
		return tone, fmt.Sprintf("%s (partial run: %s)", text, v.Run.Setup.Selection())
	}
	return tone, text
}

// noBaselineWarning is the gate's, and no news to someone who is recording the first baseline.
const noBaselineWarning = "There is no baseline yet, so only min and max were checked."
