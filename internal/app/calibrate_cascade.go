package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge"
	"github.com/assay/assay/internal/metric/judge/judgekit"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/problem"
)

// calibrateCascade has both models of a cascade judge a random sample, and proposes the range to escalate.
func (c *calibration) calibrateCascade(ctx context.Context) (*CalibrateResult, error) {
	subject, err := calibrate.FindSubject(c.session.suite.Metrics, c.Metric)
	if err != nil {
		return nil, err
	}
	var small, strong *judge.Judge
	if subject.Judge != nil {
		small, strong = subject.Judge.CascadeJudges()
	}
	if small == nil {
		return nil, problem.At(subject.Built.Position, subject.Name+" has no cascade",
			"name the small model to try, as in cascade: {model: claude-haiku-4-5-20251001}")
	}
	samples, err := c.cascadeSamples(subject)
	if err != nil {
		return nil, err
	}
	var planned []llm.PlannedCall
	for _, sample := range samples {
		planned = slices.Concat(planned, small.Plan(&metric.Input{Sample: sample}), strong.Plan(&metric.Input{Sample: sample}))
	}
	if c.DryRun {
		return c.estimate(ctx, planned)
	}
	var both []calibrate.CascadeScores
	err = c.runJudges(ctx, planned, func(asker llm.Asker, progress func(done, total int)) (err error) {
		both, err = judgekit.JudgeAll(ctx, samples, c.session.suite.MaxConcurrency, progress,
			func(ctx context.Context, sample *eval.Sample) (calibrate.CascadeScores, error) {
				return judgeByBoth(ctx, small, strong, &metric.Input{Sample: sample, Asker: asker})
			})
		return err
	})
	if err != nil {
		return nil, err
	}
	// Both models judged every sample, so the small one's calls saved nothing.
	c.session.bill.Savings = slices.DeleteFunc(c.session.bill.Savings, func(s eval.Saving) bool { return s.By == eval.ByCascade })
	p := calibrate.ProposeCascade(both, strong.Values()[0], c.CascadeTarget)
	p.Metric, p.Small, p.Strong = subject.Name, planned[0].Request.Model, subject.Definition.Judge
	return &CalibrateResult{Proposal: p, Bill: c.session.bill}, c.save(ctx, p, float64(p.Errored)/float64(len(samples)))
}

func judgeByBoth(ctx context.Context, small, strong *judge.Judge, in *metric.Input) (calibrate.CascadeScores, error) {
	cheap, err := small.Score(ctx, in)
	if err != nil && !errors.Is(err, llm.ErrPending) {
		return calibrate.CascadeScores{}, err
	}
	expensive, strongErr := strong.Score(ctx, in)
	if err := cmp.Or(strongErr, err); err != nil {
		return calibrate.CascadeScores{}, err
	}
	return calibrate.CascadeScores{Small: cheap[0], Strong: expensive[0]}, nil
}

// cascadeSamples picks outputs that the judge would see from --run, or else from those recorded in --labels or the dataset.
func (c *calibration) cascadeSamples(subject calibrate.Subject) (samples []*eval.Sample, _ error) {
	cases, run := suiteCases(c.session.suite), c.run
	if run == nil {
		if c.Labels == "" {
			c.Labels, c.Encoding = c.session.suite.Dataset, c.session.suite.Encoding
		}
		rows, err := c.fileRows()
		if err != nil {
			return nil, err
		}
		run = &eval.Run{}
		for _, row := range rows {
			if cases[row.ID] = row; row.Has("output") {
				run.Results = append(run.Results, eval.NewResult(recordedSample(row)))
			}
		}
	}
	var problems problem.List
	for _, r := range calibrate.PickSamples(run, len(run.Results), 1) {
		row, err := pairwise.CaseOf(r, cases)
		if err != nil {
			return nil, err
		}
		if len(samples) < c.CascadeSamples && r.Score(subject.Name).Status != eval.FailedRequired && subject.Built.Metric.Needs(row).Judge {
			samples = append(samples, &eval.Sample{Case: row, Repeat: r.Repeat, Output: r.Output})
			problems.AddAt(row.Position, missingForScoring(subject, samples[len(samples)-1]).Err())
		}
	}
	if len(samples) == 0 {
		return nil, problem.New(fmt.Sprintf("there are no outputs for the two models of %s to judge", subject.Name), "give --run RUN")
	}
	return samples, problems.Err()
}
