package app

import (
	"io"

	"github.com/assay/assay/internal/atomicfile"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/suite/promptfoo"
)

// ImportPromptfoo converts a promptfoo config, and writes the suite with its dataset beside it. force lets them replace files.
func (a *App) ImportPromptfoo(config, suitePath string, force bool) (*promptfoo.Result, error) {
	result, err := promptfoo.Import(config, suitePath)
	if err != nil {
		return nil, err
	}
	datasetPath := promptfoo.DatasetPath(suitePath)
	if datasetPath == suitePath {
		return nil, problem.InFile(suitePath, "a suite is YAML", "end its name in .yaml")
	}
	guard := a.overwriteGuard(force)
	guard.never = append(protect("part of the promptfoo config", result.Sources...), guard.never...)
	const exists = "this file exists"
	err = guard.check(nil, nil, outputFile{path: datasetPath, ifExists: exists}, outputFile{path: suitePath, ifExists: exists})
	if err != nil {
		return nil, err
	}
	// The suite comes last, so that it never names a dataset that is not there.
	for i, content := range [][]byte{result.Dataset, result.Suite} {
		write := func(w io.Writer) error { _, err := w.Write(content); return err }
		if err := atomicfile.Write([]string{datasetPath, suitePath}[i], write); err != nil {
			return nil, err
		}
	}
	return result, nil
}
