package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/target"
)

// TaskRunner does the tasks of a distributed run on a worker. It needs no dataset, since each task carries its case.
type TaskRunner struct {
	job     *Job
	stack   *pipeline.Stack
	sampler *sampler // nil when the outputs come from an earlier run
}

// NewTaskRunner builds the target of the run with this header, and starts nothing. It refuses a target or metric whose files on
// this machine differ from those of the run. config says how to call the models, and has the run's journal.
func NewTaskRunner(s *suite.Suite, run *eval.Run, config pipeline.Config) (*TaskRunner, error) {
	options := Options{Repeats: run.Setup.Repeats, NoJudge: run.Setup.NoJudge}
	j := &Job{Suite: s, Options: options, scorer: NewScorer(s.Metrics, s.KeepThoughts)}
	r := &TaskRunner{job: j, stack: pipeline.New(config)}
	var problems problem.List
	differs := func(at problem.Position, what string) {
		problems = append(problems, problem.At(at,
			fmt.Sprintf("the files or settings of %s are missing here, or differ from those of the run", what),
			"give this machine the same files in "+s.Dir+", and the same base URLs in its environment"))
	}
	for _, m := range s.Metrics {
		if slices.ContainsFunc(run.Definitions, func(d eval.Definition) bool {
			return d.Name == m.Name() && d.Fingerprint != m.Definitions[0].Fingerprint
		}) {
			differs(m.Position, m.Name())
		}
	}
	if run.Setup.OutputsOf == "" {
		var err error
		if j.target, err = s.Target(run.Variant, run.Setup.Model); err != nil {
			return nil, err
		}
		r.sampler = j.newSampler(config.Journal)
		if r.sampler.setup.Fingerprint != run.Setup.Fingerprint {
			differs(s.At("target"), "the target")
		}
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems, j.Close())
	}
	return r, nil
}

// HasObservers reports whether any metric must see every case before it scores one.
func (j *Job) HasObservers() bool {
	return slices.ContainsFunc(j.Suite.Metrics, func(m *metric.Built) bool {
		_, observes := m.Metric.(metric.Observer)
		return observes
	})
}

// Observe shows a case to the metrics that must see the whole dataset first.
func (r *TaskRunner) Observe(c *eval.Case) {
	for _, m := range r.job.Suite.Metrics {
		if observer, ok := m.Metric.(metric.Observer); ok {
			observer.Observe(c)
		}
	}
}

// RunsCode reports whether doing the run's tasks starts a program. A case's own checks may name one,
// so the answer covers these cases and those seen before.
func (r *TaskRunner) RunsCode(cases ...*eval.Case) bool {
	s := r.job.Suite
	for _, c := range cases {
		r.job.scorer.steps(c, nil) // builds the case's checks
	}
	return s.MetricsRunCode() || target.RunsToolFunctions(r.job.target) ||
		r.sampler != nil && r.sampler.setup.Kind == eval.AppTarget && s.RunsCode()
}

// Preflight finds what would fail every task, such as a missing key for one of models.
func (r *TaskRunner) Preflight(ctx context.Context, models []string) error {
	if err := r.stack.Check(models...); err != nil {
		return err
	}
	return r.job.Preflight(ctx)
}

// Concurrency returns how many tasks to run at the same time.
func (r *TaskRunner) Concurrency() int { return r.job.concurrency() }

// Do does one task. If the target or a metric fails, the result says so. Do returns an error only when the whole run must stop.
func (r *TaskRunner) Do(ctx context.Context, t Task) (eval.Result, error) {
	opts := ScoreOptions{Asker: r.stack, NoJudge: r.job.Options.NoJudge, Only: t.Only, Unfiltered: t.Unfiltered}
	if !t.ForGate {
		opts.OnSaving = r.stack.RecordSkipped
	}
	if t.Resumption > 0 {
		opts.Asker = retryUnusable{opts.Asker, t.Resumption}
	}
	if t.Old != nil {
		return r.job.rescore(ctx, t.Case, *t.Old, opts)
	}
	return r.sampler.Sample(ctx, r.stack, target.Call{Case: t.Case, Repeat: t.Repeat, Fresh: t.Fresh}, opts)
}

// Report returns this worker's usage and warnings so far.
func (r *TaskRunner) Report() WorkerReport {
	report := WorkerReport{Usage: append(r.stack.Usage(), r.sampler.Usage()...), Diagnostics: r.stack.Diagnostics()}
	report.Warnings = target.RunWarnings(r.job.target)
	for _, m := range r.job.Suite.Metrics {
		if warner, ok := m.Metric.(metric.Warner); ok {
			report.Warnings = append(report.Warnings, warner.Warnings()...)
		}
	}
	return report
}

// Close ends the target's processes. The suite stays open.
func (r *TaskRunner) Close() error { return r.job.Close() }
