package runner

import (
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/target"
)

// CaseChecker checks single cases as a run of a suite would, or of any of its variants. Use it from one goroutine, and close it.
type CaseChecker struct {
	jobs []*Job
}

// NewCaseChecker starts none of the user's code. The error is a problem.List.
func NewCaseChecker(s *suite.Suite) (*CaseChecker, error) {
	checker, variants := &CaseChecker{}, s.VariantNames()
	if len(variants) == 0 || !s.ScoresRecordedOutputs() { // Otherwise only the variants name a target.
		variants = slices.Insert(variants, 0, "")
	}
	for _, variant := range variants {
		built, err := s.Target(variant, "")
		if err != nil {
			checker.Close()
			return nil, err
		}
		j := &Job{Suite: s, target: built, usesJudge: map[*metric.Built]bool{}}
		j.initReads()
		checker.jobs = append(checker.jobs, j)
	}
	return checker, nil
}

// Close frees the targets.
func (k *CaseChecker) Close() {
	for _, j := range k.jobs {
		_ = j.Close() // It has started nothing.
	}
}

// Check returns the problems for which a run would refuse the case.
func (k *CaseChecker) Check(c *eval.Case) (problems problem.List) {
	for _, j := range k.jobs {
		found := j.checkWithTarget(c)
		for _, m := range j.Suite.Metrics {
			found = append(found, j.validateForMetric(m, m.Metric.Needs(c), c, target.MayRetrieve(j.target))...)
		}
		for _, p := range found {
			if !slices.ContainsFunc(problems, func(known problem.Problem) bool { return known.Cause == p.Cause }) {
				problems = append(problems, p)
			}
		}
	}
	return problems
}

// Reads names the fields of a case that the suite is known to read.
func (k *CaseChecker) Reads(c *eval.Case) []string {
	var reads eval.Reads
	for _, j := range k.jobs {
		reads.Add(j.reads.target)
		reads.Add(j.reads.pairwise)
		if j.reads.recordedOutputs {
			reads.Add(eval.Reads{Fields: []string{"output"}})
		}
		for _, m := range j.Suite.Metrics {
			needs := m.Metric.Needs(c)
			reads.Add(needs.Reads)
			if reads.Add(eval.Reads{Fields: needs.Fields}); needs.Context {
				reads.Add(eval.Reads{Fields: []string{"context"}})
			}
		}
	}
	return reads.Fields
}

// Missing names the fields that the case lacks and cannot do without.
func (k *CaseChecker) Missing(c *eval.Case) []string {
	problems := k.Check(c)
	return slices.DeleteFunc(k.Reads(c), func(field string) bool {
		return c.Has(field) || !slices.ContainsFunc(problems, func(p problem.Problem) bool {
			return strings.Contains(p.Cause, strconv.Quote(field))
		})
	})
}
