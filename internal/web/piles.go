package web

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/web/index"
)

// labelledValues returns the values that a run's outputs can be labelled for: its judges', or with none its main ones.
func labelledValues(run *eval.Run) []eval.Definition {
	scored := slices.DeleteFunc(slices.Clone(run.Definitions), func(d eval.Definition) bool {
		return d.AggregateOnly || run.Statistics[d.Name].Scored == 0 || wrapsJudge(d) && d.Judge == ""
	})
	if slices.ContainsFunc(scored, func(d eval.Definition) bool { return d.Judge != "" }) {
		return slices.DeleteFunc(scored, func(d eval.Definition) bool { return d.Judge == "" })
	}
	return mainValues(scored, len(scored))
}

// wrapsJudge reports whether a value is a judge's only for some cases, and then moved onto a scale of its own.
func wrapsJudge(d eval.Definition) bool { return d.Type == "by_type" }

// worthLabelling reports whether a result's score is the judge's own, and a fair sample: under a prefilter only the audit is.
func worthLabelling(d eval.Definition, r *eval.Result) bool {
	s := r.Score(d.Name)
	return s.Status == eval.Scored && (d.Audit == 0 || s.Audited) && (s.Judge != "" || !wrapsJudge(d))
}

func (s *site) outputsToLabel(r *http.Request) (*pile, error) {
	run, err := s.openRun(r.Context(), r.PathValue("run"))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, d := range labelledValues(run.Run) {
		names = append(names, d.Name)
	}
	name := r.URL.Query().Get("metric")
	if name == "" && len(names) > 0 {
		name = names[0]
	}
	which, err := calibrate.Find(run.Definitions, name)
	if err != nil || name == "" {
		return nil, refusal{http.StatusNotFound, "This run has no scores of " + eval.Quote(name) + " to label."}
	}
	d := run.Definitions[which]
	p := &pile{
		gauge: gauge{Definition: d, Suite: run.Suite, ends: [2]float64{d.Min, d.Max}, pass: d.Max},
		at:    runPlace(run.ID).below("label").with("metric", name), Source: link{Text: "run " + run.ID, Href: runPlace(run.ID).String()}, items: run.cases,
	}
	if wrapsJudge(d) {
		p.ends = [2]float64{1, 5} // the judge's, unless the suite says otherwise
	}
	var known calibrate.Subject
	if own := s.own(run.Suite); own != nil {
		if subject, err := calibrate.Choose(own.Metrics, name); err == nil && subject.Fingerprint == d.Fingerprint {
			known, p.ends, p.pass = subject, subject.Ends(), subject.Pass()
		}
	}
	p.Values, p.Choices = choices(p.at, "metric", name, names), grades(d, p.ends, run.about.Levels[name] != nil)
	p.read = func(ctx context.Context, position int) (*task, error) {
		c, err := s.readCase(ctx, run.cases, position, nil, run.Run)
		if err != nil {
			return nil, err
		}
		result := c.first()
		asked, _ := pairwise.CaseOf(result, nil) // With no case, the rubric stands as it was written.
		t := &task{
			Question: newQuestion(result.Input, result.Expected, result.Context), Outputs: []string{result.InWords()},
			Rubric: calibrate.Instructions(run.Definitions, which, known.Guide(asked)), score: result.Score(name),
			row: calibrate.Sheet([]*eval.Result{result}, func(*eval.Result) string { return "" }).Rows[0],
		}
		delete(t.row, "rubric")
		return t, nil
	}
	return p, nil
}

// grades returns the labels on a scale. whole says that the metric gave only whole scores.
func grades(d eval.Definition, ends [2]float64, whole bool) (all []choice) {
	if whole && ends == [2]float64{0, 1} {
		if d.LowerIsBetter {
			return []choice{{"0", "0", "No"}, {"1", "1", "Yes"}}
		}
		return []choice{{"0", "0", "Fail"}, {"1", "1", "Pass"}}
	}
	steps := calibrate.Scale{Kind: calibrate.Graded, Min: ends[0], Max: ends[1]}.Levels()
	// Keys count up from the lowest label if that is 0 and the next is a whole number, and otherwise from 1.
	keys := "1234567890x"
	if steps[0] == 0 && steps[1] >= 1 {
		keys = "0123456789x"
	}
	for i, step := range steps {
		all = append(all, choice{keys[i : i+1], strconv.FormatFloat(step, 'f', -1, 64), score(step)})
	}
	return all
}

func (s *site) pairsToLabel(r *http.Request) (*pile, error) {
	c, err := s.openComparison(r)
	if err != nil {
		return nil, err
	}
	rubric := "Which output serves the request better?"
	if own := s.own(c.Suite); own != nil && own.Pairwise.Rubric != nil {
		rubric = own.Pairwise.Rubric.Text
	}
	return &pile{
		// A comparison keeps no fingerprint of its judge, so the model's name stands in.
		gauge: gauge{Definition: eval.Definition{Name: eval.WinRate, Max: 1, Judge: c.Judge, Fingerprint: c.Judge}, Suite: c.Suite},
		at:    comparisonPlace(c.ID).below("label"), Source: link{Text: "comparison " + c.ID, Href: c.Href()}, items: c.matches,
		Choices: []choice{{"1", "first", "First"}, {"t", "tie", "Tie"}, {"2", "second", "Second"}},
		read: func(ctx context.Context, position int) (*task, error) {
			m, err := index.Detail[match](ctx, c.matches, position)
			if err != nil {
				return nil, err
			}
			asked, err := s.matchQuestion(ctx, c, m)
			t := &task{Question: asked, Outputs: []string{m.OutputA, m.OutputB}, Rubric: rubric}
			t.score = eval.Score{Value: m.Score(), Note: eval.Note{Reason: m.Reason}}
			if swapped := int64(shuffled(c.ID+" sides", strconv.Itoa(position)))%2 == 1; swapped && len(m.Orders) == 2 {
				slices.Reverse(t.Outputs)
				t.score.Value, t.score.Reason = 1-m.Score(), m.Orders[1].Reason
			}
			t.row = map[string]any{"id": m.CaseID, "input": m.Input, "output_1": t.Outputs[0], "output_2": t.Outputs[1]}
			return t, err
		},
	}, nil
}
