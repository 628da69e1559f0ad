package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// noteChanges lists what differs from the baseline in the target, the dataset and the metrics.
func (d *decision) noteChanges() {
	if d.Baseline == nil {
		return
	}
	if before, now := d.Baseline.Suite, d.Current.Suite; before != now && before != "" && now != "" {
		d.warn("The baseline is from the suite %s, but this run is from %s.", before, now)
	}
	d.noteTarget()
	d.noteDataset()
	d.noteMetrics()
}

func (d *decision) addChange(format string, args ...any) {
	d.report.Changes = append(d.report.Changes, fmt.Sprintf(format, args...))
}

// lacksSetup reports whether a run file does not say how the run was made, as when another program wrote it.
func lacksSetup(run *eval.Run) bool { return run.Setup.Kind == "" }

func (d *decision) noteTarget() {
	before, now := d.Baseline.Setup, d.Current.Setup
	d.report.Application = now.Kind == eval.AppTarget
	if d.Baseline.Model != d.Current.Model {
		what := "model"
		if d.report.Application || before.Kind == eval.AppTarget {
			what = "target"
		}
		d.addChange(what+": %s → %s", d.Baseline.Model, d.Current.Model)
	}
	if d.Baseline.Variant != d.Current.Variant {
		d.addChange("variant: %s → %s", cmp.Or(d.Baseline.Variant, "none"), cmp.Or(d.Current.Variant, "none"))
	}
	if lacksSetup(d.Baseline) || lacksSetup(d.Current) {
		d.addChange("prompts and settings unknown (a run file has no setup)")
		return
	}
	if before.SystemPrompt != now.SystemPrompt {
		d.addChange("system prompt")
	}
	if before.Prompt != now.Prompt {
		d.addChange("prompt")
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before.Params)), maps.Keys(now.Params))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if from, to := eval.Text(before.Params[key]), eval.Text(now.Params[key]); from != to {
			d.addChange("parameter %s: %s → %s", key, cmp.Or(from, "unset"), cmp.Or(to, "unset"))
		}
	}
	if before.Fingerprint != now.Fingerprint && d.Baseline.Model == d.Current.Model {
		if now.Kind == eval.AppTarget {
			d.addChange("the target's settings, or the file of code that it names")
		} else {
			d.addChange("the model's endpoint or its tools")
		}
	}
}

func (d *decision) noteDataset() {
	if o := d.report.Dataset; len(o.Added)+len(o.Edited)+len(o.Removed) > 0 {
		d.addChange("dataset: %d added, %d edited, %d removed", len(o.Added), len(o.Edited), len(o.Removed))
		d.warn("Compared on the %s that both runs share.", eval.Count(o.Shared, "case"))
	} else if o.NotRun > 0 {
		d.warn("Compared on the %s that this run selected, out of the baseline's %d.", eval.Count(o.Shared, "case"), o.Shared+o.NotRun)
	}
	if d.Current.Setup.Kind != eval.RecordedTarget {
		return
	}
	rewritten := 0
	for _, p := range d.shared {
		if !p.sameOutputs() {
			rewritten++
		}
	}
	if rewritten > 0 {
		d.addChange("recorded outputs: %s", eval.Count(rewritten, "case"))
	}
}

func (d *decision) noteMetrics() {
	for _, now := range d.Current.Definitions {
		switch before, had := definition(d.Baseline, now.Name); {
		case !now.Main:
		case !had:
			d.addChange("metric %s: added", now.Name)
		case definitionChanged(d.Baseline, now) && before.Judge != now.Judge && before.Judge != "" && now.Judge != "":
			d.addChange("metric %s: judge %s → %s", now.Name, before.Judge, now.Judge)
		case definitionChanged(d.Baseline, now):
			d.addChange("metric %s: its rubric, code or options", now.Name)
		}
	}
	for _, before := range d.Baseline.Definitions {
		if _, kept := definition(d.Current, before.Name); before.Main && !kept && !skippedByNoJudge(before, d.Current) {
			d.addChange("metric %s: removed", before.Name)
		}
	}
}
