package text

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/stats"
)

const (
	macroF1 = "macro_f1"
	// A confusion matrix shows this many labels, and pools the rest as otherLabel.
	shownLabels = 30
	otherLabel  = "(other)"
	// strayLabel stands for every output that is not among a suite's labels. NormalizeLabel would trim its space, so no label equals it.
	strayLabel = " "
	// A wrong output of more than labelLength characters is free text.
	labelLength = 40
)

type classifyOptions struct {
	Labels []string `json:"labels,omitempty" doc:"Lists the classes. Each gets precision_LABEL, recall_LABEL and f1_LABEL, and any other output is wrong and no class of its own. By default every distinct output is a class."` //nolint:lll
}

// classify is accuracy, with an aggregate over the labels.
type classify struct {
	metric.Stateless
	// main is the final name of the accuracy value.
	main   string
	labels labelSet
}

func newClassify(o classifyOptions, env metric.Env) (metric.Metric, error) {
	labels, err := newLabelSet(o.Labels)
	m := &classify{main: env.Name("accuracy"), Stateless: *Accuracy(), labels: labels}
	if labels != nil {
		m.Check, m.Grade = labels.checkExpected, labels.explainStrays(m.Grade)
	}
	return m, err
}

func (m *classify) Values() []eval.Definition {
	values := metric.UnitValues(nil, m.Name, macroF1)
	if m.labels != nil {
		values[1].Fingerprint = eval.Fingerprint(macroF1, slices.Sorted(slices.Values(m.labels.normalized())))
		values = append(values, metric.UnitValues(nil, m.labels.valueNames()...)...)
	}
	for i := 1; i < len(values); i++ {
		values[i].AggregateOnly = true
	}
	return values
}

func (m *classify) NewAggregate() metric.Aggregate {
	return &labelCounts{main: m.main, labels: m.labels, cells: map[cell]int{}}
}

type cell struct{ truth, predicted string }

// labelCounts counts samples by their true and predicted labels.
type labelCounts struct {
	main           string
	labels         labelSet
	cells          map[cell]int
	cases, samples int
}

func (t *labelCounts) Add(c *eval.Case, results []eval.Result) {
	labels, before := c.ExpectedAnswers(), t.samples
	for i := range results {
		if len(labels) == 0 || !results[i].Score(t.main).Status.HasValue() {
			continue
		}
		predicted := NormalizeLabel(results[i].Text)
		// Of several acceptable labels the truth is the one given, or else the first.
		truth := labels[max(0, slices.IndexFunc(labels, func(label string) bool { return NormalizeLabel(label) == predicted }))]
		at := cell{shortLabel(NormalizeLabel(truth)), shortLabel(predicted)}
		if t.labels != nil && !t.labels.has(predicted) {
			at.predicted = strayLabel
		}
		t.cells[at]++
		t.samples++
	}
	if t.samples > before {
		t.cases++
	}
}

// shortLabel shortens a long output, and adds a hash so that different outputs stay different labels.
func shortLabel(label string) string {
	if short := eval.Clip(label, labelLength); short != label {
		return short + eval.Fingerprint(label)[:6]
	}
	return label
}

// class counts the samples whose true label is this one, those that were predicted to have it, and those with both.
type class struct {
	label                      string
	actual, predicted, correct int
}

// classes lists the true labels before the others, each by falling frequency.
func (t *labelCounts) classes() []*class {
	byLabel := map[string]*class{}
	get := func(label string) *class {
		if byLabel[label] == nil {
			byLabel[label] = &class{label: label}
		}
		return byLabel[label]
	}
	for at, n := range t.cells {
		get(at.truth).actual += n
		get(at.predicted).predicted += n
		if at.truth == at.predicted {
			get(at.truth).correct += n
		}
	}
	delete(byLabel, strayLabel)
	return slices.SortedFunc(maps.Values(byLabel), func(a, b *class) int {
		return cmp.Or(b.actual-a.actual, b.predicted-a.predicted, cmp.Compare(a.label, b.label))
	})
}

