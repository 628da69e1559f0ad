package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/stats"
)

// labelSet holds the classes that a suite lists, in its order. It is nil if the suite lists none.
type labelSet []label

type label struct{ written, normalized string }

func newLabelSet(written []string) (set labelSet, err error) {
	if written != nil && len(written) < 2 {
		return nil, problem.AtKey("labels", "labels needs at least two classes", "write them as a list, such as [spam, ham]")
	}
	for _, name := range written {
		same := func(l label) bool { return NormalizeLabel(ValueName(l.written)) == NormalizeLabel(ValueName(name)) }
		switch {
		case strings.TrimSpace(name) == "":
			return nil, problem.AtKey("labels", "one of the labels is empty", "remove it, or put it in quotes if it is the word null")
		case slices.ContainsFunc(set, same):
			return nil, problem.AtKey("labels", "labels has "+eval.Quote(name)+" twice", "keep one; letter case is ignored")
		}
		set = append(set, label{name, NormalizeLabel(name)})
	}
	return set, nil
}

// ValueName makes a user's label or key a part of a value's name, which has no spaces.
func ValueName(name string) string { return strings.Join(strings.Fields(NFC(name)), "_") }

func (s labelSet) has(normalized string) bool {
	return slices.ContainsFunc(s, func(l label) bool { return l.normalized == normalized })
}

func (s labelSet) normalized() (names []string) {
	for _, l := range s {
		names = append(names, l.normalized)
	}
	return names
}

func (s labelSet) valueNames() (names []string) {
	for _, l := range s {
		name := ValueName(l.written)
		names = append(names, "precision_"+name, "recall_"+name, "f1_"+name)
	}
	return names
}

func (s labelSet) checkExpected(c *eval.Case) error {
	for _, answer := range c.ExpectedAnswers() {
		name := NormalizeLabel(answer)
		if s.has(name) {
			continue
		}
		fix := `add it to "labels"; otherwise, ` + eval.Suggest(name, s.normalized())
		if s.has(strings.TrimSuffix(name, ".0")) {
			fix = "labels are compared as text, so save the column as whole numbers"
		}
		return problem.New(fmt.Sprintf(`"expected" of case %q is %s, which is not among the labels`, c.ID, eval.Quote(answer)), fix)
	}
	return nil
}

// explainStrays makes grade's reason say when an output is no label at all.
func (s labelSet) explainStrays(grade func(*metric.Input) (eval.Score, error)) func(*metric.Input) (eval.Score, error) {
	return func(in *metric.Input) (eval.Score, error) {
		score, err := grade(in)
		if score.Value == 0 && !s.has(NormalizeLabel(in.Text)) {
			score.Reason += ", which is none of the labels"
		}
		return score, err
	}
}

// report adds the figures of each label to a summary. A label that no sample expects has no recall, and if none answers with it
// either, it has no figure at all. One that is expected and never answered has a precision of 0, as in scikit-learn, and an interval
// from 0 to 1. Each figure's count of scored samples is its divisor.
func (s labelSet) report(summary *eval.Summary, classes []*class, perSample float64, errored int) {
	names := s.valueNames()
	for _, name := range names {
		summary.Statistics[name] = eval.Statistic{Errored: errored}
	}
	set := func(name string, e stats.Estimate, samples int) {
		summary.Metrics[name] = e.Value
		summary.Statistics[name] = eval.Statistic{Low: &e.Low, High: &e.High, Scored: samples, Errored: errored}
	}
	for i, l := range s {
		at := slices.IndexFunc(classes, func(c *class) bool { return c.label == shortLabel(l.normalized) })
		if at < 0 {
			continue
		}
		c, precision := classes[at], stats.Estimate{High: 1}
		if c.predicted > 0 {
			precision = shareOfSamples(c.correct, c.predicted, perSample)
		}
		set(names[3*i], precision, c.predicted)
		if c.actual > 0 {
			set(names[3*i+1], shareOfSamples(c.correct, c.actual, perSample), c.actual)
		}
		set(names[3*i+2], c.f1(perSample), c.actual+c.predicted-c.correct)
	}
}
