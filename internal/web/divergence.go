package web

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/report"
)

// The labels of the report.Causes that the pages do more with, and the anchor that a divergence links to.
const (
	divergesCause, documentsCause = "diverges", "documents"
	divergenceAnchor              = "divergence"
)

// causeView is a finding on where a case went wrong. Href, if set, leads to its step.
type causeView struct {
	report.Cause
	Href string
}

func causeViews(run *eval.Run, c gate.CaseChange, stepHref string) (all []causeView) {
	for _, cause := range report.Causes(run, c) {
		v := causeView{Cause: cause}
		if cause.Label == divergesCause {
			v.Href = stepHref
		}
		all = append(all, v)
	}
	return all
}

// indexOfOutput finds the sample that a report's output was taken from, or returns -1. Of equal outputs it takes the worst,
// or with best the best.
func (d caseSamples) indexOfOutput(output *eval.Output, metric eval.Definition, best bool) (found int) {
	found, steps := -1, output.Steps().Text()
	goodness := func(i int) float64 { return metric.Normalize(d.results[i].Scores[metric.Name]) }
	for i := range d.results {
		own := d.results[i].Output
		if output.Trace == nil {
			own.Trace = nil
		}
		if own.Steps().Text() != steps {
			continue
		}
		if found < 0 || best && goodness(i) > goodness(found) || !best && goodness(i) < goodness(found) {
			found = i
		}
	}
	return found
}

// markDivergence marks the first step at which a broken case leaves its passing run, in both runs' samples. It adds to the
// page what the runs lack: a retry, which only the report keeps, or the passing run of a baseline that is not at hand.
func (c caseData) markDivergence(run *eval.Run, now, before *sampleSet) {
	passing, broken := c.change.Outputs()
	d, differ := eval.FirstDivergence(broken, passing)
	if !differ {
		return
	}
	metric, _ := run.Definition(c.change.Metric)
	at := c.now.indexOfOutput(broken, metric, false)
	if at < 0 {
		at = now.addFromReport("One of the gate's retries", broken)
	}
	mark := stepMark{Tone: toneBad, Label: "Leaves the passing run here.", Text: "That run has ended.", Anchor: divergenceAnchor}
	if d.PassingStep > 0 {
		mark.Text = "That run has " + eval.Clip(d.Want, 1000)
	}
	if d.Step == 0 {
		mark.Label = "Stops here, and the passing run goes on."
	}
	now.mark(at, cmp.Or(d.Step, len(broken.Steps())), mark)

	if at = c.before.indexOfOutput(passing, metric, true); at < 0 {
		at = before.addFromReport("The passing run", passing)
		before.results[at].TraceDropped = passing.Trace == nil && broken.Trace != nil
	}
	if d.PassingStep > 0 {
		number := sameStep(passing.Steps(), d.PassingStep, before.results[at].Steps())
		before.mark(at, number, stepMark{Tone: toneGood, Label: "The broken run leaves this one here."})
	}
}

// sameStep finds a step of from in to, which are two forms of one run. from may have only the calls and the last answer.
func sameStep(from eval.Trace, number int, to eval.Trace) int {
	step := &from[number-1]
	alike := func(steps eval.Trace) (numbers []int) {
		for i := range steps {
			if steps[i].Headline() == step.Headline() {
				numbers = append(numbers, i+1)
			}
		}
		return numbers
	}
	own, others := alike(from), alike(to)
	if fromEnd := len(own) - slices.Index(own, number); fromEnd <= len(others) {
		return others[len(others)-fromEnd]
	}
	return 0
}
