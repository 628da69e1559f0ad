package app

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

// labelledSample is a labelled output, with its score if the run has that already.
type labelledSample struct {
	calibrate.Item
	sample *eval.Sample
}

// labelledSamples pairs each label with its output, and checks that those with no score yet can be given one.
func (c *calibration) labelledSamples(subject calibrate.Subject, labels calibrate.Labels) ([]labelledSample, error) {
	var results []*eval.Result
	if c.run != nil {
		if d, _ := c.run.Definition(subject.Name); d.Fingerprint != subject.Fingerprint || d.Audit != subject.Audit {
			return nil, problem.InFile(c.RunFile, "this run was not scored with the suite's present "+subject.Name,
				"score it again with assay run --outputs, and give the new run")
		}
		var err error
		if results, err = calibrate.FindResults(labels.Rows, c.run); err != nil {
			return nil, err
		}
	}
	var problems problem.List
	samples := make([]labelledSample, len(labels.Rows))
	for i, row := range labels.Rows {
		t := &samples[i]
		t.sample = recordedSample(row.Case)
		if c.session.suite.ScoresRecordedOutputs() {
			t.sample.Output, _ = row.Case.RecordedOutput()
		}
		t.sample.TraceDropped = t.sample.Trace == nil && calibrate.HasTraceCell(row.Case)
		t.CaseID, t.Input, t.Label = row.Case.ID, row.Case.Input(), row.Label
		if results != nil {
			r := results[i]
			t.CaseID, t.sample.Output, t.sample.Repeat, t.Score = r.CaseID, r.Output, r.Repeat, r.Score(subject.Name)
		}
		t.Output = t.sample.Text
		if !t.Score.Status.HasValue() {
			problems.AddAt(row.Case.Position, missingForScoring(subject, t.sample).Err())
		}
	}
	// A spreadsheet cannot tell an empty output from none, so only a missing column is a problem.
	if results == nil && !slices.ContainsFunc(labels.Rows, func(row calibrate.Labelled) bool {
		output, _ := row.Case.RecordedOutput()
		return row.Case.Has("output") || output.ToolCalls != nil || output.Trace != nil || output.Documents != nil
	}) {
		problems = append(problems, problem.InFile(c.Labels, `no row has an "output"`,
			"add the output that each label is about, or give --run"))
	}
	return samples, problems.Err()
}

// recordedSample takes a row's own output as a sample.
func recordedSample(row *eval.Case) *eval.Sample {
	return &eval.Sample{Case: row, Output: eval.Output{Text: row.Text("output"), Context: row.Context}}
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
		needs.Problems = append(needs.Problems, problem.New(
			fmt.Sprintf("case %q has no %q field, which %s needs", sample.Case.ID, field, subject.Name),
			fmt.Sprintf("add %q to this row", field)))
	}
	return needs.Problems
}

// planCalls lists the calls that scoring the samples takes. It also shows their cases to a metric that must see them all first.
func planCalls(subject calibrate.Subject, samples []labelledSample) (planned []llm.PlannedCall) {
	for _, s := range samples {
		if observer, ok := subject.Built.Metric.(metric.Observer); ok {
			observer.Observe(s.sample.Case)
		}
		if planner, ok := subject.Built.Metric.(metric.Planner); ok && !s.Score.Status.HasValue() {
			planned = append(planned, planner.Plan(&metric.Input{Sample: s.sample, Unfiltered: true})...)
		}
	}
	return planned
}
