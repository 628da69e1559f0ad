package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// RunRequest asks for a suite to be run and scored, and gated if Gate names a baseline or allows a missing one.
type RunRequest struct {
	Request
	Options runner.Options
	Gate    GateOptions
	// OutputsFile is an earlier run's file, whose outputs are scored in place of the target's.
	OutputsFile string
	// Resume continues a stored run: the one whose id is ResumeRun, or else the one that runner.ChooseRunToResume finds.
	Resume    bool
	ResumeRun string
	// Distribute hands the samples to workers. The run stops if there has been none for WorkerWait.
	Distribute bool
	WorkerWait time.Duration
	// BaselineDir, if set, holds the baseline that Test reads and Baseline writes, in place of the suite's own.
	BaselineDir string
	// Reports are written beside Gate.Report, which is JSON.
	Reports []ReportFile
	// OnlySuite is true if a command finds the suite without its name.
	OnlySuite bool
	// WatchedSince is when --watch began, or zero. Later runs do not change what --failed selects.
	WatchedSince time.Time

	// keepResults leaves the run's results in the RunResult.
	keepResults bool
}

// ReportFile is a file to render a result in.
type ReportFile struct {
	Path   string
	Render func(io.Writer, ReportContent) error
	// RenderAll renders several suites. It is nil for a format that holds only one.
	RenderAll func(io.Writer, report.Suites) error
}

// RunResult is a run with its verdict, if it has one. After a dry run it holds only Estimate.
type RunResult struct {
	report.View
	Estimate *Estimate

	gate   GateOptions
	export suite.Export
	// config is the suite's file, or "" if it is not known.
	config   string
	reports  []ReportFile
	baseline *eval.Run
}

// Run runs a suite, gates it, and writes its run file. A run that started has a result whatever the error, which
// says how far it got. A failed gate is no error. Give the result to Publish next.
func (a *App) Run(ctx context.Context, request RunRequest) (*RunResult, error) {
	request.Options.Command = runner.RunCommand
	return a.run(ctx, request)
}

// TestOne is Run with the suite's own baseline, unless the request names another.
func (a *App) TestOne(ctx context.Context, request RunRequest) (*RunResult, error) {
	request.Options.Command = runner.TestCommand
	return a.run(ctx, request)
}

func (a *App) run(ctx context.Context, request RunRequest) (*RunResult, error) {
	return (&runState{App: a, RunRequest: request}).run(ctx)
}

// runState is one call of Run or Baseline.
type runState struct {
	*App
	RunRequest

	env runner.Env
	job *runner.Job
	// recent holds the latest runs of the suite from before this one, newest first.
	recent []store.RunRecord
	// previous is the run that is being resumed, or nil.
	previous *eval.Run
	// baseline is nil if there is none. baselineFile describes its file as it was when it was read.
	baseline     *eval.Run
	baselineFile fs.FileInfo
	winRate      *winRateJudge
	// warnings join the run's own.
	warnings []string
}

func (r *runState) recordsBaseline() bool { return r.Options.Command == runner.BaselineCommand }

func (r *runState) run(ctx context.Context) (*RunResult, error) {
	s, err := r.readInputs()
	if s != nil {
		defer s.Close()
	}
	if err != nil {
		return nil, err
	}
	if r.env, err = r.OpenEnv(ctx); err != nil {
		return nil, err
	}
	defer r.env.Store.Close()
	if err := r.prepare(ctx, s); err != nil {
		return nil, err
	}
	defer r.job.Close()
	if err := r.precheckPicked(ctx); err != nil {
		return nil, err
	}
	r.checkDestinations(r.Gate.Notify, s.Export)
	if r.DryRun {
		return r.estimate(ctx)
	}
	if err := r.checkOutputFiles(); err != nil {
		return nil, err
	}
	r.warnOfStaleOutputs(ctx)
	stop, err := r.distribute(ctx)
	if err != nil {
		return nil, err
	}
	defer stop()
	r.job.Gated = r.Gate.enabled()
	x, err := r.score(ctx, r.env, r.job, r.Cost, r.previous)
	if x == nil {
		return nil, err
	}
	if err == nil && r.recordsBaseline() {
		err = r.reloadBaseline(ctx)
	}
	return r.finish(ctx, x, err)
}

// readInputs reads the files that the request names, and lists the problems of them all.
func (r *runState) readInputs() (s *suite.Suite, err error) {
	var problems problem.List
	r.expandPaths()
	s, suiteErr := r.loadSuiteToRun(r.Config)
	if s != nil {
		r.useOwnBaseline(s)
	}
	if !r.DryRun {
		problems.Add(r.Gate.removeOldReport())
	}
	problems = slices.Concat(problems, r.Problems, r.Gate.validate())
	r.baselineFile, _ = os.Stat(r.Gate.Baseline)
	if r.baseline, err = r.Gate.readBaseline(); err != nil && !r.ignoresUnreadableBaseline(err) {
		problems.Add(err)
	}
	if r.OutputsFile != "" {
		r.Options.Outputs, err = runfile.Read(r.OutputsFile)
		problems.Add(err)
	}
	problems.Add(suiteErr)
	return s, problems.Err()
}

// useOwnBaseline gives assay test and assay baseline the suite's baseline, unless they name one.
func (r *runState) useOwnBaseline(s *suite.Suite) {
	if r.Options.Command == runner.RunCommand {
		return
	}
	if r.recordsBaseline() {
		r.Output = cmp.Or(r.Output, baselineOf(s, r.BaselineDir))
		r.Gate.Baseline = r.Output
	}
	r.Gate.Baseline = cmp.Or(r.Gate.Baseline, baselineOf(s, r.BaselineDir))
}

