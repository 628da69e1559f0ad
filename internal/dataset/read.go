// Package dataset reads, extends and inspects files of cases: JSONL, JSON, CSV, TSV, YAML, xlsx and Parquet.
//
// Source.Cases streams the cases. It accepts files as people and spreadsheets really save them, and reports an ambiguous row with its
// line instead of guessing. Append adds cases and WriteSheet writes a table for labelling. Three tools inspect the cases that
// were read: Stats counts them, Findings lists likely mistakes, and Diff compares two versions.
package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// errStopped ends the reading when the caller stops iterating.
var errStopped = errors.New("stopped")

// reader is one pass over a file. The method for each format passes every row to addRow or rejectRow, and returns an error only when it
// cannot continue.
type reader struct {
	Source
	yield   func(*eval.Case, error) bool
	yielded bool
	// takeValue, if not nil, gets each JSON value in place of addRow.
	takeValue func(value any, line int) error
	// seen has the hash of each id so far. It is nil where ids may repeat.
	seen    map[uint64]firstUse
	mapping []*mappedField
	// firstRow is a mapped file's first row, as it is written. header has the columns of a table or a Parquet file, in order.
	firstRow      map[string]any
	header        []string
	padsWithNulls bool        // as Parquet does
	hasInput      bool        // whether any row so far has
	missingInput  []string    // the fix and the cause for rows that lack an input, if the first does
	trials        *trialIndex // nil until a row has a draw
	parser        jsonParser  // for JSON within a cell or a text
}

type format int

const (
	formatUnknown format = iota
	formatJSONL
	formatJSON
	formatCSV
	formatYAML
	formatXLSX
	formatParquet
)

// formats maps a file's extension to its format. Excel saves tab-separated and Unicode text as .txt.
var formats = map[string]format{
	".jsonl": formatJSONL, ".ndjson": formatJSONL, ".json": formatJSON, ".yaml": formatYAML, ".yml": formatYAML,
	".csv": formatCSV, ".tsv": formatCSV, ".txt": formatCSV, ".xlsx": formatXLSX, ".xlsm": formatXLSX, ".parquet": formatParquet,
}

func formatOf(path string) format { return formats[extensionOf(path)] }

func unknownFormatProblem(path string) problem.Problem {
	return problem.InFile(path, fmt.Sprintf("a dataset cannot be a %q file", filepath.Ext(path)),
		"save it as .jsonl, .json, .csv, .tsv, .yaml, .xlsx or .parquet; a text file may be gzipped, as in .jsonl.gz")
}

func (r *reader) openAndRead() error {
	file, err := os.Open(r.Path)
	if err != nil {
		return r.readProblem(err)
	}
	defer file.Close()
	return r.read(file)
}

// read emits the cases of the file's content.
func (r *reader) read(file io.Reader) error {
	err := r.readRows(file)
	if err == nil && r.firstRow != nil {
		err = r.unmatchedFields(slices.Sorted(maps.Keys(r.firstRow)), 0).Err()
	}
	if r.trials == nil {
		return err
	}
	defer r.trials.rows.Close() //nolint:errcheck // nothing is lost with it
	if errors.Is(err, errStopped) {
		return err
	}
	return cmp.Or(r.releaseRows(), err)
}

func (r *reader) readRows(file io.Reader) error {
	if onDisk, ok := file.(*os.File); ok && formatOf(r.Path) == formatParquet {
		return r.readParquet(onDisk)
	}
	file, err := r.unzip(file)
	if err != nil {
		return err
	}
	if formatOf(r.Path) == formatXLSX {
		return r.readWorkbook(file)
	}
	text, err := newTextReader(file, r.Encoding)
	if err != nil {
		return err
	}
	if _, err := text.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return r.readProblem(err)
	}
	switch formatOf(r.Path) {
	case formatJSONL:
		return r.readJSONLines(text)
	case formatJSON:
		return r.readJSON(text)
	case formatCSV:
		return r.readCSV(text)
	case formatYAML:
		return r.readYAML(text)
	}
	return unknownFormatProblem(r.Path)
}

func (r *reader) at(line int) problem.Position { return problem.Position{File: r.Path, Line: line} }

func (r *reader) problem(line int, fix, format string, args ...any) error {
	return problem.List{problem.At(r.at(line), fmt.Sprintf(format, args...), fix)}
}

func (r *reader) readProblem(err error) error {
	if _, explained := problem.As(err); explained {
		return err
	}
	return yamltree.ReadProblem(r.Path, err, "check the path; in a suite, dataset_path is relative to the suite's folder")
}

func (r *reader) sizeProblem(line int) error {
	return r.problem(line, "shorten the case, or look for a quote or bracket that is never closed",
		"this case is larger than %d MiB", yamltree.MaxSize>>20)
}

func (r *reader) emit(c *eval.Case, err error) error {
	r.yielded = true
	if !r.yield(c, err) {
		return errStopped
	}
	return nil
}

func (r *reader) rejectRow(err error) error { return r.emit(nil, err) }
