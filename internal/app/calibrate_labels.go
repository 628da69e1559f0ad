package app

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge/judgekit"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
)

// calibrateLabels measures a metric, or the pairwise judge if the rows hold pairs.
func (c *calibration) calibrateLabels(ctx context.Context) (*CalibrateResult, error) {
	rows, err := c.fileRows()
	if err != nil {
		return nil, err
	}
	paired := len(rows) > 0 && !slices.ContainsFunc(rows, func(row *eval.Case) bool { _, _, ok := calibrate.Outputs(row); return !ok })
	if c.Metric == eval.WinRate || c.Metric == "" && paired {
		return c.calibratePairs(ctx, rows)
	}
	subject, err := calibrate.FindSubject(c.session.suite.Metrics, c.Metric)
	if err != nil {
		return nil, err
	}
	if subject.Judge != nil {
		c.suiteFile = c.session.suite.Resolve(subject.Judge.CalibrationFile())
	}
	if c.Labels == "" {
		canScore := func(row *eval.Case) bool {
			return c.run != nil || len(missingForScoring(subject, recordedSample(row))) == 0
		}
		if rows, err = c.storedRows(ctx, subject.Name, canScore); err != nil {
			return nil, err
		}
	}
	labels, err := c.readLabels(rows, subject)
	if err != nil {
		return nil, err
	}
	samples, err := c.labelledSamples(subject, labels)
	if err != nil {
		return nil, err
	}
	planned := planCalls(subject, samples)
	if c.DryRun {
		return c.estimate(ctx, planned)
	}
	items, err := c.scoreLabelled(ctx, subject, samples, planned)
	if err != nil {
		return nil, err
	}
	r := subject.Assess(items, labels.Scale, c.MinKappa)
	if c.run != nil {
		r.Corrected = calibrate.CorrectMean(c.run, items, subject.Definition, labels.Scale)
	}
	return c.finish(ctx, r, labels)
}

// fileRows reads --labels. It returns no rows if that is not given.
func (c *calibration) fileRows() (rows []*eval.Case, _ error) {
	if c.Labels == "" {
		return nil, nil
	}
	var problems problem.List
	cases := suiteCases(c.session.suite)
	source := dataset.Source{Path: c.Labels, Encoding: c.Encoding, DuplicateIDs: true}
	if s := c.session.suite; s.Dataset != "" && runfile.RealPath(s.Dataset) == runfile.RealPath(c.Labels) {
		source.Fields = s.Fields
	}
	for row, err := range source.Cases() {
		if problems.AddAt(problem.Position{File: c.Labels}, err); err == nil {
			rows = append(rows, calibrate.WithCaseFields(row, cases))
		}
	}
	return rows, problems.Err()
}

// storedRows reads the labels that were entered on the web page. It leaves out those that lack what their case used to supply.
func (c *calibration) storedRows(ctx context.Context, name string, canScore func(*eval.Case) bool) (rows []*eval.Case, _ error) {
	stored, err := c.session.env.Store.Labels(ctx, c.session.suite.Name, name)
	if err != nil {
		return nil, err
	}
	if len(stored) == 0 {
		return nil, problem.New(fmt.Sprintf("the store has no labels for %s", name),
			"give --labels FILE; assay dataset sample writes a sheet to fill in")
	}
	cases := suiteCases(c.session.suite)
	var orphans []string
	for _, label := range store.NewestLabels(stored) {
		var fields map[string]any
		if err := eval.DecodeJSON(label.Row, &fields); err != nil {
			return nil, fmt.Errorf("stored label %s: %w", label.Key, err)
		}
		row, err := eval.NewCase(fields, problem.Position{File: "stored label " + label.Key})
		if err != nil {
			return nil, err
		}
		if row = calibrate.WithCaseFields(row, cases); canScore(row) {
			rows = append(rows, row)
		} else {
			orphans = append(orphans, row.ID)
		}
	}
	if orphans != nil {
		c.warn("left out %s whose case has left the dataset or lacks a field that the judge needs: %s",
			eval.Count(len(orphans), "label"), eval.ListFirst(orphans, 5, nil))
	}
	if c.run != nil {
		// The store gathers labels of many runs.
		rows = calibrate.RowsInRun(rows, c.run)
	}
	return rows, nil
}

func (c *calibration) readLabels(rows []*eval.Case, subject calibrate.Subject) (calibrate.Labels, error) {
	ends, pass := subject.LabelRange(), subject.PassScore()
	if c.LabelScale != nil {
		ends = [2]float64(c.LabelScale)
	}
	if c.Pass != nil {
		pass = *c.Pass
	}
	if c.Pass != nil && (pass < subject.Min || pass > subject.Max) {
		cause := fmt.Sprintf("--pass is %g, and %s runs from %g to %g", pass, subject.Name, subject.Min, subject.Max)
		return calibrate.Labels{}, problem.New(cause, "give a score on the metric's scale")
	}
	return calibrate.ReadLabels(rows, subject.Definition, pass, ends)
}

// scoreLabelled gives each labelled output its score.
func (c *calibration) scoreLabelled(
	ctx context.Context, subject calibrate.Subject, samples []labelledSample, planned []llm.PlannedCall,
) (items []calibrate.Item, err error) {
	if p, ok := subject.Built.Metric.(metric.Preflighter); ok {
		if err := p.Preflight(ctx, math.MaxInt32); err != nil { // repeats matter only to aggregates
			return nil, err
		}
	}
	s := c.session.suite
	scorer := runner.NewScorer(s.Metrics, s.KeepThoughts)
	err = c.runJudges(ctx, planned, func(asker llm.Asker, progress func(done, total int)) (err error) {
		how := runner.ScoreOptions{Asker: asker, Unfiltered: true, SkipIfFieldMissing: true, Only: []string{subject.Name}}
		score := func(ctx context.Context, l labelledSample) (calibrate.Item, error) {
			if l.Score.Status.HasValue() {
				return l.Item, nil
			}
			result, err := scorer.Score(ctx, l.sample, how)
			l.Score = result.Score(subject.Name)
			return l.Item, err
		}
		items, err = judgekit.JudgeAll(ctx, samples, s.MaxConcurrency, progress, score)
		return err
	})
	return items, err
}
