package runner

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// Selected streams the cases that the options select. It reads the whole
// dataset even past --limit, so that no broken row goes unseen. After validateCases, each case has its Hashes.
func (j *Job) Selected() iter.Seq2[*eval.Case, error] {
	return func(yield func(*eval.Case, error) bool) {
		selects, taken, unreadable, validated := j.filter(), 0, false, j.reads.firstCase != nil
		if j.Options.Pick.Sample > 0 && j.sampled == nil {
			j.sampled = j.drawSample(selects)
		}
		for c, err := range j.allCases() {
			if unreadable = unreadable || err != nil; err == nil {
				if !selects(c) || j.sampled != nil && !j.sampled[c.ID] || j.Options.Limit > 0 && taken == j.Options.Limit {
					continue
				}
				taken++
				if validated {
					c.Hashes = j.hashes(c)
				}
			}
			if !yield(c, err) {
				return
			}
		}
		if taken < len(j.Options.Pick.Cases) && !unreadable && !validated {
			if err := j.whyNotPicked(taken); err != nil {
				yield(nil, err)
			}
		}
	}
}

// filter returns the test of --outputs, --case, --failed and --tag.
func (j *Job) filter() func(*eval.Case) bool {
	picked, tags := map[string]bool{}, j.Options.Tags
	for _, id := range j.Options.Pick.Cases {
		picked[id] = true
	}
	return func(c *eval.Case) bool {
		if j.outputs != nil && j.outputs[c.ID] == nil || len(picked) > 0 && !picked[c.ID] {
			return false
		}
		return eval.TagsSelect(tags, c.Tags)
	}
}

// drawSample takes the cases whose ids hash lowest under the seed. So a sample does not depend on the order of the rows,
// is part of every larger one, and changes by at most one case when the dataset gains or loses one.
func (j *Job) drawSample(selects func(*eval.Case) bool) map[string]bool {
	type ranked struct {
		id   string
		rank uint64
	}
	var all []ranked
	for c, err := range j.allCases() {
		if err == nil && selects(c) {
			sum := sha256.Sum256(fmt.Appendf(nil, "%d\x00%s", j.Options.Pick.Seed, c.ID))
			all = append(all, ranked{strings.Clone(c.ID), binary.BigEndian.Uint64(sum[:])})
		}
	}
	slices.SortFunc(all, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	sample := map[string]bool{}
	for _, c := range all[:min(len(all), j.Options.Pick.Sample)] {
		sample[c.id] = true
	}
	return sample
}

// whyNotPicked refuses an id that the dataset lacks, and flags that leave no case between them.
func (j *Job) whyNotPicked(taken int) error {
	o := j.Options
	// A case may have been deleted since it failed, and in a group it may be another suite's.
	if o.Pick.FailedIn == "" && o.Group == "" {
		var known []string
		for c, err := range j.allCases() {
			if err == nil {
				known = append(known, strings.Clone(c.ID))
			}
		}
		if problems := UnknownCases(o.Pick.Cases, known); len(problems) > 0 {
			return problems
		}
	}
	if taken > 0 {
		return nil
	}
	flags := eval.Setup{Tags: o.Tags, Pick: o.Pick}.Selection()
	if o.Outputs != nil {
		flags += " --outputs RUN"
	}
	return problem.New(flags+" selects no case", "leave out one of these flags")
}

// UnknownCases returns a problem for each id given to --case that is not among known.
func UnknownCases(given, known []string) (problems problem.List) {
	for _, id := range given {
		if slices.Contains(known, id) {
			continue
		}
		fix := "use a case's id, such as " + eval.ListFirst(known, 5, eval.Quote)
		if nearest := eval.Nearest(id, known); strings.Contains(id, ",") {
			fix = "repeat --case for each id"
		} else if nearest != "" {
			fix = fmt.Sprintf("did you mean %q?", nearest)
		}
		problems = append(problems, problem.New("--case names "+eval.Quote(id)+", and no case has that id", fix))
	}
	return problems
}
