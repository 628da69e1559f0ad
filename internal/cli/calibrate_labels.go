package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge/verdict"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runner"
)

// calibrateLabels measures a metric, or the pairwise judge if the rows hold pairs.
func (a *console) calibrateLabels(ctx context.Context, c *calibration) error {
	rows, err := c.fileRows()
	if err != nil {
		return err
	}
	paired := len(rows) > 0 && !slices.ContainsFunc(rows, func(row *eval.Case) bool { _, _, ok := calibrate.Outputs(row); return !ok })
	if c.metric == eval.WinRate || c.metric == "" && paired {
		return a.calibratePairs(ctx, c, rows)
	}
	subject, err := calibrate.Choose(c.judging.suite.Metrics, c.metric)
	if err != nil {
		return err
	}
	if subject.Judge != nil {
		c.setSuiteFile(subject.Judge.CalibrationFile())
	}
	if c.labels == "" {
		if rows, err = c.storedRows(ctx, subject.Name); err != nil {
			return err
		}
	}
	labels, err := c.readLabels(rows, subject)
	if err != nil {
		return err
	}
	items, err := a.scoreLabelled(ctx, c, subject, labels)
	if items == nil || err != nil {
		return err
	}
	r := subject.Assess(items, labels.Scale, c.minKappa)
	if c.run != nil {
		r.Corrected = calibrate.Correct(c.run, items, subject.Definition, labels.Scale)
	}
	return a.finishCalibration(ctx, c, r, labels)
}

// fileRows reads --labels. It returns no rows if that is not given.
func (c *calibration) fileRows() (rows []*eval.Case, _ error) {
	if c.labels == "" {
		return nil, nil
	}
	var problems problem.List
	cases := suiteCases(c.judging.suite)
	for row, err := range dataset.ReadRows(c.labels, c.encoding) {
		if problems.Add(problem.Position{File: c.labels}, err); err == nil {
			rows = append(rows, calibrate.Complete(row, cases))
		}
	}
	return rows, problems.Err()
}

// storedRows reads the labels that were entered on the web page.
func (c *calibration) storedRows(ctx context.Context, name string) (rows []*eval.Case, _ error) {
	stored, err := c.judging.env.Store.Labels(ctx, c.judging.suite.Name, name)
	if err != nil {
		return nil, err
	}
	if len(stored) == 0 {
		return nil, flagProblem(fmt.Sprintf("the store has no labels for %s", name), "give --labels FILE; assay dataset sample writes a sheet to fill in")
	}
	cases := suiteCases(c.judging.suite)
	for _, label := range stored {
		var fields map[string]any
		decoder := json.NewDecoder(bytes.NewReader(label.Row))
		decoder.UseNumber()
		if err := decoder.Decode(&fields); err != nil {
			return nil, fmt.Errorf("stored label %s: %w", label.Key, err)
		}
		row, err := eval.NewCase(fields, problem.Position{File: "stored label " + label.Key})
		if err != nil {
			return nil, err
		}
		rows = append(rows, calibrate.Complete(row, cases))
	}
	if c.run != nil {
		// The store gathers labels of many runs.
		rows = calibrate.Within(rows, c.run)
	}
	return rows, nil
}

func (c *calibration) readLabels(rows []*eval.Case, subject calibrate.Subject) (calibrate.Labels, error) {
	ends, pass := subject.Ends(), c.pass
	if c.labelScale != nil {
		ends = [2]float64(c.labelScale)
	}
	if math.IsNaN(pass) {
		pass = subject.Pass()
	} else if pass < subject.Min || pass > subject.Max {
		cause := fmt.Sprintf("--pass is %g, and %s runs from %g to %g", pass, subject.Name, subject.Min, subject.Max)
		return calibrate.Labels{}, flagProblem(cause, "give a score on the metric's scale")
	}
	return calibrate.ReadLabels(rows, subject.Definition, pass, ends)
}

// labelledSample is a labelled output, with its score if the run has that already.
type labelledSample struct {
	calibrate.Item
	sample *eval.Sample
}

