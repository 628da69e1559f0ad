package app

import (
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/runner"
)

// ListTests checks a suite and its dataset, and names the tests that gating it would give. It makes no call.
func (a *App) ListTests(config string, options runner.Options) ([]string, error) {
	s, err := a.loadSuiteToRun(config)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	job, err := runner.Prepare(s, options)
	if err != nil {
		return nil, err
	}
	defer job.Close()
	return gate.TestNames(job.Header(), job.MustPass), nil
}
