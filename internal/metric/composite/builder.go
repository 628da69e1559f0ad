package composite

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

// check is one entry of a case's checks, ready to score.
type check struct {
	*metric.Built
	// testCase is the case to score, with the entry's own expected value if it has one.
	testCase *eval.Case
	needs    metric.Needs
	weight   float64
	// turn is the number of the conversation's turn whose answer is checked, or 0 for a check of the whole sample.
	turn int
}

// input returns in as this check sees it. played is false if the check is for a turn that the sample lacks.
func (c check) input(in *metric.Input) (_ *metric.Input, played bool) {
	sample, own := *in.Sample, *in
	sample.Case, own.Sample = c.testCase, &sample
	return &own, c.turn == 0 || narrowToTurn(&sample, c.turn)
}

// maxCachedMetrics bounds the cache, since every case of a large dataset may have checks of its own.
const maxCachedMetrics = 4096

// checkBuilder makes metrics of entries, and keeps them for the cases that repeat one.
type checkBuilder struct {
	build func(entry any, pos problem.Position) (*metric.Built, error)

	mu    sync.Mutex
	cache map[string]*metric.Built
	// ordered lists the metrics of cache in the order of their first use.
	ordered []*metric.Built
}

// buildChecks builds each entry for a case. The error is a problem.List.
func (b *checkBuilder) buildChecks(entries []any, c *eval.Case) ([]check, error) {
	var problems problem.List
	checks := make([]check, 0, len(entries))
	for i, entry := range entries {
		one, err := b.buildCheck(entry, c)
		if err == nil {
			checks = append(checks, one)
			continue
		}
		from := len(problems)
		problems.AddAt(c.Position, err)
		for j := from; j < len(problems); j++ {
			problems[j].Key, problems[j].Cause = "", fmt.Sprintf("check %d: %s", i+1, problems[j].Cause)
		}
	}
	return checks, problems.Err()
}

// buildCheck builds one entry. It removes the keys expected and weight first, so that entries which differ only in those share
// one metric, and one loaded model.
func (b *checkBuilder) buildCheck(entry any, c *eval.Case) (one check, err error) {
	one = check{testCase: c, weight: 1}
	options, _ := entry.(map[string]any)
	if entry == checksType || options["type"] == checksType && options["of"] == nil {
		return one, problem.New("checks cannot be one of its own checks", `list the inner checks under "of"`)
	}
	if options["expected"] != nil || options["weight"] != nil {
		options = maps.Clone(options)
		if expected := options["expected"]; expected != nil {
			one.testCase = withoutFields(c, "expected_calls") // which would be read in place of expected
			one.testCase.Fields["expected"] = expected
		}
		if weight := options["weight"]; weight != nil {
			if json.Unmarshal([]byte(eval.Text(weight)), &one.weight) != nil || one.weight < 0 {
				return one, problem.New("the weight is "+eval.Quote(eval.Text(weight)), "give a number from 0 up")
			}
		}
		delete(options, "expected")
		delete(options, "weight")
		entry = options
	}
	if one.Built, err = b.cachedMetric(entry, c.Position); err != nil {
		return one, err
	}
	if main := one.Definitions[0]; main.LowerIsBetter || main.AggregateOnly || main.Audit > 0 {
		return one, problem.New(main.Name+" does not give each sample a pass or a fail", "list it under the suite's metrics instead")
	}
	one.needs = one.Metric.Needs(one.testCase)
	return one, nil
}

// withoutFields returns a copy of a case that lacks these fields. The caller may edit the rest.
func withoutFields(c *eval.Case, names ...string) *eval.Case {
	copied := *c
	copied.Fields = map[string]any{}
	maps.Copy(copied.Fields, c.Fields)
	for _, name := range names {
		delete(copied.Fields, name)
	}
	return &copied
}

func (b *checkBuilder) cachedMetric(entry any, pos problem.Position) (*metric.Built, error) {
	key := eval.Text([]any{entry})
	b.mu.Lock()
	defer b.mu.Unlock()
	if built, ok := b.cache[key]; ok {
		return built, nil
	}
	built, err := b.build(entry, pos)
	if err != nil {
		return nil, err
	}
	// A metric that holds a process or a model is kept even when the cache is full, so that it can be closed at the end.
	if _, isCloser := built.Metric.(io.Closer); isCloser || len(b.cache) < maxCachedMetrics {
		b.cache[key], b.ordered = built, append(b.ordered, built)
	}
	return built, nil
}

func (b *checkBuilder) cachedMetrics() []*metric.Built {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.ordered)
}

func (b *checkBuilder) Close() error {
	var errs []error
	for _, built := range b.cachedMetrics() {
		errs = append(errs, built.Close())
	}
	return errors.Join(errs...)
}

// Warnings returns the warnings of the checks, without duplicates.
func (b *checkBuilder) Warnings() []string {
	var all []string
	for _, built := range b.cachedMetrics() {
		all = append(all, warnings(built)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
