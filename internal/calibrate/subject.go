package calibrate

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge"
	"github.com/assay/assay/internal/problem"
)

// Subject is the metric value that is being calibrated.
type Subject struct {
	eval.Definition
	Built *metric.Built
	// Judge is the judge that scores the value, or nil if there is none.
	Judge *judge.Judge
}

// FindSubject finds the value with this name among a suite's metrics. With no name, it takes the value
// of the only judge, or else of the only metric. The error is a problem.Problem.
func FindSubject(metrics []*metric.Built, name string) (Subject, error) {
	var subjects []Subject
	var definitions []eval.Definition
	for _, m := range metrics {
		inner := m.Metric
		if outer, ok := inner.(interface{ Judge() metric.Metric }); ok {
			inner = outer.Judge()
		}
		j, _ := inner.(*judge.Judge)
		for _, d := range m.Definitions {
			subjects, definitions = append(subjects, Subject{d, m, j}), append(definitions, d)
		}
	}
	index, err := FindDefinition(definitions, name)
	if err != nil {
		return Subject{}, err
	}
	return subjects[index], nil
}

// Candidates returns the values that labels are likely to be about: the judges'
// main values, or with no judge those of every metric.
func Candidates(definitions []eval.Definition) []string {
	var mains, judged []string
	for _, d := range definitions {
		if d.Main {
			mains = append(mains, d.Name)
		}
		if d.Main && d.Judge != "" {
			judged = append(judged, d.Name)
		}
	}
	if len(judged) > 0 {
		return judged
	}
	return mains
}

// FindDefinition is like FindSubject, but searches definitions, such as a run's, and returns an index.
func FindDefinition(definitions []eval.Definition, name string) (int, error) {
	var names []string
	for _, d := range definitions {
		if !d.AggregateOnly {
			names = append(names, d.Name)
		}
	}
	switch mains := Candidates(definitions); {
	case name == "" && len(mains) == 1:
		name = mains[0]
	case name == "":
		return 0, problem.New("there is more than one metric that labels could be about", "add --metric, and "+eval.Suggest("", mains))
	case !slices.Contains(names, name):
		return 0, problem.New(fmt.Sprintf("no metric gives each output a value named %q", name), eval.Suggest(name, names))
	}
	return slices.IndexFunc(definitions, func(d eval.Definition) bool { return d.Name == name }), nil
}

// PassScore returns the lowest score that counts as a pass: the metric's own min, or
// else three quarters of the way up a judge's scale and the top of any other.
func (s Subject) PassScore() float64 {
	switch {
	case s.Main && s.Built.Common.Not:
		return s.Max
	case s.Main && s.Built.Common.Min != nil:
		return *s.Built.Common.Min
	case s.Max > 1 || s.wrapsJudge():
		return s.Min + 0.75*(s.Max-s.Min)
	}
	return s.Max
}

// wrapsJudge reports whether the metric rescales a judge of its own, as by_type does.
func (s Subject) wrapsJudge() bool { return s.Judge != nil && s.Built.Metric != metric.Metric(s.Judge) }

// LabelRange returns the scale that people grade on: the one in the judge's rubric, or else the value's own.
func (s Subject) LabelRange() [2]float64 {
	d := s.Definition
	if s.wrapsJudge() {
		d = s.Judge.Values()[0]
	}
	return [2]float64{d.Min, d.Max}
}

// Assess compares the subject's scores with labels. The report has the fingerprint that the subject's
// judge checks when it reads a calibration. It leaves out the cases that were scored without the judge.
func (s Subject) Assess(items []Item, scale Scale, minKappa float64) *Report {
	d := s.Definition
	if s.Judge != nil {
		d.Fingerprint, items = s.Judge.Values()[0].Fingerprint, slices.Clone(items)
		for i := range items {
			if score := &items[i].Score; score.Status == eval.Scored && score.Judge == "" && s.wrapsJudge() {
				score.Status = eval.Skipped
			}
		}
	}
	return Assess(items, d, scale, minKappa)
}
