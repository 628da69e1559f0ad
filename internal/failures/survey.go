// Package failures groups a run's failures into kinds. Package detect finds the kinds that need no model, and a Judge groups the
// failures that remain. Every count comes from assigning each failure to a kind, never from a model's estimate.
package failures

import (
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/detect"
	"github.com/assay/assay/internal/runfile"
)

// The groups of cases that are not kinds. No kind can have these names, since a kind's name is trimmed.
const (
	noKind    = " no kind"
	notJudged = " not judged"
	errored   = " errored"
)

// maxExamples is how many examples a kind has.
const maxExamples = 3

// Survey is the failures of one run.
type Survey struct {
	Run *eval.Run
	// Unexplained has the samples that failed with no kind so far. If the run has no scores, it has every sample with no kind.
	Unexplained []*Failure

	scored, forBaseline bool
	cases               []*surveyedCase
	examples            map[string][]Example
	// measuredBy gives the value whose scores showed a kind, if any did.
	measuredBy map[string]string
}

// surveyedCase counts a case's samples that were answered, and those in each kind or group.
type surveyedCase struct {
	id, hash string
	answered int
	samples  map[string]int
	// asBaseline has a kind for each sample that would still show it in a baseline.
	asBaseline []string
}

// Failure is a sample for a judge to describe and assign. Its texts are cut to what a judge is shown.
type Failure struct {
	input, output, expected, context, scores string
	// known is false if no score says that the sample failed.
	known   bool
	example Example
	of      *surveyedCase
	survey  *Survey
}

// Example is one sample of a kind.
type Example struct {
	CaseID string `json:"case_id"`
	Input  string `json:"input"`
	Output string `json:"output"`
	// Evidence says what shows the failure.
	Evidence string `json:"evidence"`
	// Step is the number, from 1, of the first wrong step of the sample's trace, or 0.
	Step int `json:"step,omitzero"`
}

// Options say how a run is surveyed.
type Options struct {
	// ForJudge keeps the Unexplained samples.
	ForJudge bool
	// ForBaseline prepares a comparison with a baseline, which keeps no traces and no reasons. Those must then count on neither side.
	ForBaseline bool
}

// NewSurvey finds the kinds that need no model.
func NewSurvey(run *eval.Run, o Options) (*Survey, error) {
	s := &Survey{Run: run, forBaseline: o.ForBaseline, examples: map[string][]Example{}, measuredBy: map[string]string{}}
	s.scored = slices.ContainsFunc(run.Definitions, func(d eval.Definition) bool {
		_, has := run.Metrics[d.Name]
		return d.Main && has
	})
	finder := detect.ForRun(run)
	for r, err := range run.EachResult(nil) {
		if err != nil {
			return nil, err
		}
		if len(s.cases) == 0 || s.cases[len(s.cases)-1].id != r.CaseID {
			s.cases = append(s.cases, &surveyedCase{id: r.CaseID, hash: r.CaseHash})
		}
		c := s.cases[len(s.cases)-1]
		if s.add(c, r, finder.Find(r), o.ForJudge); o.ForBaseline {
			for _, finding := range finder.Find(new(runfile.ForBaseline(*r))) {
				c.asBaseline = append(c.asBaseline, finding.Kind)
			}
		}
	}
	return s, nil
}

func (s *Survey) add(c *surveyedCase, r *eval.Result, found []detect.Finding, forJudge bool) {
	if r.Error != "" {
		s.count(c, errored, exampleOf(r, r.Error, 0))
		return
	}
	c.answered++
	for _, finding := range found {
		if s.count(c, finding.Kind, exampleOf(r, finding.Evidence, finding.Step)); finding.Metric != "" {
			s.measuredBy[finding.Kind] = finding.Metric
		}
	}
	scores := failingScores(r, s.Run.Definitions)
	switch {
	case found != nil:
	case forJudge && (scores != "" || !s.scored):
		f := newFailure(r, scores)
		f.of, f.survey = c, s
		s.Unexplained = append(s.Unexplained, f)
	case scores != "":
		s.count(c, noKind, exampleOf(r, scores, 0))
	}
	if r.Errored() {
		s.count(c, errored, exampleOf(r, firstScoreError(r, s.Run.Definitions), 0))
	}
}

func (s *Survey) count(c *surveyedCase, kind string, example Example) {
	if c.samples == nil {
		c.samples = map[string]int{}
	}
	if c.samples[kind]++; c.samples[kind] == 1 && len(s.examples[kind]) < maxExamples {
		s.examples[kind] = append(s.examples[kind], example)
	}
}

func exampleOf(r *eval.Result, evidence string, step int) Example {
	const limit = 500
	output := r.Text
	if output == "" || r.Trace == nil {
		output = r.ReportText()
	}
	return Example{r.CaseID, eval.Clip(eval.LastTurn(r.Input), limit), eval.Clip(output, limit), eval.Clip(evidence, limit), step}
}

func firstScoreError(r *eval.Result, definitions []eval.Definition) string {
	for _, d := range definitions {
		if score := r.Score(d.Name); score.Status == eval.Errored {
			return d.Name + ": " + score.Reason
		}
	}
	return ""
}
