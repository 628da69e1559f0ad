package app

import (
	"iter"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runner"
)

// selectCases returns the run with only the results that --tag, --limit and --repeats select.
func selectCases(run *eval.Run, path string, options runner.Options) (*eval.Run, error) {
	if len(options.Tags) == 0 && options.Limit == 0 && options.Repeats == 0 {
		return run, nil
	}
	taken := map[string]bool{}
	for r, err := range run.EachResult(nil) {
		if err != nil {
			return nil, err
		}
		if eval.TagsSelect(options.Tags, r.Tags) && (options.Limit == 0 || len(taken) < options.Limit) {
			taken[r.CaseID] = true
		}
	}
	if len(taken) == 0 && len(options.Tags) > 0 {
		return nil, problem.InFile(path, "no case of this run has the tag "+strings.Join(options.Tags, " or "), "check --tag")
	}
	selected := *run
	selected.Results = nil
	selected.Stream = func(wanted func(string) bool) iter.Seq2[*eval.Result, error] {
		return func(yield func(*eval.Result, error) bool) {
			for r, err := range run.EachResult(func(id string) bool { return taken[id] && (wanted == nil || wanted(id)) }) {
				if (err != nil || options.Repeats == 0 || r.Repeat < options.Repeats) && !yield(r, err) {
					return
				}
			}
		}
	}
	return &selected, nil
}

// casesWithIDs returns those of the suite's cases that can be read and have one of the ids.
func (c *comparison) casesWithIDs(ids map[string]bool) map[string]*eval.Case {
	cases := map[string]*eval.Case{}
	if s := c.session.suite; s.Dataset != "" {
		for one, err := range s.DatasetSource().Cases() {
			if err == nil && ids[one.ID] {
				cases[one.ID] = one
			}
		}
	}
	return cases
}
