package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// maxCasesWithText is how many cases of each of a report's lists have their texts. The others have only their scores.
const maxCasesWithText = 1000

// listedCase is an entry of one of the report's lists, with the two samples whose outputs it shows.
type listedCase struct {
	list     *[]CaseChange
	at       int
	pair     *pair
	old, new *sample
}

// listCase adds a case to a list. It picks the two outputs that differ most in a direction. For 1,
// those are the baseline's highest-scoring sample and the lowest-scoring new one. fillOutputs adds the texts.
func (d *decision) listCase(list *[]CaseChange, p *pair, def eval.Definition, direction float64) *CaseChange {
	change := CaseChange{CaseID: p.id, Metric: def.Name, MustPass: p.now.mustPass, OldScores: []float64{}}
	var after []*sample
	for _, samples := range [][]sample{p.current, p.retries} {
		change.NewScores = d.scores(change.NewScores, samples, def.Name, 1)
		after = append(after, pointers(samples)...)
	}
	change.Confirmed = d.deterministic(def) || len(change.NewScores) > steadyRetries
	entry := listedCase{list: list, at: len(*list), pair: p, new: d.highestScoring(after, def.Name, -direction)}
	var before []float64
	if p.was != nil && (!definitionChanged(d.Baseline, def) || slices.Contains(d.rescored, def.Name)) {
		recordings := d.recordings(p, def.Name, 1)
		if change.OldScores = d.scores(change.OldScores, p.baseline, def.Name, 1); len(recordings) > 1 {
			change.EarlierScores = recordings[:len(recordings)-1]
		}
		before, entry.old = settled(recordings), d.highestScoring(pointers(p.baseline), def.Name, direction)
	}
	change.OldValues, change.NewValues = d.ragScores(entry.old, d.Baseline), d.ragScores(entry.new, d.Current)
	change.History = describeHistory(before, change.NewScores, def)
	if *list = append(*list, change); entry.at < maxCasesWithText {
		d.listed = append(d.listed, entry)
	}
	return &(*list)[entry.at]
}

// ragScores returns the scores for retrieval and for the answer of one of a run's samples, which may be nil.
// It leaves out a score that was made under another definition.
func (d *decision) ragScores(s *sample, run *eval.Run) map[string]float64 {
	split := eval.NewWrongAnswers(d.Current.Definitions)
	if s == nil || split == nil {
		return nil
	}
	scores := map[string]float64{}
	for _, name := range []string{split.Recall, split.Answer} {
		def, _ := definition(d.Current, name)
		if value, ok := d.score(s, name); ok && (!definitionChanged(run, def) || slices.Contains(d.rescored, name)) {
			scores[name] = value
		}
	}
	return scores
}

func pointers(samples []sample) []*sample {
	all := make([]*sample, len(samples))
	for i := range samples {
		all[i] = &samples[i]
	}
	return all
}

// highestScoring returns the first sample whose score, multiplied by sign, is highest.
func (d *decision) highestScoring(samples []*sample, value string, sign float64) (found *sample) {
	for _, s := range samples {
		if v, ok := d.score(s, value); ok && (found == nil || sign*v > sign*found.mark(value).value) {
			found = s
		}
	}
	return found
}

// describeHistory compares a case's scores in words: "passed 15 of 15 before, failed 3 of 3 now".
func describeHistory(before, now []float64, def eval.Definition) string {
	passFail := def.PassFail(slices.Concat(before, now))
	describe := func(scores []float64, when string, ifMixed string) string {
		n, low, high := len(scores), slices.Min(scores), slices.Max(scores)
		passed := 0
		for _, v := range scores {
			if v != def.Worst() {
				passed++
			}
		}
		switch {
		case passFail && (passed == n || passed > 0 && ifMixed == "passed"):
			return fmt.Sprintf("passed %d of %d %s", passed, n, when)
		case passFail:
			return fmt.Sprintf("failed %d of %d %s", n-passed, n, when)
		case n == 1:
			return fmt.Sprintf("scored %s %s", formatNumber(low), when)
		case low == high:
			return fmt.Sprintf("scored %s in %d of %d %s", formatNumber(low), n, n, when)
		}
		return fmt.Sprintf("averaged %s over %d samples %s", formatNumber(stats.Average(scores)), n, when)
	}
	switch {
	case len(now) == 0:
		return ""
	case len(before) == 0:
		return describe(now, "now", "failed")
	}
	return describe(before, "before", "passed") + ", " + describe(now, "now", "failed")
}

// fillOutputs reads the texts of the listed cases from the two runs.
func (d *decision) fillOutputs(ctx context.Context) error {
	whole, first := map[*sample]*eval.Result{}, map[*storedCase]*eval.Result{}
	pairs := make([]*pair, len(d.listed))
	for i, entry := range d.listed {
		pairs[i], whole[entry.old], whole[entry.new] = entry.pair, nil, nil
	}
	for _, run := range []*side{d.was, d.now} {
		err := run.fetch(ctx, d.storedCases(run, pairs), func(c *storedCase, s *sample, r *eval.Result) {
			if _, wanted := whole[s]; wanted {
				whole[s] = r
			}
			if run == d.now && first[c] == nil {
				first[c] = r
			}
		})
		if err != nil {
			return err
		}
	}
	for _, entry := range d.listed {
		change := &(*entry.list)[entry.at]
		if r := first[entry.pair.now]; r != nil {
			change.Input, change.Expected = eval.LastTurn(r.Input), eval.Text(r.Expected)
		}
		if r := whole[entry.old]; r != nil {
			change.OldOutput, change.Old = r.ReportText(), detailsOf(r)
		}
		if entry.new == nil {
			continue
		}
		if r := cmp.Or(entry.new.whole, whole[entry.new]); r != nil {
			change.NewOutput, change.Reason, change.New = r.ReportText(), r.Notes[change.Metric].Reason, detailsOf(r)
			if change.New != nil {
				change.New.Trace = r.Trace
			}
		}
	}
	return nil
}

// detailsOf returns an output as a baseline keeps it, or nil if its text is all that there is to show.
func detailsOf(r *eval.Result) *eval.Output {
	if len(r.ToolCalls) == 0 && r.Documents == nil && r.Trace == nil && !r.TraceDropped {
		return nil
	}
	lean := r.ForBaseline()
	return &eval.Output{Text: lean.Text, ToolCalls: lean.ToolCalls, Documents: lean.Documents, Ended: lean.Ended, Tokens: lean.Tokens}
}
