package runner

import (
	"iter"

	"github.com/assay/assay/internal/eval"
)

// Placeholders returns the job's header with a stream of a dummy result for each case, so that the gate can check its rules
// before any call. Every score that the run could give is there, with no meaningful value.
func (j *Job) Placeholders() (*eval.Run, error) {
	run := j.Header()
	run.Metrics, run.ByTag = map[string]float64{}, map[string]eval.Summary{}
	for _, d := range run.Definitions {
		run.Metrics[d.Name] = d.Max
	}
	run.Stream = func(wanted func(string) bool) iter.Seq2[*eval.Result, error] {
		return func(yield func(*eval.Result, error) bool) {
			for c, err := range j.Selected() {
				if err != nil {
					yield(nil, err)
					return
				}
				if (wanted == nil || wanted(c.ID)) && !yield(j.placeholder(c, run), nil) {
					return
				}
			}
		}
	}
	return run, nil
}

// placeholder returns a case's dummy result, and gives the run a summary for each of its tags.
func (j *Job) placeholder(c *eval.Case, run *eval.Run) *eval.Result {
	result := eval.NewResult(&eval.Sample{Case: c})
	for _, m := range j.Suite.Metrics {
		note := eval.Note{Status: eval.Scored}
		if j.Options.NoJudge && m.Metric.Needs(c).Judge {
			note = eval.Note{Status: eval.Skipped, NoJudge: true}
		}
		for _, score := range m.ScoresWithNote(note) {
			result.Set(score)
		}
	}
	for _, tag := range c.Tags {
		run.ByTag[tag] = run.Summary
	}
	return &result
}