// estimate works out what the job would spend, with no call.
func (r *runState) estimate(ctx context.Context) (_ *RunResult, err error) {
	s := r.job.Suite
	estimator := runner.NewEstimator(r.env, s, r.Cost)
	if r.previous != nil {
		if estimator, err = runner.NewResumeEstimator(ctx, r.env, s, r.Cost, r.previous.ID); err != nil {
			return nil, err
		}
	}
	if err := r.job.Estimate(ctx, estimator); err != nil {
		return nil, err
	}
	subject := fmt.Sprintf("%s: %s", s.Name, eval.Count(r.job.Cases, "case"))
	return &RunResult{Estimate: &Estimate{subject, estimator.Estimates(), r.job.Retirements, r.Gate.enabled()}}, nil
}

// score starts a job and scores it while showing progress. If the execution is
// not nil, the caller closes it, and its Run says how far it got whatever the error.
func (a *App) score(
	ctx context.Context, env runner.Env, job *runner.Job, cost runner.CostOptions, previous *eval.Run,
) (*runner.Execution, error) {
	if err := job.Preflight(ctx); err != nil {
		return nil, err
	}
	job.Commit = commitOf(ctx, job, previous)
	x, err := job.Start(ctx, env, cost, previous)
	if err != nil {
		return nil, err
	}
	defer a.Events.Progress(x.Progress)()
	return x, x.Score(ctx)
}

// storeVerdict stores a report for the pages, with each case's history, which the report's own file does without.
func (r *runState) storeVerdict(ctx context.Context, run *eval.Run, verdict gate.Report) (err error) {
	verdict.Histories, err = gate.ReadHistories(r.baseline, run.Definitions)
	return errors.Join(err, saveDocument(ctx, r.env.Store, gate.DocumentKind, run.ID, run.Suite, &verdict))
}

// finish gates a scored run, then stores and writes whatever there is. failure is why the run stopped short, if it did.
func (r *runState) finish(ctx context.Context, x *runner.Execution, failure error) (*RunResult, error) {
	result := &RunResult{View: report.View{Run: x.Run, Worst: x.Worst}, gate: r.Gate, export: r.job.Suite.Export}
	x.Run.Warnings = append(x.Run.Warnings, r.warnings...)
	if failure == nil && r.Gate.enabled() {
		result.Gate, failure = r.decide(ctx, x)
		x.Run.Accepted, x.Run.Gating = r.Gate.Accept, gatingOf(result.Gate)
	} else if failure == nil {
		failure = warnOfBrokenRules(ctx, r.job, x)
	}
	if result.Gate != nil { // before the header, which tells a page that the verdict is there
		result.Gate.ChangedFiles = r.filesChangedSince(ctx, r.baseline)
		failure = errors.Join(failure, r.storeVerdict(ctx, x.Run, *result.Gate))
	}
	failure = errors.Join(failure, x.Save(ctx))
	if len(r.Reports) > 0 && r.baseline != nil && r.baseline.Results == nil { // A large one is on disk, and may be replaced next.
		var err error
		r.baseline.Results, err = r.baseline.AllResults()
		failure = errors.Join(failure, err)
	}
	write := r.writeRun
	if r.recordsBaseline() {
		write = r.writeBaseline
	}
	if failure = errors.Join(failure, write(ctx, x, result.Gate)); failure == nil {
		failure = r.env.Store.FinishRun(context.WithoutCancel(ctx), x.Run.ID)
	}
	failure = errors.Join(failure, r.describe(ctx, x, result, failure == nil), x.Close(ctx))
	if result.Gate == nil && r.Gate.enabled() && x.Run.Stopped == "" {
		cause := "the gate was interrupted"
		if problems, ok := problem.As(failure); ok {
			cause = problems[0].Cause
		} else if ctx.Err() == nil {
			cause = failure.Error()
		}
		x.Run.Warnings = append(x.Run.Warnings, "there is no verdict: "+cause)
	}
	return result, failure
}

// describe adds to a result what its reports need from the store. finished is true if nothing cut the command short.
func (r *runState) describe(ctx context.Context, x *runner.Execution, result *RunResult, finished bool) (err error) {
	result.config, result.reports, result.baseline = r.Config, r.Reports, r.baseline
	if result.Gate != nil {
		result.Gate.Tests = result.Tests(r.job.MustPass)
	}
	if finished {
		if r.recordsBaseline() && result.Gate.Passed {
			result.Recorded = r.Output
		}
		if !r.recordsBaseline() && r.baseline == nil || !r.WatchedSince.IsZero() {
			result.Moved = r.whatMoved(ctx, x)
		}
		result.Next = r.nextSteps(result.View)
	}
	if x.Run.Results == nil && (r.keepResults || len(r.Reports) > 0) {
		x.Run.Results, err = runfile.Collect(x.Lines(ctx))
	}
	return err
}

// distribute hands the job's samples to workers, if the request asks for that. The caller calls stop.
func (r *runState) distribute(ctx context.Context) (stop func(), err error) {
	if !r.Distribute {
		return func() {}, nil
	}
	if r.Cost.Batch {
		return nil, problem.New("the run that is being resumed uses --batch, which workers do not", "resume it without --distribute")
	}
	options := cluster.CoordinatorOptions{CapUSD: r.Cost.MaxCostUSD, WorkerWait: r.WorkerWait, Logf: r.note}
	coordinator, err := cluster.NewCoordinator(ctx, r.env, r.job, options)
	if err != nil {
		return nil, err
	}
	r.job.Remote = coordinator
	return func() {
		if err := coordinator.Close(); err != nil {
			r.warn("%s", err)
		}
	}, nil
}
