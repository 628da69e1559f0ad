package gate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// pair is one case's samples in the two runs, and its retries.
type pair struct {
	id string
	// baseline is nil for a case that was added or edited. Both slices may
	// belong to the caller, so replace them and never write to them.
	baseline, current []eval.Result
	// retries are in the order made. All rules share them.
	retries []eval.Result
}

// hasTag reports whether either run tags the case, so that dropping a tag does not
// take a case out of its rule. Every case has the empty tag.
func (p *pair) hasTag(tag string) bool {
	return tag == "" || slices.Contains(p.current[0].Tags, tag) || p.baseline != nil && slices.Contains(p.baseline[0].Tags, tag)
}

func withTag(pairs []*pair, tag string) []*pair {
	return slices.DeleteFunc(slices.Clone(pairs), func(p *pair) bool { return !p.hasTag(tag) })
}

// isPartial reports whether a run was asked to cover only some of its dataset.
func isPartial(run *eval.Run) bool { return run.Setup.Partial() }

// pairCases pairs the cases of two runs. The baseline may be nil.
func pairCases(baseline, current *eval.Run) (cases, shared []*pair, overlap Overlap) {
	var stored []eval.Result
	if baseline != nil {
		stored = baseline.Results
	}
	currentCases, inCurrent := eval.GroupByCase(current.Results)
	if hasLegacyHashes(baseline, current) {
		stored = upgradeLegacyHashes(stored, currentCases)
	}
	baselineCases, inBaseline := eval.GroupByCase(stored)
	for _, samples := range currentCases {
		p := &pair{id: samples[0].CaseID, current: samples}
		cases = append(cases, p)
		switch i, known := inBaseline[p.id]; {
		case len(stored) == 0:
		case !known:
			overlap.Added = append(overlap.Added, p.id)
		case !baselineCases[i][0].SameCase(&samples[0]):
			overlap.Edited = append(overlap.Edited, p.id)
		default:
			p.baseline = baselineCases[i]
			shared = append(shared, p)
		}
	}
	for _, samples := range baselineCases {
		if _, kept := inCurrent[samples[0].CaseID]; kept || len(currentCases) == 0 {
			continue
		}
		if selects(current.Setup, &samples[0]) {
			overlap.Removed = append(overlap.Removed, samples[0].CaseID)
		} else {
			overlap.NotRun++
		}
	}
	overlap.Shared = len(shared)
	return cases, shared, overlap
}

// selects reports whether a run's flags would certainly have selected the case.
func selects(setup eval.Setup, r *eval.Result) bool {
	chosen := func(tag string) bool { return slices.Contains(setup.Tags, tag) }
	picked := setup.Pick.Sample == 0 && (len(setup.Pick.Cases) == 0 || slices.Contains(setup.Pick.Cases, r.CaseID))
	return picked && setup.Limit == 0 && (len(setup.Tags) == 0 || slices.ContainsFunc(r.Tags, chosen))
}

func (d *decision) matchCases(context.Context) error {
	d.cases, d.shared, d.report.Dataset = pairCases(d.Baseline, d.Current)
	d.retryBudget = max(defaultExtraRuns*len(d.cases), minDefaultBudget)
	if runs := d.Gate.MaxExtraRuns; runs != nil {
		d.retryBudget = int(min(*runs*float64(len(d.cases))+tolerance, math.MaxInt32))
	}
	switch overlap := d.report.Dataset; {
	case d.Baseline == nil:
		d.warn("There is no baseline yet, so only min and max were checked.")
	case len(d.cases) == 0 || len(d.Baseline.Results) == 0:
		d.warn("One of the runs has no per_case_results, so only the runs' overall values were compared.")
	case len(d.shared) == 0:
		return problem.New(fmt.Sprintf("the run shares no case with the baseline (%d added, %d edited, %d removed)",
			len(overlap.Added), len(overlap.Edited), len(overlap.Removed)),
			"check that the baseline is from this suite; if you changed every case, "+
				"record a new one with `assay baseline --accept REASON`")
	}
	if hasLegacyHashes(d.Baseline, d.Current) {
		d.warn("The baseline holds no recorded tool calls, so its scores may assume that none were made. Record it again.")
	}
	d.warnAboutMetadataEdits()
	return nil
}

// warnAboutMetadataEdits names the cases whose tags or notes changed, since the user's code may read those.
// The cases are still compared, or a new note or tag would hide a regression.
func (d *decision) warnAboutMetadataEdits() {
	var ids []string
	for _, p := range d.shared {
		if !p.baseline[0].SameBookkeeping(&p.current[0]) {
			ids = append(ids, p.id)
		}
	}
	if len(ids) > 0 {
		d.warn("The tags, notes or other metadata of %s changed: %s. The gate compared these cases as usual, "+
			"but your code receives those fields, so the edit may have changed its results.", eval.Count(len(ids), "case"), listNames(ids))
	}
}

// score returns a sample's value, if it has one that may be compared.
func (d *decision) score(r *eval.Result, value string) (float64, bool) {
	v, ok := r.Scores[value]
	// Under --no-judge, a judged value has scores only for samples that failed
	// a required metric. Those are not representative.
	if ok && d.Current.Setup.NoJudge && r.Notes[value].Status == eval.FailedRequired {
		return 0, false
	}
	return v, ok
}

// scores appends the values that the samples have, multiplied by sign.
func (d *decision) scores(to []float64, samples []eval.Result, value string, sign float64) []float64 {
	for i := range samples {
		if v, ok := d.score(&samples[i], value); ok {
			to = append(to, sign*v)
		}
	}
	return to
}

// errored reports whether an error kept a sample from having the value.
func errored(r *eval.Result, value string) bool {
	return r.Error != "" || r.Notes[value].Status == eval.Errored
}

type sampleTest = func(*eval.Result) bool

func anySample(samples []eval.Result, test sampleTest) bool {
	for i := range samples {
		if test(&samples[i]) {
			return true
		}
	}
	return false
}
