package web

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/template"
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
	run, err := s.openRun(r)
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
	ownSuite := s.suiteNamed(run.Suite)
	if ownSuite != nil {
		if subject, err := calibrate.FindSubject(ownSuite.Metrics, name); err == nil && subject.Fingerprint == d.Fingerprint {
			q.scaleEnds, q.passScore = subject.LabelRange(), subject.PassScore()
		}
	}
	q.MetricLinks, q.Choices = choiceLinks(q.url, "metric", name, names), labelChoices(d, q.scaleEnds, run.meta.ScoreCounts[name] != nil)
	q.read = func(ctx context.Context, position int) (*labelTask, error) {
		c, err := s.readCase(ctx, run.cases, position, nil, run.Run)
		if err != nil {
			return nil, err
		}
		result := c.firstSample()
		if !canLabel(d, result) {
			return nil, store.ErrNotFound
		}
		t := &labelTask{
			Inputs: newInputsView(result.Input, result.Expected, result.Context), Outputs: []string{result.TextWithCalls()},
			score: result.Score(name), row: calibrate.Sheet([]*eval.Result{result}, func(*eval.Result) string { return "" }).Rows[0],
		}
		if delete(t.row, "rubric"); result.Trace != nil {
			t.Timeline, t.Outputs[0] = newTimeline(&result.Output, timelineOptions{}), result.Text
		}
		rubric := calibrate.Instructions(run.Definitions, metricIndex, "")
		if t.fillRubric(rubric, detailsOf(result, run.Definitions).Fields); t.Unseen != "" && ownSuite != nil {
			t.fillRubric(rubric, fieldsInDataset(ownSuite, result, rubric))
		}
		return t, nil
	}
	return q, s.loadLabels(r, q)
}

// fillRubric fills a rubric in as it was for the judge. The case's own fields that it reads are stored with the label, so that
// the judge can score the output again after the case has left the dataset.
func (t *labelTask) fillRubric(rubric string, fields map[string]any) {
	t.Rubric, t.Unseen = rubric, "The judge saw this rubric filled in with fields of the case that are not stored. A new run stores them."
	all := maps.Clone(t.row)
	maps.Copy(all, fields)
	parsed, err := template.Parse(eval.Source{Text: rubric})
	if err != nil {
		return
	}
	shown := map[string]any{"context": strings.Join(t.Inputs.Context, "\n\n"), "rubric": "", "fence": ""}
	for _, name := range []string{"output", "trace", "first", "second"} {
		shown[name] = "(the " + name + ", shown above)"
	}
	if filled, err := parsed.Render(&eval.Case{ID: eval.Text(all["id"]), Fields: all}, shown); err == nil {
		t.Rubric, t.Unseen, t.row = filled, "", all
	}
}

// fieldsInDataset returns the fields that a rubric reads of a result's case, for a run of an earlier version, which did not store them.
func fieldsInDataset(s *suite.Suite, result *eval.Result, rubric string) map[string]any {
	parsed, _ := template.Parse(eval.Source{Text: rubric}) // One that is nil reads nothing.
	for c, err := range s.DatasetSource().Cases() {
		if err == nil && c.ID == result.CaseID && result.MatchesCase(c) {
			return c.OwnFields(parsed.Reads())
		}
	}
	return nil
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
	if ends[1]-ends[0] > 10 {
		steps = roundSteps(ends[0], ends[1])
	}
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

// roundSteps returns round numbers from one end of a long scale to the other, such as 1, 10, 20 and so on to 100.
func roundSteps(low, high float64) []float64 {
	size := math.Ceil((high - low) / 10)
	steps := []float64{low}
	for step := size * math.Round(low/size+1); step < high-size/2; step += size {
		steps = append(steps, step)
	}
	return append(steps, high)
}

func (s *site) pairQueue(r *http.Request) (*labelQueue, error) {
	c, err := s.openComparison(r)
	if err != nil {
		return nil, err
	}
	// A comparison of an earlier version stored no fingerprint of its judge, so the model's name stands in.
	winRate := eval.Definition{Name: eval.WinRate, Max: 1, Judge: c.Judge, Fingerprint: cmp.Or(c.Fingerprint, c.Judge)}
	q := &labelQueue{
		labelledMetric: labelledMetric{Definition: winRate, Suite: c.Suite},
		url:            comparisonURL(c.ID).child("label"), Source: link{Text: "comparison " + c.ID, Href: c.Href()}, items: c.matches,
		Choices: []labelChoice{{"1", "first", "First"}, {"t", "tie", "Tie"}, {"2", "second", "Second"}},
	}
	q.read = func(ctx context.Context, position int) (*labelTask, error) {
		m, err := index.Detail[match](ctx, c.matches, position)
		if err != nil {
			return nil, err
		}
		inputs, err := s.matchInputs(ctx, c, m)
		t := &labelTask{Inputs: inputs, Outputs: []string{m.OutputA, m.OutputB}}
		t.score = eval.Score{Value: m.Score(), Note: eval.Note{Reason: m.Reason}}
		// The sides follow from the texts, so everyone sees a pair the same way round, in any comparison.
		if shuffleKey(m.CaseID, m.OutputA) > shuffleKey(m.CaseID, m.OutputB) && len(m.Orders) == 2 {
			slices.Reverse(t.Outputs)
			t.score.Value, t.score.Reason = 1-m.Score(), m.Orders[1].Reason
		}
		t.row = map[string]any{
			"id": m.CaseID, "input": m.Input, "expected": m.Expected, "context": m.Context, "output_1": t.Outputs[0],
			"output_2": t.Outputs[1],
		}
		if t.fillRubric(cmp.Or(c.Rubric, "Which output serves the request better?"), m.Fields); c.Rubric == "" {
			t.Unseen = "This comparison stored neither its rubric nor the context and expected answers that the judge saw. Compare again."
		}
		return t, err
	}
	return q, s.loadLabels(r, q)
}
