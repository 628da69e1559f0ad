package runfile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// completeHeader derives the counts and definitions from the results, for a file from another program that has no definitions.
func completeHeader(run *eval.Run) {
	cases := map[string]bool{}
	run.Errors = 0
	for i := range run.Results {
		if cases[run.Results[i].CaseID] = true; run.Results[i].Error != "" {
			run.Errors++
		}
	}
	run.Cases, run.Samples = max(run.Cases, len(cases)), cmp.Or(run.Samples, len(run.Results))
	if run.Statistics == nil {
		run.Statistics = map[string]eval.Statistic{}
	}
	for _, name := range slices.Sorted(maps.Keys(run.Metrics)) {
		if _, stated := run.Statistics[name]; !stated {
			run.Statistics[name] = countStatuses(run.Results, name)
		}
		if !eval.IsPercentile(name) {
			run.Definitions = append(run.Definitions, guessDefinition(run, name))
		}
	}
}

// countStatuses counts a value's scores by status. It gives no interval.
func countStatuses(results []eval.Result, name string) eval.Statistic {
	if p, ok := eval.FindPercentile(name); ok {
		return eval.Statistic{Scored: len(p.Timing.Append(nil, results))}
	}
	n := map[eval.Status]int{}
	for i := range results {
		n[results[i].Score(name).Status]++
	}
	return eval.Statistic{
		Scored: n[eval.Scored], FailedRequired: n[eval.FailedRequired], Skipped: n[eval.Skipped], Errored: n[eval.Errored],
	}
}

// guessDefinition assumes a main value on a scale from 0 to 1. If any score is higher, the scale is from 0 to at least 5.
func guessDefinition(run *eval.Run, name string) eval.Definition {
	def := eval.Definition{Name: name, Main: true, Max: 1, AggregateOnly: true}
	highest := run.Metrics[name]
	for i := range run.Results {
		if v, ok := run.Results[i].Scores[name]; ok {
			def.AggregateOnly, highest = false, max(highest, v)
		}
	}
	if highest > 1 {
		def.Max = max(5, highest)
	}
	return def
}
