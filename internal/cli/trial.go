package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
)

// runState is what run and baseline share: score a suite, gate it, and keep the result.
type runState struct {
	config  string
	output  string
	outputs string // --outputs
	work    workFlags
	gate    gateFlags
	guard   overwriteGuard

	distribute distributeFlags
	winRate    *winRateJudge
	// warnings join the run's own.
	warnings []string

	// fit, if set, may set the baseline aside once the job is known.
	fit func(ctx context.Context, baseline *eval.Run, job *runner.Job) (*eval.Run, error)
	// keep writes the command's own file. verdict is nil if the run was not gated.
	keep func(ctx context.Context, x *runner.Execution, baseline *eval.Run, verdict *gate.Report) error
}

func (a *console) run(cmd *cobra.Command, t *runState) error {
	ctx := cmd.Context()
	var problems problem.List
	if !t.work.dryRun {
		problems.Add(problem.Position{}, t.gate.removeOldReport())
	}
	problems.Add(problem.Position{}, t.work.validate(cmd))
	baseline, err := t.gate.readBaseline(cmd)
	problems.Add(problem.Position{}, err)
	if t.outputs != "" {
		t.work.options.Outputs, err = runfile.Read(t.outputs)
		problems.Add(problem.Position{}, err)
	}
	s, err := a.loadSuite(t.config)
	if err == nil {
		defer s.Close()
	}
	if problems.Add(problem.Position{}, err); len(problems) > 0 {
		return problems
	}
	env, err := a.open(ctx)
	if err != nil {
		return err
	}
	defer env.Store.Close()
	job, previous, err := a.prepare(ctx, env, s, t)
	if err != nil {
		return err
	}
	defer job.Close()
	if baseline, err = t.precheck(ctx, baseline, job); err != nil {
		return err
	}
	a.checkDestinations(t.gate.notify, s.Export)
	if t.work.dryRun {
		return a.dryRun(ctx, env, t, job, previous)
	}
	if err := t.guard.checkRun(a, job, t.output, &t.gate, t.outputs, t.fit != nil); err != nil {
		return err
	}
	t.warnings = append(t.warnings, a.staleOutputWarnings(ctx, t, job, previous)...)
	stop, err := a.distribute(ctx, t, env, job)
	if err != nil {
		return err
	}
	defer stop()
	x, err := a.score(ctx, env, job, t.work.spending, previous)
	if x == nil {
		return err
	}
	if err == nil && t.fit != nil {
		baseline, err = t.refreshBaseline(ctx, baseline, job)
	}
	return a.finish(ctx, t, env, job, x, baseline, err)
}

// precheck refuses, before anything is spent, a run that the gate would refuse afterwards.
func (t *runState) precheck(ctx context.Context, baseline *eval.Run, job *runner.Job) (_ *eval.Run, err error) {
	if !t.gate.enabled() {
		return nil, nil
	}
	if job.Options.Outputs == nil {
		if err := job.Suite.CheckFirstTokenRules(job.Options.Variant, job.Options.Model); err != nil {
			return nil, err
		}
	}
	if t.fit != nil && baseline != nil {
		if baseline, err = t.fit(ctx, baseline, job); err != nil {
			return nil, err
		}
	}
	if baseline != nil {
		if t.winRate, err = newWinRateJudge(job); err != nil {
			return nil, err
		}
	}
	return baseline, t.precheckGate(ctx, baseline, job)
}

// precheckGate returns what would keep the gate from comparing the job's run with a baseline, which may be nil.
func (t *runState) precheckGate(ctx context.Context, baseline *eval.Run, job *runner.Job) error {
	planned, err := job.Placeholders()
	if err != nil {
		return err
	}
	return gate.PrecheckCases(ctx, gate.Input{Baseline: baseline, Current: planned, Gate: planned.Gate, Accept: t.gate.accept})
}

// finish gates a scored run, then keeps and reports whatever there is. failure is why the run stopped short, if it did.
func (a *console) finish(ctx context.Context, t *runState, env runner.Env, job *runner.Job, x *runner.Execution, baseline *eval.Run, failure error) error {
	view := report.View{Run: x.Run, Worst: x.Worst}
	x.Run.Warnings = append(x.Run.Warnings, t.warnings...)
	if failure == nil && t.gate.enabled() {
		view.Gate, failure = a.decide(ctx, x, gate.Input{Baseline: baseline, Gate: job.Suite.Gate, Accept: t.gate.accept}, t.winRate)
		x.Run.Accepted = t.gate.accept
	} else if failure == nil {
		failure = warnOfBrokenRules(ctx, job, x)
	}
	if failure = errors.Join(failure, x.Save(ctx)); view.Gate != nil {
		view.Gate.Diff = a.diffSince(ctx, baseline, job, t.gate.report)
		failure = errors.Join(failure, storeVerdict(ctx, env.Store, view.Gate))
	}
	if failure = errors.Join(failure, t.keep(ctx, x, baseline, view.Gate)); failure == nil {
		failure = env.Store.FinishRun(context.WithoutCancel(ctx), x.Run.ID)
	}
	failure = errors.Join(failure, x.Close(ctx))
	if view.Gate == nil && t.gate.enabled() && x.Run.Stopped == "" {
		cause := "the gate was interrupted"
		if problems, ok := problem.As(failure); ok {
			cause = problems[0].Cause
		} else if ctx.Err() == nil {
			cause = failure.Error()
		}
		x.Run.Warnings = append(x.Run.Warnings, "there is no verdict: "+cause)
	}
	verdict := a.conclude(ctx, view, &t.gate)
	a.export(ctx, job.Suite.Export, view)
	if failure == nil {
		return verdict
	}
	switch {
	case errors.Is(failure, pipeline.ErrCostCap):
		a.say("what was paid for is kept: to go on, add --resume and raise --max-cost")
	case ctx.Err() != nil || x.Run.Status == eval.Incomplete && x.Run.Samples > 0:
		a.say("what was paid for is kept: to go on, add --resume")
	}
	return failure
}
