package app

import (
	"cmp"
	"hash/crc32"
	"strings"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/suite"
)

// SheetRequest asks for a random sample of a run's outputs, without their scores, for a person to label.
type SheetRequest struct {
	RunFile string
	// Config, if set, is the suite, which fills in a rubric that uses a case's fields.
	Config string
	// Metric is the value whose rubric the sheet shows. If it is empty, that is the first judge.
	Metric string
	Cases  int
	// Seed chooses the cases. If it is nil, the run's id does.
	Seed *uint64
	// Output is the .xlsx or .csv file to write. Force lets it replace one that exists.
	Output string
	Force  bool
}

// WriteLabelSheet writes the sheet, and returns the value that it asks about and how many cases it has.
func (a *App) WriteLabelSheet(request SheetRequest) (value string, cases int, _ error) {
	run, err := runfile.Read(request.RunFile)
	if err != nil {
		return "", 0, err
	}
	if names := calibrate.Candidates(run.Definitions); request.Metric == "" && len(names) > 1 {
		request.Metric = names[0]
		a.note("the labels will be compared with %s; to use %s instead, add --metric", names[0], strings.Join(names[1:], " or "))
	}
	index, err := calibrate.FindDefinition(run.Definitions, request.Metric)
	if err != nil {
		return "", 0, err
	}
	seed := cmp.Or(request.Seed, new(uint64(crc32.ChecksumIEEE([]byte(run.ID)))))
	value, picked := run.Definitions[index].Name, calibrate.PickSamples(run, request.Cases, *seed)
	if len(picked) == 0 {
		return "", 0, problem.InFile(request.RunFile, "this run has no outputs", "give a run whose target answered")
	}
	rubric := func(*eval.Result) string { return calibrate.Instructions(run.Definitions, index, "") }
	var s *suite.Suite
	if request.Config != "" {
		if s, err = a.LoadSuite(request.Config); err != nil {
			return "", 0, err
		}
		defer s.Close()
		subject, err := calibrate.FindSubject(s.Metrics, value)
		if err != nil {
			return "", 0, err
		}
		byID := suiteCases(s)
		rubric = func(r *eval.Result) string {
			return calibrate.Instructions(run.Definitions, index, subject.RubricFor(byID[r.CaseID]))
		}
	}
	sheet := outputFile{path: request.Output, ifExists: "this file exists, and may hold someone's labels"}
	if err := a.overwriteGuard(request.Force).check(s, []string{request.RunFile}, sheet); err != nil {
		return "", 0, err
	}
	return value, len(picked), dataset.WriteSheet(request.Output, calibrate.Sheet(picked, rubric))
}
