package gate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// pair is one case in the two runs, and its retries.
type pair struct {
	id string
	// was is nil for a case that was added or edited. former is what such a case was before its edit, if that is known.
	was, now, former *storedCase
	// baseline and current are the samples of was and now.
	baseline, current []sample
	// retries are in the order made. All rules share them.
	retries []sample
}

// hasTag reports whether either run tags the case, so that dropping a tag does not
// take a case out of its rule. Every case has the empty tag.
func (p *pair) hasTag(tag string) bool {
	return tag == "" || slices.Contains(p.now.tags, tag) || p.was != nil && slices.Contains(p.was.tags, tag)
}

// sameOutputs reports whether each repeat that both runs have gave the same output.
func (p *pair) sameOutputs() bool {
	n := min(len(p.baseline), len(p.current))
	return slices.EqualFunc(p.baseline[:n], p.current[:n], sameOutput)
}

func withTag(pairs []*pair, tag string) []*pair {
	return slices.DeleteFunc(slices.Clone(pairs), func(p *pair) bool { return !p.hasTag(tag) })
}

// storedCases returns the pairs' cases in one of the runs, leaving out those that it lacks.
func (d *decision) storedCases(of *side, pairs []*pair) (cases []*storedCase) {
	for _, p := range pairs {
		if of == d.now {
			cases = append(cases, p.now)
		} else if p.was != nil {
			cases = append(cases, p.was)
		}
	}
	return cases
}

// readRuns reads both runs, and pairs their cases.
func (d *decision) readRuns(ctx context.Context) (err error) {
	d.sampler = newSampler(d.Current, d.Gate)
	if d.now, err = readSide(ctx, d.Current, d.sampler); err != nil {
		return err
	}
	if d.was, err = readSide(ctx, d.Baseline, d.sampler); err != nil {
		return err
	}
	if err := d.upgradeLegacyBaseline(ctx); err != nil {
		return err
	}
	d.pairCases()
	d.was.correctAnswerCost(d.report.Baseline)
	d.now.correctAnswerCost(&d.report.Current)
	d.recordedTrials = d.now.hasTrials() || d.was.hasTrials()
	return nil
}

func (d *decision) pairCases() {
	overlap, unmatched := &d.report.Dataset, make(map[string]*storedCase, len(d.was.cases))
	for _, c := range d.was.cases {
		unmatched[c.id] = c
	}
	for _, c := range d.now.cases {
		d.cases = append(d.cases, &pair{id: c.id, now: c, current: c.samples, former: unmatched[c.id]})
		delete(unmatched, c.id)
	}
	d.matchDerivedIDs(unmatched)
	for _, p := range d.cases {
		switch {
		case len(d.was.cases) == 0:
		case p.former != nil && p.former.sameAs(p.now):
			p.was, p.baseline, p.former = p.former, p.former.samples, nil
			d.shared = append(d.shared, p)
			delete(unmatched, p.was.id)
		case p.former != nil && p.former.id == p.id:
			overlap.Edited = append(overlap.Edited, p.id)
		default:
			overlap.Added = append(overlap.Added, p.id)
		}
	}
	for _, c := range d.was.cases {
		switch {
		case unmatched[c.id] == nil || len(d.cases) == 0:
		case selects(d.Current.Setup, c):
			overlap.Removed = append(overlap.Removed, c.id)
		default:
			overlap.NotRun++
		}
	}
	overlap.Shared = len(d.shared)
}

// matchDerivedIDs finds what a case with no id of its own used to be, since an edit to any of its fields
// gives it a new id. It looks first for the same read fields, and then for the same input and expected answer.
func (d *decision) matchDerivedIDs(unmatched map[string]*storedCase) {
	taken := map[*storedCase]bool{}
	for _, key := range []func(*storedCase) any{
		func(c *storedCase) any { return c.readHash() }, func(c *storedCase) any { return c.question },
	} {
		free := map[any][]*storedCase{}
		for _, c := range d.was.cases {
			if unmatched[c.id] != nil && !taken[c] && explicitID(c.id, c.hash) == "" {
				free[key(c)] = append(free[key(c)], c)
			}
		}
		for _, p := range d.cases {
			if p.former != nil || explicitID(p.id, p.now.hash) != "" {
				continue
			}
			if k := key(p.now); len(free[k]) > 0 {
				p.former, free[k] = free[k][0], free[k][1:]
				taken[p.former] = true
			}
		}
	}
}

// selects reports whether a run's flags would certainly have selected the case.
func selects(setup eval.Setup, c *storedCase) bool {
	picked := setup.Pick.Sample == 0 && (len(setup.Pick.Cases) == 0 || slices.Contains(setup.Pick.Cases, c.id))
	return picked && setup.Limit == 0 && eval.TagsSelect(setup.Tags, c.tags)
}

func (d *decision) matchCases(ctx context.Context) error {
	if err := d.readRuns(ctx); err != nil {
		return err
	}
	d.retryBudget = max(defaultExtraRuns*len(d.cases), minDefaultBudget)
	if runs := d.Gate.MaxExtraRuns; runs != nil {
		d.retryBudget = int(min(*runs*float64(len(d.cases))+tolerance, math.MaxInt32))
	}
	switch overlap := d.report.Dataset; {
	case d.Baseline == nil:
		d.warn("There is no baseline yet, so only min and max were checked.")
	case len(d.cases) == 0 || len(d.was.cases) == 0:
		d.warn("One of the runs has no per_case_results, so only the runs' overall values were compared.")
	case len(d.shared) == 0:
		return problem.New(fmt.Sprintf("the run shares no case with the baseline (%d added, %d edited, %d removed)",
			len(overlap.Added), len(overlap.Edited), len(overlap.Removed)),
			"check that the baseline is from this suite; if you changed every case, "+
				"record a new one with `assay baseline --accept REASON`")
	}
	if d.legacy {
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
		if !p.was.identity().SameBookkeeping(p.now.identity()) {
			ids = append(ids, p.id)
		}
	}
	if len(ids) > 0 {
		d.warn("The tags, notes or other metadata of %s changed: %s. The gate compared these cases as usual, "+
			"but your code receives those fields, so the edit may have changed its results.", eval.Count(len(ids), "case"), listNames(ids))
	}
}
