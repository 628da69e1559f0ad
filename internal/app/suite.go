package app

import (
	"errors"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/suite"
)

// loadSuiteToRun loads a suite that is going to run. If it has problems, those of
// its dataset are listed with them, so that the user can fix them all at once.
func (a *App) loadSuiteToRun(path string) (*suite.Suite, error) {
	s, err := a.Extensions.Load(path, a.CodeOutput)
	problems, isProblem := problem.As(err)
	if s == nil || !isProblem {
		return s, err
	}
	defer s.Close()
	job, err := runner.Prepare(s, runner.Options{})
	if err == nil {
		return nil, errors.Join(problems, job.Close())
	}
	more, _ := problem.As(err)
	for _, p := range more {
		if p.File != s.Path && !slices.ContainsFunc(problems, func(known problem.Problem) bool { return known.Error() == p.Error() }) {
			problems = append(problems, p)
		}
	}
	return nil, problems
}

// suiteCases returns the suite's cases by id, for fields that runs and sheets do
// not keep. The dataset may have changed since, so a row that cannot be read is left out.
func suiteCases(s *suite.Suite) map[string]*eval.Case {
	cases := map[string]*eval.Case{}
	if s.Dataset == "" {
		return cases
	}
	for c, err := range s.DatasetSource().Cases() {
		if err == nil {
			cases[c.ID] = c
		}
	}
	return cases
}

// LoadSuite loads a suite, which the caller closes. With an error there is nothing to close.
func (a *App) LoadSuite(path string) (*suite.Suite, error) {
	s, err := suite.Load(path, a.CodeOutput)
	if err != nil && s != nil {
		_ = s.Close() // It has started nothing.
		return nil, err
	}
	return s, err
}