// scoreLabelled gives each labelled output its score. It returns none after a dry run.
func (a *console) scoreLabelled(ctx context.Context, c *calibration, subject calibrate.Subject, labels calibrate.Labels) (items []calibrate.Item, _ error) {
	tasks, err := c.labelledSamples(subject, labels)
	if err != nil {
		return nil, err
	}
	var planned []llm.Planned
	for _, t := range tasks {
		if observer, ok := subject.Built.Metric.(metric.Observer); ok {
			observer.Observe(t.sample.Case)
		}
		if planner, ok := subject.Built.Metric.(metric.Planner); ok && !t.Score.Status.HasValue() {
			planned = append(planned, planner.Plan(&metric.Input{Sample: t.sample, Unfiltered: true})...)
		}
	}
	if p, ok := subject.Built.Metric.(metric.Preflighter); ok && !c.work.dryRun {
		if err := p.Preflight(ctx, math.MaxInt32); err != nil { // repeats matter only to aggregates
			return nil, err
		}
	}
	scorer := runner.NewScorer(c.judging.suite.Metrics, c.judging.suite.KeepThoughts)
	_, err = a.judgeOrEstimate(ctx, c, planned, func(asker llm.Asker, progress func(done, total int)) (err error) {
		how := runner.Scoring{Asker: asker, Unfiltered: true, SkipUnmet: true, Only: []string{subject.Name}}
		items, err = verdict.All(ctx, tasks, c.judging.suite.MaxConcurrency, progress, func(ctx context.Context, t labelledSample) (calibrate.Item, error) {
			if t.Score.Status.HasValue() {
				return t.Item, nil
			}
			result, err := scorer.Score(ctx, t.sample, how)
			t.Score = result.Score(subject.Name)
			return t.Item, err
		})
		return err
	})
	return items, err
}

// labelledSamples pairs each label with its output, and checks that those with no score yet can be given one.
func (c *calibration) labelledSamples(subject calibrate.Subject, labels calibrate.Labels) ([]labelledSample, error) {
	var results []*eval.Result
	if c.run != nil {
		if d, _ := c.run.Definition(subject.Name); d.Fingerprint != subject.Fingerprint || d.Audit != subject.Audit {
			return nil, problem.Problem{
				Position: problem.Position{File: c.runPath}, Cause: fmt.Sprintf("this run was not scored with the suite's present %s", subject.Name),
				Fix: "score it again with assay run --outputs, and give the new run",
			}
		}
		var err error
		if results, err = calibrate.Locate(labels.Rows, c.run); err != nil {
			return nil, err
		}
	}
	var problems problem.List
	tasks := make([]labelledSample, len(labels.Rows))
	for i, row := range labels.Rows {
		t := &tasks[i]
		t.sample = &eval.Sample{Case: row.Case, Output: eval.Output{Text: row.Case.Text("output"), Context: row.Case.Context}}
		if c.judging.suite.ScoresRecorded() {
			t.sample.ToolCalls, _ = row.Case.RecordedCalls()
		}
		t.CaseID, t.Input, t.Label = row.Case.ID, row.Case.Input(), row.Label
		if results != nil {
			r := results[i]
			t.CaseID, t.sample.Output, t.sample.Draw, t.Score = r.CaseID, r.Output, r.Draw, r.Score(subject.Name)
		}
		t.Output = t.sample.Text
		if !t.Score.Status.HasValue() {
			problems.Add(row.Case.Position, missingForScoring(subject, t.sample).Err())
		}
	}
	// A spreadsheet cannot tell an empty output from none, so only a missing column is a fault.
	if results == nil && !slices.ContainsFunc(labels.Rows, func(row calibrate.Labelled) bool {
		calls, _ := row.Case.RecordedCalls()
		return row.Case.Has("output") || calls != nil
	}) {
		problems = append(problems, problem.Problem{Position: problem.Position{File: c.labels}, Cause: `no row has an "output"`, Fix: "add the output that each label is about, or give --run"})
	}
	return tasks, problems.Err()
}

// missingForScoring lists what a sample is missing for the subject to score it.
func missingForScoring(subject calibrate.Subject, sample *eval.Sample) problem.List {
	needs := subject.Built.Metric.Needs(sample.Case)
	missing := slices.DeleteFunc(slices.Clone(needs.Fields), sample.Case.Has)
	if needs.Context && len(sample.Context) == 0 {
		missing = append(missing, "context")
	}
	if needs.Judge {
		needs.Problems = append(needs.Problems, calibrate.CheckAttachments(sample.Case)...)
	}
	for _, field := range missing {
		needs.Problems = append(needs.Problems, problem.Problem{
			Cause: fmt.Sprintf("case %q has no %q field, which %s needs", sample.Case.ID, field, subject.Name), Fix: fmt.Sprintf("add %q to this row", field),
		})
	}
	return needs.Problems
}
