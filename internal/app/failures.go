package app

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/failures"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/target"
)

// FailuresRequest asks for the kinds of failure in a run. A judge takes part if Config is set and NoJudge is not.
type FailuresRequest struct {
	Request
	// Run is a run file, a dataset with recorded outputs, or the id of a run in the store. If it is empty, it is the store's newest run.
	// Baseline, if set, is any of those too.
	Run, Baseline string
	NoJudge       bool
}

// FailuresResult holds one of Report and Estimate.
type FailuresResult struct {
	Report   *failures.Report
	Estimate *Estimate
	Bill     Bill
}

// Failures groups a run's failures into kinds. If too many could not be judged, it returns both a result and an error.
func (a *App) Failures(ctx context.Context, request FailuresRequest) (_ *FailuresResult, err error) {
	if len(request.Problems) > 0 {
		return nil, request.Problems
	}
	var s *suite.Suite
	if request.Config != "" {
		if s, err = a.LoadSuite(request.Config); err != nil {
			return nil, err
		}
		defer s.Close()
	}
	guard := a.overwriteGuard(request.Force)
	if err := guard.check(s, []string{request.Run, request.Baseline}, outputFile{path: request.Output}); err != nil {
		return nil, err
	}
	surveys, err := a.surveyFailures(ctx, request, s)
	if err != nil {
		return nil, err
	}
	var unexplained []*failures.Failure
	for _, survey := range surveys {
		unexplained = append(unexplained, survey.Unexplained...)
	}
	result, grouping := &FailuresResult{}, &failures.Grouping{}
	if request.DryRun {
		result.Estimate = &Estimate{Subject: "grouping " + eval.Count(len(unexplained), "output")}
	}
	if len(unexplained) > 0 {
		if grouping, err = a.groupFailures(ctx, request, s, unexplained, result); err != nil {
			return nil, err
		}
	}
	if request.DryRun {
		return result, nil
	}
	grouping.Apply()
	if result.Report = surveys[0].Report(grouping.Kinds); len(unexplained) > 0 {
		result.Report.Judge = s.JudgeModel
	}
	if request.Baseline != "" {
		result.Report.Baseline = failures.Compare(surveys[1], surveys[0])
	}
	if request.Output != "" {
		if err = runfile.WriteJSON(request.Output, result.Report); err == nil {
			a.note("wrote %s", request.Output)
		}
	}
	if share := grouping.NotJudged(); share > 0 && share > s.MaxErrorRate {
		const tooMany = "%.1f%% of the outputs could not be judged, which is over max_error_rate (%g)"
		err = errors.Join(err, fmt.Errorf(tooMany, 100*share, s.MaxErrorRate))
	}
	return result, err
}

// surveyFailures returns the survey of the run, and then that of the baseline if there is one. s may be nil.
func (a *App) surveyFailures(ctx context.Context, request FailuresRequest, s *suite.Suite) (surveys []*failures.Survey, _ error) {
	names, options := []string{request.Run}, failures.Options{ForJudge: s != nil && !request.NoJudge}
	if request.Baseline != "" {
		names = append(names, request.Baseline)
	}
	options.ForBaseline = slices.ContainsFunc(names, func(name string) bool { return runfile.DetectKind(name) == runfile.BaselineFile })
	for _, name := range names {
		run, err := a.openOutputs(ctx, name, s)
		if err != nil {
			return nil, err
		}
		if run.Status != eval.Complete {
			a.warn("run %s is %s, so its counts are partial", run.ID, run.Status)
		}
		survey, err := failures.NewSurvey(run, options)
		if err != nil {
			return nil, err
		}
		surveys = append(surveys, survey)
	}
	return surveys, nil
}

// openOutputs opens a run file or a stored run, or else takes a dataset's recorded outputs as a run with no scores.
func (a *App) openOutputs(ctx context.Context, name string, s *suite.Suite) (*eval.Run, error) {
	switch {
	case runfile.DetectKind(name) != runfile.OtherFile:
		return runfile.Open(name)
	case fileExists(name) || filepath.Ext(name) != "":
		source := dataset.Source{Path: name, Recorded: true}
		if s != nil && sameFile(s.Dataset, name) {
			source = s.DatasetSource()
		}
		return &eval.Run{Suite: name, Status: eval.Complete, Stream: recordedResults(source)}, nil
	}
	st, err := store.OpenExisting(ctx, a.StoreLocation)
	if err != nil {
		return nil, err
	}
	if st != nil {
		defer st.Close()
	}
	run, err := runToView(ctx, st, name)
	if err == nil {
		run.Results, err = run.AllResults()
	}
	return run, err
}

func recordedResults(source dataset.Source) eval.ResultStream {
	return func(func(string) bool) iter.Seq2[*eval.Result, error] {
		return func(yield func(*eval.Result, error) bool) {
			answered := false
			for c, err := range source.Cases() {
				if err != nil {
					const fix = "give a run file or a dataset with outputs; to make one from a log, use assay dataset from"
					problems, _ := problem.As(err)
					if !answered && fileExists(source.Path) {
						problems = problem.List{problem.InFile(source.Path, "this is neither a run nor a dataset: "+problems[0].Cause, fix)}
					}
					yield(nil, problems)
					return
				}
				for repeat := range max(1, len(c.Trials)) {
					output, err := target.RecordedOutput(c.Trial(repeat))
					result := eval.NewResult(&eval.Sample{Case: c, Repeat: repeat, Output: output})
					if answered = answered || err == nil; err != nil {
						result.Error = "the case has no recorded output that can be read"
					}
					if !yield(&result, nil) {
						return
					}
				}
			}
			if !answered {
				yield(nil, problem.InFile(source.Path, `no case has a recorded "output"`,
					"run a suite on this dataset, and give its run file"))
			}
		}
	}
}

// groupFailures has the suite's judge group failures, and notes the bill in result. In a dry run it fills in result's estimate instead.
func (a *App) groupFailures(
	ctx context.Context, request FailuresRequest, s *suite.Suite, unexplained []*failures.Failure, result *FailuresResult,
) (grouping *failures.Grouping, err error) {
	judge := failures.Judge{Model: s.JudgeModel, Concurrency: s.MaxConcurrency}
	session := &judgeSession{suite: s, cost: request.Cost, models: []string{judge.Model}}
	session.id = "failures-" + eval.Fingerprint(s.Name, request.Run, request.Baseline)
	if session.env, err = a.OpenEnv(ctx); err != nil {
		return nil, err
	}
	defer session.env.Store.Close()
	if request.DryRun {
		estimator := runner.NewEstimator(session.env, s, request.Cost)
		judge.Plan(unexplained, func(call llm.PlannedCall) *llm.Reply { return estimator.Estimate(ctx, call, 0) })
		result.Estimate.Models = estimator.Estimates()
		return nil, estimator.EstimateError()
	}
	a.note("asking %s about %s", judge.Model, eval.Count(len(unexplained), "output"))
	err = a.runSession(ctx, session, func(asker llm.Asker, progress func(done, total int)) (err error) {
		grouping, err = judge.Group(ctx, asker, unexplained, progress)
		return err
	})
	if result.Bill = session.bill; err != nil {
		a.reportSpending(err, session.bill, "run the same command again")
		return nil, err
	}
	return grouping, session.finish(ctx)
}
