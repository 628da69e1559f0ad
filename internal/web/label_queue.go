package web

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/web/index"
)

// metricsToLabel returns the metrics that a run's outputs can be labelled for: its judges, or its main metrics if it has no judge.
func metricsToLabel(run *eval.Run) []eval.Definition {
	scored := slices.DeleteFunc(slices.Clone(run.Definitions), func(d eval.Definition) bool {
		return d.AggregateOnly || run.Statistics[d.Name].Scored == 0 || isByType(d) && d.Judge == ""
	})
	if slices.ContainsFunc(scored, func(d eval.Definition) bool { return d.Judge != "" }) {
		return slices.DeleteFunc(scored, func(d eval.Definition) bool { return d.Judge == "" })
	}
	return mainMetrics(scored, len(scored))
}

// isByType reports whether the metric is by_type, which calls a judge for only some cases and rescales the judge's score.
func isByType(d eval.Definition) bool { return d.Type == "by_type" }

// canLabel reports whether a sample's score came from the judge itself.
// With a prefilter only the audited samples qualify, because only they were chosen at random.
func canLabel(d eval.Definition, r *eval.Result) bool {
	s := r.Score(d.Name)
	return s.Status == eval.Scored && (d.Audit == 0 || s.Audited) && (s.Judge != "" || !isByType(d))
}

func (s *site) outputQueue(r *http.Request) (*labelQueue, error) {
	run, err := s.openRun(r.Context(), r.PathValue("run"))
	if err != nil {
		return nil, err
	}
	names := metricNames(metricsToLabel(run.Run))
	name := r.URL.Query().Get("metric")
	if name == "" && len(names) > 0 {
		name = names[0]
	}
	metricIndex, err := calibrate.FindDefinition(run.Definitions, name)
	if err != nil || name == "" {
		return nil, httpError{http.StatusNotFound, "This run has no scores of " + eval.Quote(name) + " to label."}
	}
	d := run.Definitions[metricIndex]
	q := &labelQueue{
		labelledMetric: labelledMetric{Definition: d, Suite: run.Suite, scaleEnds: [2]float64{d.Min, d.Max}, passScore: d.Max},
		url:            runURL(run.ID).child("label").with("metric", name),
		Source:         link{Text: "run " + run.ID, Href: runURL(run.ID).String()}, items: run.cases,
	}
	if isByType(d) {
		q.scaleEnds = [2]float64{1, 5} // the judge's default scale
	}
	var subject calibrate.Subject
	if ownSuite := s.suiteNamed(run.Suite); ownSuite != nil {
		if chosen, err := calibrate.FindSubject(ownSuite.Metrics, name); err == nil && chosen.Fingerprint == d.Fingerprint {
			subject, q.scaleEnds, q.passScore = chosen, chosen.LabelRange(), chosen.PassScore()
		}
	}
	q.MetricLinks, q.Choices = choiceLinks(q.url, "metric", name, names), labelChoices(d, q.scaleEnds, run.meta.ScoreCounts[name] != nil)
	q.read = func(ctx context.Context, position int) (*labelTask, error) {
		c, err := s.readCase(ctx, run.cases, position, nil, run.Run)
		if err != nil {
			return nil, err
		}
		result := c.firstSample()
		judgedCase, _ := pairwise.CaseOf(result, nil) // Without a case, the rubric is shown unrendered.
		t := &labelTask{
			Inputs: newInputsView(result.Input, result.Expected, result.Context), Outputs: []string{result.TextWithCalls()},
			Rubric: calibrate.Instructions(run.Definitions, metricIndex, subject.RubricFor(judgedCase)), score: result.Score(name),
			row: calibrate.Sheet([]*eval.Result{result}, func(*eval.Result) string { return "" }).Rows[0],
		}
		if delete(t.row, "rubric"); result.Trace != nil {
			t.Timeline, t.Outputs[0] = newTimeline(&result.Output, timelineOptions{}), result.Text
		}
		return t, nil
	}
	return q, nil
}

// labelChoices returns the labels of a scale. integerScores is set if the metric gave only whole numbers.
func labelChoices(d eval.Definition, ends [2]float64, integerScores bool) (all []labelChoice) {
	if integerScores && ends == [2]float64{0, 1} {
		if d.LowerIsBetter {
			return []labelChoice{{"0", "0", "No"}, {"1", "1", "Yes"}}
		}
		return []labelChoice{{"0", "0", "Fail"}, {"1", "1", "Pass"}}
	}
	steps := calibrate.Scale{Kind: calibrate.Graded, Min: ends[0], Max: ends[1]}.Levels()
	// The shortcuts start at 0 if the scale does and its next label is at least 1. Otherwise they start at 1.
	keys := "1234567890x"
	if steps[0] == 0 && steps[1] >= 1 {
		keys = "0123456789x"
	}
	for i, step := range steps {
		all = append(all, labelChoice{keys[i : i+1], strconv.FormatFloat(step, 'f', -1, 64), report.Score(step)})
	}
	return all
}

func (s *site) pairQueue(r *http.Request) (*labelQueue, error) {
	c, err := s.openComparison(r)
	if err != nil {
		return nil, err
	}
	rubric := "Which output serves the request better?"
	if ownSuite := s.suiteNamed(c.Suite); ownSuite != nil && ownSuite.Pairwise.Rubric != nil {
		rubric = ownSuite.Pairwise.Rubric.Text
	}
	// A comparison stores no fingerprint of its judge, so the judge's model name is used instead.
	winRate := eval.Definition{Name: eval.WinRate, Max: 1, Judge: c.Judge, Fingerprint: c.Judge}
	return &labelQueue{
		labelledMetric: labelledMetric{Definition: winRate, Suite: c.Suite},
		url:            comparisonURL(c.ID).child("label"), Source: link{Text: "comparison " + c.ID, Href: c.Href()}, items: c.matches,
		Choices: []labelChoice{{"1", "first", "First"}, {"t", "tie", "Tie"}, {"2", "second", "Second"}},
		read: func(ctx context.Context, position int) (*labelTask, error) {
			m, err := index.Detail[match](ctx, c.matches, position)
			if err != nil {
				return nil, err
			}
			inputs, err := s.matchInputs(ctx, c, m)
			t := &labelTask{Inputs: inputs, Outputs: []string{m.OutputA, m.OutputB}, Rubric: rubric}
			t.score = eval.Score{Value: m.Score(), Note: eval.Note{Reason: m.Reason}}
			if swapped := int64(shuffleKey(c.ID+" sides", strconv.Itoa(position)))%2 == 1; swapped && len(m.Orders) == 2 {
				slices.Reverse(t.Outputs)
				t.score.Value, t.score.Reason = 1-m.Score(), m.Orders[1].Reason
			}
			t.row = map[string]any{"id": m.CaseID, "input": m.Input, "output_1": t.Outputs[0], "output_2": t.Outputs[1]}
			return t, err
		},
	}, nil
}
