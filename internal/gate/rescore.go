package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// definitionChanged reports whether a value's judge, rubric or options differ from the baseline's.
func definitionChanged(baseline *eval.Run, now eval.Definition) bool {
	before, _ := definition(baseline, now.Name)
	return before.Fingerprint != "" && now.Fingerprint != "" && before.Fingerprint != now.Fingerprint
}

// rescoreBaseline scores the baseline's outputs again for each compared value that is new or has changed.
// Otherwise a different judge would look like a change in the target.
func (d *decision) rescoreBaseline(ctx context.Context) error {
	var problems problem.List
	var stale []string
	outdated := d.Rescore != nil && d.restoredToolCalls()
	for _, c := range d.checks {
		if c.method != byCase || slices.Contains(stale, c.Metric) {
			continue
		}
		_, had := definition(d.Baseline, c.Metric)
		unjudged := d.Baseline.Setup.NoJudge && !d.Current.Setup.NoJudge && c.def.Judge != ""
		switch changed := definitionChanged(d.Baseline, c.def); {
		case had && !unjudged && !changed && !outdated:
		case d.Rescore != nil:
			stale = append(stale, c.Metric)
		case changed:
			stale = append(stale, c.Metric)
			problems = append(problems, problem.New(
				c.Metric+" has changed since the baseline (its judge, rubric or options), so the runs' scores cannot be compared",
				"use `assay run --baseline`, which scores the baseline's outputs again"))
		case !had || alwaysJudged(c.def):
			d.skip(c, "the baseline has no score for it; `assay run --baseline` would score the baseline's outputs")
		}
	}
	if len(problems) > 0 || len(stale) == 0 {
		return problems.Err()
	}
	d.rescored = stale
	d.warn("The baseline's outputs were scored again for %s, because its scores were missing or out of date.", listNames(stale))
	return d.rescoreShared(ctx, stale, func(*eval.Result) bool { return true })
}

// rescoreShared is rescore for the baseline's samples of all shared cases.
func (d *decision) rescoreShared(ctx context.Context, values []string, chosen sampleTest) error {
	groups := make([]*[]eval.Result, len(d.shared))
	for i, p := range d.shared {
		groups[i] = &p.baseline
	}
	return d.rescore(ctx, groups, values, false, chosen)
}

// rescore scores the chosen samples of each group again, and replaces the named values. It changes copies, not the runs.
func (d *decision) rescore(ctx context.Context, groups []*[]eval.Result, values []string, unfiltered bool, chosen sampleTest) error {
	selected := func(r *eval.Result) bool { return r.Error == "" && chosen(r) }
	var targets []*eval.Result
	var stored []eval.Result
	for _, samples := range groups {
		if !anySample(*samples, selected) {
			continue
		}
		*samples = slices.Clone(*samples)
		for i := range *samples {
			if r := &(*samples)[i]; selected(r) {
				r.Scores, r.Notes = maps.Clone(r.Scores), maps.Clone(r.Notes)
				targets, stored = append(targets, r), append(stored, *r)
			}
		}
	}
	if len(stored) == 0 {
		return nil
	}
	d.progress("%s: scoring %s", listNames(values), eval.Count(len(stored), "stored output"))
	results, err := d.Rescore(ctx, stored, values, unfiltered)
	if err != nil {
		return err
	}
	if len(results) != len(stored) {
		return fmt.Errorf("asked for the scores of %s and got %d", eval.Count(len(stored), "stored output"), len(results))
	}
	d.report.Rescored += len(stored)
	failures := 0
	for i, r := range targets {
		for _, value := range values {
			score := results[i].Score(value)
			if unfiltered {
				// Keep the prefilter stratum that the sample got in its own run.
				score.Stratum, score.Audited = r.Notes[value].Stratum, r.Notes[value].Audited
			}
			r.Set(score)
		}
		if slices.ContainsFunc(values, func(v string) bool { return errored(r, v) }) {
			failures++
		}
	}
	// Allow errors in 10% of the outputs, and always allow one.
	if failures > 1 && 10*failures > len(stored) {
		return fmt.Errorf("%w: %d of %s could not be scored for %s",
			ErrIncomplete, failures, eval.Count(len(stored), "stored output"), listNames(values))
	}
	return nil
}
