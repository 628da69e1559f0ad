package suite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/registry"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

const defaultMetric = "by_type"

func (c *checker) buildMetrics(entries []*yamltree.Node, added []metric.Type) {
	if len(entries)+len(added) == 0 {
		entries = []*yamltree.Node{yamltree.FromValue(defaultMetric, c.At("metrics"))}
	}
	env := c.Env
	env.ExpectedKeys = c.expectedKeys
	for _, entry := range entries {
		built, err := c.buildMetricIn(env, entry)
		if err != nil {
			c.problems.AddAt(entry.Position, err)
			c.metricFailed = true
			continue
		}
		c.Metrics = append(c.Metrics, built)
	}
	for _, t := range added {
		built, err := metric.Build(t, t.Options(), c.Env, c.At("metrics"))
		if c.problems.AddAt(c.At("metrics"), err); err != nil {
			continue
		}
		if slices.ContainsFunc(c.Definitions(), func(d eval.Definition) bool { return d.Name == built.Name() }) {
			c.fail(built.Position, "give the Go metric another Name", "a Go metric and another metric both report %q", built.Name())
			continue
		}
		c.Metrics = append(c.Metrics, built)
	}
	c.prefixCollidingNames()
	c.checkUniqueNames()
	c.checkScoreInputs()
}

// buildMetric builds a metric that is part of another, such as a check.
func (s *Suite) buildMetric(entry *yamltree.Node) (*metric.Built, error) {
	if trials := entry.Get("trials"); trials != nil {
		return nil, problem.At(entry.Position, "a check has no trials of its own", "put trials on the metric that runs the checks")
	}
	return s.buildMetricIn(s.Env, entry)
}

func (s *Suite) buildMetricIn(env metric.Env, entry *yamltree.Node) (*metric.Built, error) {
	if entry.Kind == yamltree.Text {
		entry = yamltree.FromValue(map[string]any{"type": entry.Text}, entry.Position)
	}
	t, err := metricType(entry)
	if err != nil {
		return nil, err
	}
	options := t.Options()
	if problems := s.decoder().Decode(entry, "metric "+t.Name, &env.Common, options); len(problems) > 0 {
		return nil, problems
	}
	env.Common.Type = t.Name
	built, err := metric.Build(t, options, env, entry.Position)
	if err != nil {
		return nil, withPositions(err, entry.At)
	}
	if main, least := built.Definitions[0], env.Common.Min; least != nil && (*least < main.Min || *least > main.Max) {
		_ = built.Close() // it has started nothing
		return nil, problem.List{outOfRangeProblem(entry.At("min"), "min", *least, main)}
	}
	if t.RunsCode {
		s.metricsRunCode.Store(true)
	}
	return built, nil
}

func metricType(entry *yamltree.Node) (metric.Type, error) {
	var names []string
	given := entry.Get("type")
	for _, t := range registry.Types() {
		if given != nil && given.Text == t.Name {
			return t, nil
		}
		names = append(names, t.Name)
	}
	if given != nil {
		return metric.Type{}, problem.List{problem.At(given.Position, "there is no metric type "+eval.Quote(given.Text),
			eval.Suggest(given.Text, names))}
	}
	example := "rouge"
	for _, e := range entry.Entries { // as in "- contains: {value: x}" or "- name: contains"
		if slices.Contains(names, e.Key) {
			example = e.Key
		} else if slices.Contains(names, e.Value.Text) {
			example = e.Value.Text
		}
	}
	return metric.Type{}, problem.List{problem.At(entry.Position, `this metric has no "type"`,
		fmt.Sprintf("write a type's name alone, or {type: %s, …} with its options beside type", example))}
}

// withPositions returns the problems in err. One that has no position gets the position of its key.
func withPositions(err error, at func(key string) problem.Position) problem.List {
	var problems problem.List
	problems.Add(err)
	for i, p := range problems {
		if p.File == "" {
			problems[i].Position = at(p.Key)
		}
	}
	return problems
}

// prefixCollidingNames lets a suite list one type twice: if a renamed metric's other values collide, they get its name as a prefix.
func (c *checker) prefixCollidingNames() {
	uses := map[string]int{}
	for _, d := range c.Definitions() {
		uses[d.Name]++
	}
	for _, m := range c.Metrics {
		collides := slices.ContainsFunc(m.Definitions[1:], func(d eval.Definition) bool { return uses[d.Name] > 1 })
		if collides && m.Common.Name != "" {
			m.PrefixNames()
		}
	}
}

func (c *checker) checkUniqueNames() {
	lines := map[string]int{}
	for _, m := range c.Metrics {
		for _, d := range m.Definitions {
			if eval.IsPercentile(d.Name) || d.Name == eval.WinRate || strings.TrimSpace(d.Name) != d.Name {
				c.fail(m.Position, "choose another name", "a metric's value cannot be called %q", d.Name)
			}
			if line, taken := lines[d.Name]; taken {
				c.fail(m.Position, `give one of them a "name"`, "this metric and the one on line %d both report %q", line, d.Name)
				break
			}
			lines[d.Name] = m.Position.Line
		}
	}
}

// checkScoreInputs checks that every score which a metric reads, as a prefilter does, is reported by some metric. A metric reads the
// same scores for every case, so an empty case is enough to list them.
func (c *checker) checkScoreInputs() {
	probe := &eval.Case{Fields: map[string]any{"input": ""}}
	var names []string
	for _, d := range c.Definitions() {
		if !d.AggregateOnly {
			names = append(names, d.Name)
		}
	}
	for _, m := range c.Metrics {
		for _, name := range m.Metric.Needs(probe).Scores {
			if !slices.Contains(names, name) && !c.metricFailed {
				c.fail(m.Position, "add the metric that reports it; otherwise, "+eval.Suggest(name, names),
					"%s reads %q, which no metric of this suite reports", m.Type.Name, name)
			}
		}
	}
}

// MetricsMentionThoughtTag reports whether a metric's options mention a tag such as <think>, which is removed
// from outputs before metrics see them.
func (s *Suite) MetricsMentionThoughtTag() bool {
	return !s.KeepThoughts && eval.NamesThoughtTag(eval.Text(s.root.Get("metrics").Value()))
}

// MetricsRunCode reports whether a metric of the suite starts a program. Unlike RunsCode it ignores targets, which the monitor never
// calls.
func (s *Suite) MetricsRunCode() bool { return s.metricsRunCode.Load() }