func (t *labelCounts) Finish(summary *eval.Summary) {
	counts := summary.Statistics[t.main]
	statistic := eval.Statistic{
		Scored: counts.Scored, FailedRequired: counts.FailedRequired, Skipped: counts.Skipped, Errored: counts.Errored,
	}
	classes, perSample := t.classes(), float64(t.cases)/float64(max(t.samples, 1))
	t.labels.report(summary, classes, perSample, counts.Errored)
	if t.samples > 0 {
		estimate := macroF1Estimate(classes, perSample)
		summary.Metrics[macroF1], statistic.Low, statistic.High = estimate.Value, &estimate.Low, &estimate.High
		if summary.Confusion == nil {
			summary.Confusion = map[string]eval.Confusion{}
		}
		summary.Confusion[t.main] = t.confusion(classes)
	}
	summary.Statistics[macroF1] = statistic
}

// shareOfSamples returns hits/n with Wilson's interval. perSample is the number of cases per sample, so that repeats do not narrow it.
func shareOfSamples(hits, n int, perSample float64) stats.Estimate {
	share := float64(hits) / float64(n)
	interval, _ := stats.Wilson(share, max(1, int(math.Round(float64(n)*perSample))))
	return stats.Estimate{Value: share, Low: interval.Low, High: interval.High}
}

// f1 is 2J/(1+J), and takes its interval from that of the proportion J = TP/(TP+FP+FN).
func (c *class) f1(perSample float64) stats.Estimate {
	j := shareOfSamples(c.correct, c.actual+c.predicted-c.correct, perSample)
	return stats.Estimate{
		Value: float64(2*c.correct) / float64(c.actual+c.predicted), Low: 2 * j.Low / (1 + j.Low), High: 2 * j.High / (1 + j.High),
	}
}

// macroF1Estimate averages F1 over the classes, with an interval. The classes' margins are combined as a root sum of squares (Zou's
// MOVER), with the variance doubled because an error counts against two classes. Unlike a bootstrap, this does not shrink to a point
// when every output is right.
func macroF1Estimate(classes []*class, perSample float64) stats.Estimate {
	var sum float64
	var below, above margin
	for _, c := range classes {
		if c.actual == 0 {
			continue // no case has this label, so its F1 is 0 for certain
		}
		f1 := c.f1(perSample)
		sum += f1.Value
		below.add(f1.Value - f1.Low)
		above.add(f1.High - f1.Value)
	}
	n := float64(len(classes))
	return stats.Estimate{Value: sum / n, Low: max(0, sum-below.combined()) / n, High: min(n, sum+above.combined()) / n}
}

type margin struct{ sum, squares float64 }

func (m *margin) add(x float64)    { m.sum, m.squares = m.sum+max(0, x), m.squares+x*x }
func (m margin) combined() float64 { return min(m.sum, math.Sqrt(2*m.squares)) }

func (t *labelCounts) confusion(classes []*class) eval.Confusion {
	var labels []string
	for _, c := range classes[:min(len(classes), shownLabels)] {
		// Free text would fill the matrix with columns of one sample each.
		if c.actual > 0 || c.predicted > 1 || len(classes) <= shownLabels {
			labels = append(labels, c.label)
		}
	}
	slices.Sort(labels)
	shown := labels
	hasStrays := slices.ContainsFunc(slices.Collect(maps.Keys(t.cells)), func(at cell) bool { return at.predicted == strayLabel })
	if len(labels) < len(classes) || hasStrays {
		labels = append(labels, otherLabel)
	}
	index := func(label string) int {
		if i, ok := slices.BinarySearch(shown, label); ok {
			return i
		}
		return len(shown)
	}
	counts := make([][]int, len(labels))
	for i := range counts {
		counts[i] = make([]int, len(labels))
	}
	for at, n := range t.cells {
		counts[index(at.truth)][index(at.predicted)] += n
	}
	return eval.Confusion{Labels: labels, Counts: counts}
}
