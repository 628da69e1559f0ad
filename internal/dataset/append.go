package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/assay/assay/internal/atomicfile"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/lockfile"
	"github.com/assay/assay/internal/problem"
)

// Append adds rows to the end of a dataset, in its own format and encoding, and creates the file if it is missing. It skips a row whose
// id or content is already there, and returns the cases that it added. The existing text stays as it was written, except that a table
// gains any column that the rows need.
//
// Either every row is added or the file is untouched, even if other processes append at the same time. No attachment is opened. A
// mistake in the file or in a row is returned as a problem.List.
func (s Source) Append(rows []map[string]any) ([]*eval.Case, error) {
	return s.write(rows, os.ReadFile)
}

// Replace is Append, but drops whatever the file held.
func (s Source) Replace(rows []map[string]any) ([]*eval.Case, error) {
	return s.write(rows, func(string) ([]byte, error) { return nil, nil })
}

// CheckFormat returns a problem.List unless cases can be written to a file with this extension.
func (s Source) CheckFormat() error {
	switch formatOf(s.Path) {
	case formatUnknown:
		return problem.List{unknownFormatProblem(s.Path)}
	case formatParquet:
		return problem.List{problem.InFile(s.Path, "cases cannot be added to a Parquet file", "keep a dataset that grows as JSONL")}
	}
	return nil
}

func (s Source) write(rows []map[string]any, readOld func(path string) ([]byte, error)) ([]*eval.Case, error) {
	path := s.Path
	if err := s.CheckFormat(); err != nil {
		return nil, err
	}
	file := path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		file = target
	}
	unlock, err := lockDataset(file)
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	defer unlock()
	old, err := readOld(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	r := s.newReader(nil)
	before, err := r.readKeys(old, nil)
	if err != nil {
		return nil, err
	}
	if _, err := r.asStored([]*eval.Case{{Fields: map[string]any{"input": ""}}}); err != nil { // every case has an input
		return nil, err
	}
	added, err := r.newCases(rows, before)
	if err != nil || len(added) == 0 {
		return nil, err
	}
	updated, err := r.appendToFile(old, added)
	if err != nil {
		return nil, err
	}
	var refused problem.List
	after, err := s.newReader(nil).readKeys(updated, func(index int, c *eval.Case) {
		if c.Position.Line = 0; index >= len(before) && s.Check != nil { // The case has no line until it is written.
			refused = append(refused, s.Check(c)...)
		}
	})
	if err != nil || len(after) != len(before)+len(added) || !slices.Equal(after[:len(before)], before) {
		return nil, r.problem(0, "put the list of cases last in the file, with each case on its own lines, and end it with a line break",
			"cases cannot be added to this file without changing what it holds")
	}
	// A cell that looks like a conversation is read back as one. Text from production must not attach a local file that way.
	for i, c := range added {
		if after[len(before)+i].attachments != len(c.Attachments()) {
			return nil, r.problem(0, "keep this dataset as JSONL, or leave the case out",
				"the input of case %s is text that this file would read back as a conversation with attachments", eval.Quote(c.ID))
		}
	}
	if len(refused) > 0 {
		return nil, refused
	}
	return added, writeAtomically(file, updated)
}

// CheckAppend returns the problem that would keep any case from being added. The file may be absent, or have no cases yet.
func (s Source) CheckAppend() error {
	if _, err := os.Stat(s.Path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_, err := s.Append(nil)
	return err
}

// appendToFile is appendCases for a file that may be gzipped, or have its own names for the fields.
func (r *reader) appendToFile(old []byte, cases []*eval.Case) ([]byte, error) {
	stored, err := r.asStored(cases)
	if err != nil {
		return nil, err
	}
	if !isGzipped(r.Path) {
		return r.appendCases(old, stored)
	}
	content, err := r.unzip(bytes.NewReader(old))
	if err == nil {
		old, err = io.ReadAll(content)
	}
	if err != nil {
		return nil, err
	}
	updated, err := r.appendCases(old, stored)
	return compress(updated), err
}

// caseKey holds what Append compares to find duplicates, and to check that the file reads back as intended.
type caseKey struct {
	id, hash    string
	attachments int
}

// readKeys returns the keys of the cases in a file's content, which may be empty. each, if not nil, is given each case.
func (r *reader) readKeys(data []byte, each func(index int, c *eval.Case)) ([]caseKey, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var found []caseKey
	var problems Problems
	r.yield = func(c *eval.Case, err error) bool {
		if problems.AddRow(r.Path, err); err == nil {
			if each != nil {
				each(len(found), c)
			}
			found = append(found, caseKey{c.ID, c.Hash, len(c.Attachments())})
		}
		return true
	}
	if err := r.read(bytes.NewReader(data)); err != nil {
		problems.AddRow(r.Path, err)
	}
	return found, problems.List().Err()
}

// newCases converts rows to cases, leaving out those whose id or content is already known.
func (r *reader) newCases(rows []map[string]any, known []caseKey) ([]*eval.Case, error) {
	ids, hashes := map[string]bool{}, map[string]bool{}
	for _, k := range known {
		ids[k.id], hashes[k.hash] = true, true
	}
	var added []*eval.Case
	var problems problem.List
	var parser jsonParser
	for _, row := range rows {
		// Converting through JSON lets a row hold any Go value, and leaves the caller's map unchanged.
		value, err := parser.parse([]byte(eval.Text(row)))
		if err != nil {
			return nil, r.jsonProblem(err, 0)
		}
		fields, _ := value.(map[string]any)
		c, err := eval.NewCase(fields, r.at(0))
		if problems.AddAt(r.at(0), err); err == nil && !ids[c.ID] && !hashes[c.Hash] {
			added, ids[c.ID], hashes[c.Hash] = append(added, c), true, true
		}
	}
	return added, problems.Err()
}

// fieldOrder lists the fields that any of the cases has: id first, then assay's other fields, then the user's own in sorted order.
func fieldOrder(cases ...*eval.Case) []string {
	present := map[string]bool{}
	for _, c := range cases {
		for name := range c.Fields {
			present[name] = present[name] || c.Has(name)
		}
	}
	var names []string
	for _, name := range slices.Concat([]string{"id"}, eval.KnownFields(), slices.Sorted(maps.Keys(present))) {
		if present[name] {
			names, present[name] = append(names, name), false
		}
	}
	return names
}

// lockDataset locks a file beside the dataset, since the dataset itself gets replaced. The holder removes that file when it unlocks, so
// a process that was waiting for it must try again.
func lockDataset(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	name := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock")
	for {
		held := flock.New(name)
		if err := held.Lock(); err != nil {
			return nil, err
		}
		inPlace, err := lockfile.StillAtPath(held)
		if err != nil {
			return nil, errors.Join(err, held.Close())
		}
		if inPlace {
			forget := interrupt.RemoveAtExit(name)
			return func() {
				forget()
				_ = lockfile.Release(held)
			}, nil
		}
		_ = held.Close()
	}
}

// writeAtomically replaces a file completely or not at all.
func writeAtomically(path string, data []byte) error {
	return atomicfile.Write(path, func(w io.Writer) error { _, err := w.Write(data); return err })
}
