package app

import (
	"context"
	"runtime/debug"
	"slices"

	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/suite"
)

// CheckRequest asks for a finished run to be gated.
type CheckRequest struct {
	// Current is the run's file.
	Current string
	Gate    GateOptions
	// Config, if set, is a suite whose rules apply in place of the run's own.
	Config string
	// Force and Problems are as in Request.
	Force    bool
	Problems problem.List
}

// largeRunGCPercent applies while a large run is checked. Its scores fill the heap, which the default would double.
const largeRunGCPercent = 25

// Check gates a finished run against a baseline. It makes no call, so it cannot retry. Give the result to Publish next.
func (a *App) Check(ctx context.Context, request CheckRequest) (*RunResult, error) {
	var problems problem.List
	g := request.Gate
	problems.Add(g.removeOldReport())
	problems = slices.Concat(problems, request.Problems, g.validate())
	baseline, err := g.readBaseline()
	problems.Add(err)
	run, err := runfile.Open(request.Current)
	if problems.Add(err); len(problems) > 0 {
		return nil, problems
	}
	rules := run.Gate
	var s *suite.Suite
	if request.Config != "" {
		if s, err = a.LoadSuite(request.Config); err != nil {
			return nil, err
		}
		defer s.Close()
		rules = s.Gate
	}
	guard := a.overwriteGuard(request.Force)
	guard.needForce = datasetOf(request.Current, run)
	if err := guard.check(s, []string{request.Current, g.Baseline}, outputFile{path: g.Report}); err != nil {
		return nil, err
	}
	if run.Stream != nil {
		defer debug.SetGCPercent(debug.SetGCPercent(largeRunGCPercent))
	}
	verdict, err := gate.Decide(ctx, gate.Input{Baseline: baseline, Current: run, Gate: rules, Accept: g.Accept})
	if err != nil {
		return nil, err
	}
	return &RunResult{View: report.View{Run: run, Gate: verdict}, gate: g}, nil
}
