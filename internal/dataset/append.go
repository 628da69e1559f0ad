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

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/lockfile"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
)

// Append adds rows to the end of a dataset, in its own format and encoding, and
// creates it if need be. It returns the cases added: a row whose id or content
// is already there is left out. What the file held is kept as it was written,
// except that a table gains any column that the rows need.
//
// Either every row is added or the file is untouched, whatever other process
// appends at the same time. No attachment is opened. A fault in the file or a row is an problem.List.
func Append(path, encoding string, rows []map[string]any) ([]*eval.Case, error) {
	if formatOf(path) == formatUnknown {
		return nil, problem.List{unknownFormatProblem(path)}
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
	old, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	r := &reader{path: path, encoding: encoding}
	before, err := r.readKeys(old)
	if err != nil {
		return nil, err
	}
	added, err := r.newCases(rows, before)
	if err != nil || len(added) == 0 {
		return nil, err
	}
	updated, err := r.appendCases(old, added)
	if err != nil {
		return nil, err
	}
	after, err := r.readKeys(updated)
	if err != nil || len(after) != len(before)+len(added) || !slices.Equal(after[:len(before)], before) {
		return nil, r.problem(0, "make the list of cases the last thing in the file, one under another, and end it with a line break", "cases cannot be added to this file without changing what it holds")
	}
	// A table reads a cell that looks like a conversation as one. Text from production must not come to name a local file.
	for i, c := range added {
		if after[len(before)+i].attachments != len(c.Attachments()) {
			return nil, r.problem(0, "keep this dataset as JSONL, or leave the case out",
				"the input of case %s is text that this file would read back as a conversation with attachments", eval.Quote(c.ID))
		}
	}
	return added, writeAtomically(file, updated)
}

// caseKey is what makes a case a repeat of another.
type caseKey struct {
	id, hash    string
	attachments int
}

// readKeys reads a dataset held in memory, which may have no cases yet.
func (r *reader) readKeys(data []byte) ([]caseKey, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var found []caseKey
	var problems problem.List
	r.seen, r.yield = map[string]firstUse{}, func(c *eval.Case, err error) bool {
		if problems.Add(r.at(0), err); err == nil {
			found = append(found, caseKey{c.ID, c.Hash, len(c.Attachments())})
		}
		return true
	}
	problems.Add(r.at(0), r.read(bytes.NewReader(data)))
	return found, problems.Err()
}

func (r *reader) newCases(rows []map[string]any, known []caseKey) ([]*eval.Case, error) {
	ids, hashes := map[string]bool{}, map[string]bool{}
	for _, k := range known {
		ids[k.id], hashes[k.hash] = true, true
	}
	var added []*eval.Case
	var problems problem.List
	var parser jsonParser
	for _, row := range rows {
		// By way of JSON, a row may hold any Go value, and stays the caller's.
		value, err := parser.parse([]byte(eval.Text(row)))
		if err != nil {
			return nil, r.jsonProblem(err, 0)
		}
		fields, _ := value.(map[string]any)
		c, err := eval.NewCase(fields, r.at(0))
		if problems.Add(r.at(0), err); err == nil && !ids[c.ID] && !hashes[c.Hash] {
			added, ids[c.ID], hashes[c.Hash] = append(added, c), true, true
		}
	}
	return added, problems.Err()
}

// fieldOrder lists the fields that any of the cases has, as people expect to read them.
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

// lockDataset takes a file beside the dataset, since the dataset itself is replaced.
// Each holder removes that file, so one who waited on it must start again.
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
		inPlace, err := lockfile.InPlace(held)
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

// writeAtomically writes a file whole or not at all.
func writeAtomically(path string, data []byte) error {
	return runfile.Replace(path, func(w io.Writer) error { _, err := w.Write(data); return err })
}
