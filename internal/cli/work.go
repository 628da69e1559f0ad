package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/suite"
)

// loadSuite loads a suite that is going to run. If it has problems, those of
// its dataset are listed with them, so that one round of mending is enough.
func (a *console) loadSuite(path string) (*suite.Suite, error) {
	s, err := suite.Load(path, a.stderr)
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

// score starts a job and scores it while showing progress. If the execution is
// not nil, the caller closes it, and its Run says how far it got whatever the error.
func (a *console) score(ctx context.Context, env runner.Env, job *runner.Job, spending runner.Spending, previous *eval.Run) (*runner.Execution, error) {
	if err := job.Preflight(ctx); err != nil {
		return nil, err
	}
	job.Commit = commitOf(ctx, job, previous)
	x, err := job.Start(ctx, env, spending, previous)
	if err != nil {
		return nil, err
	}
	defer a.showProgress(x.Progress)()
	return x, x.Score(ctx)
}
