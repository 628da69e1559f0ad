package gate

import (
	"context"
	"errors"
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
	outdated := d.Rescore != nil && d.restoredToolCalls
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
	if changed := slices.DeleteFunc(slices.Clone(stale), d.isNewValue); len(changed) > 0 && len(d.Baseline.Recordings) > 0 {
		d.warn("The history of %s starts afresh, so the gate is less sure of it for the next few merges.", listNames(changed))
	}
	err := d.rescoreShared(ctx, stale, func(*sample) bool { return true })
	if errors.Is(err, ErrIncomplete) && d.was.tracesDropped {
		d.skipValuesThatNeedTraces()
		return nil
	}
	return err
}

// skipValuesThatNeedTraces skips the rules whose values could not be scored again, as happens to one that reads whole traces.
func (d *decision) skipValuesThatNeedTraces() {
	for _, c := range d.checks {
		if c.method != byCase || !slices.Contains(d.rescored, c.Metric) {
			continue
		}
		unscored := slices.DeleteFunc(slices.Clone(d.shared), func(p *pair) bool { return d.scores(nil, p.baseline, c.Metric, 1) != nil })
		if 10*len(unscored) > len(d.shared) {
			d.skip(c, "it is new or has changed, and could not score the baseline's outputs, which keep no traces; "+
				"`assay baseline` records its scores")
		}
	}
}

// rescoreShared is rescore for the baseline's samples of all shared cases.
func (d *decision) rescoreShared(ctx context.Context, values []string, chosen func(*sample) bool) error {
	return d.rescore(ctx, d.was, d.shared, values, false, chosen)
}

// rescoreChunk is how many cases are scored again at a time, which bounds the outputs in memory.
const rescoreChunk = 5000

// rescore scores one run's chosen samples of some cases again, and replaces the named values. It does not change the run.
func (d *decision) rescore(
	ctx context.Context, run *side, pairs []*pair, values []string, unfiltered bool, chosen func(*sample) bool,
) error {
	selected := func(s *sample) bool { return !s.failed && chosen(s) }
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(p *pair) bool {
		return !anySample(d.storedCases(run, []*pair{p})[0].samples, selected)
	})
	scored, failures := 0, 0
	for chunk := range slices.Chunk(pairs, rescoreChunk) {
		cases, currentID := d.storedCases(run, chunk), map[*storedCase]string{}
		for i, c := range cases {
			currentID[c] = chunk[i].id
		}
		var targets []*sample
		var stored []eval.Result
		err := run.fetch(ctx, cases, func(c *storedCase, s *sample, r *eval.Result) {
			if selected(s) {
				r.CaseID, r.Scores, r.Notes = currentID[c], maps.Clone(r.Scores), maps.Clone(r.Notes)
				targets, stored = append(targets, s), append(stored, *r)
			}
		})
		if err != nil {
			return err
		}
		d.progress("%s: scoring %s", listNames(values), eval.Count(len(stored), "stored output"))
		results, err := d.Rescore(ctx, stored, values, unfiltered)
		if err != nil {
			return err
		}
		if len(results) != len(stored) {
			return fmt.Errorf("asked for the scores of %s and got %d", eval.Count(len(stored), "stored output"), len(results))
		}
		for i, s := range targets {
			if d.replaceScores(s, &stored[i], &results[i], values, unfiltered); run == d.now {
				d.keepWhole(s, stored[i])
			}
			if slices.ContainsFunc(values, s.errored) {
				failures++
			}
		}
		scored, d.report.Rescored = scored+len(stored), d.report.Rescored+len(stored)
	}
	// Allow errors in 10% of the outputs, and always allow one.
	if failures > 1 && 10*failures > scored {
		return fmt.Errorf("%w: %d of %s could not be scored for %s",
			ErrIncomplete, failures, eval.Count(scored, "stored output"), listNames(values))
	}
	return nil
}

// replaceScores gives a sample, and the copy of its stored result, the new scores for some values.
func (d *decision) replaceScores(s *sample, stored, scored *eval.Result, values []string, unfiltered bool) {
	for i, old := range s.marks {
		if !slices.Contains(values, old.name) {
			continue
		}
		score := scored.Score(old.name)
		if unfiltered {
			// Keep the prefilter stratum that the sample got in its own run.
			score.Stratum, score.Audited = old.note.Stratum, old.note.Audited
		}
		stored.Set(score)
		s.marks[i] = d.sampler.mark(d.sampler.plain[i], stored)
	}
}

func (d *decision) isNewValue(name string) bool {
	_, had := d.Baseline.Definition(name)
	return !had
}
