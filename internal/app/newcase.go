package app

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/suite"
)

// GoldenSet is a dataset that production samples are added to. Use it from one goroutine, and close it.
type GoldenSet struct {
	source dataset.Source
	// Inputs has those of the dataset's cases, and of the samples that AddSample has been given since.
	Inputs production.InputSet
	ids    map[string]bool
	// checker is nil if the dataset's suite is not known.
	checker  *runner.CaseChecker
	recorded bool
}

// OpenGoldenSet reads a dataset, which may be absent or have no cases yet. If s is not nil, no case is added that s would refuse.
func OpenGoldenSet(source dataset.Source, s *suite.Suite) (g *GoldenSet, err error) {
	if err := source.CheckAppend(); err != nil {
		return nil, err
	}
	g = &GoldenSet{source: source, Inputs: production.InputSet{}, ids: map[string]bool{}}
	_ = source.Each(func(c *eval.Case) { // Its only problem can be that there is no case.
		g.Inputs.Add(c.Fields["input"])
		g.ids[c.ID] = true
	})
	if s != nil {
		if g.checker, err = runner.NewCaseChecker(s); err != nil {
			return nil, err
		}
		g.recorded, g.source.Check = s.ScoresRecordedOutputs() && len(s.Variants) == 0, g.checker.Check
	}
	return g, nil
}

// Close frees what the checks needed.
func (g *GoldenSet) Close() {
	if g.checker != nil {
		g.checker.Close()
	}
}

// Row returns a sample as a row with an id of its own. Only for a suite of recorded outputs does it have production's output.
func (g *GoldenSet) Row(s *production.Sample, expected, addedBy string) map[string]any {
	row := s.DatasetRow(expected, addedBy, time.Now())
	id := eval.Text(row["id"])
	for n := 2; g.ids[eval.Text(row["id"])]; n++ {
		row["id"] = fmt.Sprint(id, "-", n)
	}
	if g.recorded {
		if row["output"] = s.Output; len(s.ToolCalls) > 0 {
			row["tool_calls"] = s.ToolCalls
		}
	}
	return row
}

// Needs returns the fields of a row that the suite is known to read, and those that it needs and the row lacks.
func (g *GoldenSet) Needs(row map[string]any) (reads, missing []string) {
	c, err := eval.NewCase(maps.Clone(row), problem.Position{})
	if err != nil || g.checker == nil {
		return nil, nil // Add reports the error.
	}
	return g.checker.Reads(c), slices.Sorted(slices.Values(g.checker.Missing(c)))
}

// Add appends all the rows, or none.
func (g *GoldenSet) Add(rows ...map[string]any) ([]*eval.Case, error) { return g.source.Append(rows) }
