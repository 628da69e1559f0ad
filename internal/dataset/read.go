// Package dataset reads, extends and inspects files of cases: JSONL, JSON, CSV, TSV, YAML and xlsx.
//
// Read streams the cases. It accepts files as people and spreadsheets really save them, and reports an ambiguous row with its
// line instead of guessing. Append adds cases and WriteSheet writes a table for labelling. Three tools inspect the cases that
// were read: Stats counts them, Findings lists likely mistakes, and Diff compares two versions.
package dataset

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// Read streams a dataset's cases in order. The path's extension decides the format. encoding is "" for UTF-8, and a byte-order mark
// overrides it.
//
// An error is a problem.List and comes with a nil case. After an invalid row, reading continues if the next row can be found. A
// duplicate id and a file with no cases are errors too.
func Read(path, encoding string) iter.Seq2[*eval.Case, error] {
	return readFile(path, encoding, true, nil)
}

// ReadWithFinder is like Read, but uses find to locate attachments instead of looking beside the dataset.
func ReadWithFinder(path, encoding string, find eval.AttachmentFinder) iter.Seq2[*eval.Case, error] {
	return readFile(path, encoding, true, find)
}

// ReadWithDuplicateIDs is like Read, but allows duplicate ids, as in a file with several people's labels for one case.
func ReadWithDuplicateIDs(path, encoding string) iter.Seq2[*eval.Case, error] {
	return readFile(path, encoding, false, nil)
}

// WithRecordedCalls adjusts cases for a suite that scores recorded outputs. There tool_calls is part of the output, so it is left out
// of each case's hash, and out of an id that is derived from the hash.
func WithRecordedCalls(cases iter.Seq2[*eval.Case, error]) iter.Seq2[*eval.Case, error] {
	return func(yield func(*eval.Case, error) bool) {
		r := &reader{seen: map[string]firstUse{}}
		for c, err := range cases {
			if err == nil {
				if c.TreatCallsAsOutput(); !c.Has("id") {
					r.path, c.ID = c.Position.File, eval.DefaultID(c.Hash)
					err = r.registerID(c)
				}
			}
			if err != nil {
				c = nil
			}
			if !yield(c, err) {
				return
			}
		}
	}
}

func readFile(path, encoding string, uniqueIDs bool, find eval.AttachmentFinder) iter.Seq2[*eval.Case, error] {
	return func(yield func(*eval.Case, error) bool) {
		r := &reader{path: path, encoding: encoding, yield: yield, find: find}
		if find == nil {
			r.find = AttachmentFinder(path)
		}
		if uniqueIDs {
			r.seen = map[string]firstUse{}
		}
		err := r.openAndRead()
		if err == nil && !r.yielded {
			err = r.problem(0, `add a row with an "input"`, "the dataset has no cases")
		}
		if err != nil && !errors.Is(err, errStopped) {
			var problems problem.List
			problems.Add(err)
			yield(nil, problems)
		}
	}
}

// errStopped ends the reading when the caller stops iterating.
var errStopped = errors.New("stopped")

// reader is one pass over a file. The method for each format passes every row to addRow or rejectRow, and returns an error only when it
// cannot continue.
type reader struct {
	path, encoding string
	yield          func(*eval.Case, error) bool
	yielded        bool
	seen           map[string]firstUse   // nil where ids may repeat
	find           eval.AttachmentFinder // nil where no attachment is to be opened
}

// firstUse records where an id first appeared.
type firstUse struct {
	line       int
	outputHash uint64 // a hash of the output, calls and label, for a case with no id of its own
}

type format int

const (
	formatUnknown format = iota
	formatJSONL
	formatJSON
	formatCSV
	formatYAML
	formatXLSX
)

// formats maps a file's extension to its format. Excel saves tab-separated and Unicode text as .txt.
var formats = map[string]format{
	".jsonl": formatJSONL, ".ndjson": formatJSONL, ".json": formatJSON, ".yaml": formatYAML, ".yml": formatYAML,
	".csv": formatCSV, ".tsv": formatCSV, ".txt": formatCSV, ".xlsx": formatXLSX, ".xlsm": formatXLSX,
}

func formatOf(path string) format { return formats[strings.ToLower(filepath.Ext(path))] }

func unknownFormatProblem(path string) problem.Problem {
	return problem.InFile(path, fmt.Sprintf("a dataset cannot be a %q file", filepath.Ext(path)),
		"save it as .jsonl, .json, .csv, .tsv, .yaml or .xlsx")
}

func (r *reader) openAndRead() error {
	file, err := os.Open(r.path)
	if err != nil {
		return r.readProblem(err)
	}
	defer file.Close()
	return r.read(file)
}

func (r *reader) read(file io.Reader) error {
	if formatOf(r.path) == formatXLSX {
		return r.readWorkbook(file)
	}
	text, err := newTextReader(file, r.encoding)
	if err != nil {
		return err
	}
	if _, err := text.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return r.readProblem(err)
	}
	switch formatOf(r.path) {
	case formatJSONL:
		return r.readJSONLines(text)
	case formatJSON:
		return r.readJSON(text)
	case formatCSV:
		return r.readCSV(text)
	case formatYAML:
		return r.readYAML(text)
	}
	return unknownFormatProblem(r.path)
}

func (r *reader) at(line int) problem.Position { return problem.Position{File: r.path, Line: line} }

func (r *reader) problem(line int, fix, format string, args ...any) error {
	return problem.List{problem.At(r.at(line), fmt.Sprintf(format, args...), fix)}
}

func (r *reader) readProblem(err error) error {
	return yamltree.ReadProblem(r.path, err, "check the path; in a suite, dataset_path is relative to the suite's folder")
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

func (r *reader) addRow(value any, line int) error {
	fields, ok := value.(map[string]any)
	if !ok {
		return r.rejectRow(r.problem(line, `write it as {"input": "…", "expected": "…"}`,
			"a case must be a map of fields, but this is %s", eval.Quote(eval.Text(value))))
	}
	c, err := eval.NewCaseWith(fields, r.at(line), r.find)
	if err == nil && r.seen != nil {
		err = r.registerID(c)
	}
	if err != nil {
		return r.rejectRow(err)
	}
	return r.emit(c, nil)
}

// registerID rejects a duplicate id. If rows without an id have the same input but different outputs, as in a file of labels, it gives
// the later ones a suffix instead.
func (r *reader) registerID(c *eval.Case) error {
	use := firstUse{line: c.Position.Line}
	first, taken := r.seen[c.ID]
	if !c.Has("id") {
		use.outputHash = xxhash.Sum64String(c.Text("output")) + xxhash.Sum64String(c.Text("label"))<<1
		if withCalls := c.Hashes.WithCalls; withCalls != "" && withCalls != c.Hash {
			use.outputHash += xxhash.Sum64String(withCalls) << 2
		}
		if taken && first.outputHash != use.outputHash {
			c.ID = fmt.Sprintf("%s-%08x", c.ID, uint32(use.outputHash))
			first, taken = r.seen[c.ID]
		}
	}
	switch {
	case !taken:
		r.seen[strings.Clone(c.ID)] = use // the id may be a slice of its whole row
		return nil
	case c.Has("id"):
		return r.problem(use.line, "give each case an id of its own",
			"the id %s is used twice, on lines %d and %d", eval.Quote(c.ID), first.line, use.line)
	}
	return r.problem(use.line, `remove one, or give each an "id"`, "the same case appears twice, on lines %d and %d", first.line, use.line)
}
