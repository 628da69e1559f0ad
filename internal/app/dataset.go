package app

import (
	"cmp"
	"time"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/suite"
)

// DatasetRequest names a dataset, by its Path or by the suite in Config.
type DatasetRequest struct {
	Path, Config, Encoding string
	// Output, if set, is a JSON file to write the findings to. Force is as in Request.
	Output string
	Force  bool
}

// openedDataset is the dataset of a DatasetRequest, whose Path and Encoding are filled in.
type openedDataset struct {
	DatasetRequest
	// suite is nil unless Config named the dataset.
	suite *suite.Suite
}

// openDataset finds the request's dataset. The caller calls close, whatever the error.
func (a *App) openDataset(request DatasetRequest) (d openedDataset, err error) {
	switch d.DatasetRequest = request; {
	case d.Path == "" && d.Config == "":
		return d, problem.New("no dataset is named", "give its file, or --config SUITE")
	case d.Path != "" && d.Config != "":
		return d, problem.New("both a dataset and --config are given", "give one of them")
	case d.Path != "":
		return d, dataset.CheckEncoding(d.Encoding)
	}
	if d.suite, err = a.loadSuiteToRun(d.Config); err != nil {
		return d, err
	}
	if d.Path, d.Encoding = d.suite.Dataset, cmp.Or(d.Encoding, d.suite.Encoding); d.Path == "" {
		const fix = "add it, or give the dataset's file in place of --config"
		return d, problem.At(d.suite.At(""), `the suite has no "dataset_path"`, fix)
	}
	return d, nil
}

func (d openedDataset) close() {
	if d.suite != nil {
		_ = d.suite.Close() // it has scored nothing, so it has started nothing
	}
}

// source says how to read the dataset: as its suite does, if one named it.
func (d openedDataset) source() (source dataset.Source) {
	if d.suite != nil {
		source = d.suite.DatasetSource()
	}
	source.Path, source.Encoding = d.Path, d.Encoding
	return source
}

// writeFindings writes the request's Output, if it has one. otherInputs are the files that were read beside the dataset.
func (a *App) writeFindings(d openedDataset, findings any, otherInputs ...string) error {
	err := a.overwriteGuard(d.Force).check(d.suite, append(otherInputs, d.Path), outputFile{path: d.Output})
	if err != nil || d.Output == "" {
		return err
	}
	return runfile.WriteJSON(d.Output, findings)
}

// DatasetCheck is what CheckDataset found in the dataset at Path.
type DatasetCheck struct {
	Path     string
	Findings *dataset.Findings
	// Problems has one for each row that a run would refuse.
	Problems problem.List
}

// CheckDataset finds invalid rows, duplicates and cases that nobody has reviewed within maxAge.
// With a suite, it also checks that each case has what the prompts and metrics need.
func (a *App) CheckDataset(request DatasetRequest, maxAge time.Duration) (*DatasetCheck, error) {
	d, err := a.openDataset(request)
	defer d.close()
	if err != nil {
		return nil, err
	}
	findings := &dataset.Findings{Since: time.Now().Add(-maxAge)}
	problems := d.source().Each(findings.Add)
	if d.suite != nil {
		// Preparing a run finds the invalid rows again, and what the suite needs of the others.
		problems = nil
		job, err := runner.Prepare(d.suite, runner.Options{Repeats: 1 << 20})
		if problems.Add(err); err == nil {
			problems.Add(job.Close())
		}
	}
	if findings.Cases == 0 && len(problems) > 0 {
		return nil, problems
	}
	return &DatasetCheck{d.Path, findings, problems}, a.writeFindings(d, findings)
}
