package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/spool"
	"github.com/assay/assay/internal/store"
)

// eachCase groups results, which come with a case's samples together.
func eachCase(results iter.Seq2[*eval.Result, error]) iter.Seq2[caseSamples, error] {
	return func(yield func(caseSamples, error) bool) {
		var d caseSamples
		for r, err := range results {
			if err != nil {
				yield(caseSamples{}, err)
				return
			}
			if len(d.results) > 0 && d.results[0].CaseID != r.CaseID {
				if !yield(d, nil) {
					return
				}
				d = caseSamples{first: d.first + len(d.results)}
			}
			d.results = append(d.results, *r)
		}
		if len(d.results) > 0 {
			yield(d, nil)
		}
	}
}

// storedCases yields the cases that a run has stored so far.
func (s *site) storedCases(ctx context.Context, runID string) iter.Seq2[caseSamples, error] {
	return eachCase(func(yield func(*eval.Result, error) bool) {
		for line, err := range s.Store.ResultLines(ctx, runID) {
			var r eval.Result
			if err == nil {
				r, err = runfile.Decode(line)
			}
			if !yield(&r, err) {
				return
			}
		}
	})
}

// scanForCase finds a stored run's case with no index. It returns store.ErrNotFound if the run lacks it.
func (s *site) scanForCase(ctx context.Context, runID, id string) (d caseSamples, _ error) {
	for line, err := range s.Store.ResultLines(ctx, runID) {
		if err != nil {
			return d, err
		}
		if gjson.GetBytes(line, "case_id").Str != id {
			if d.results != nil {
				break
			}
			d.first++
			continue
		}
		r, err := runfile.Decode(line)
		if d.results = append(d.results, r); err != nil {
			return d, err
		}
	}
	if d.results == nil {
		return d, fmt.Errorf("case %q: %w", id, store.ErrNotFound)
	}
	return d, nil
}

// earlierCases keeps the cases of the earlier of two runs on disk, to be found by id.
type earlierCases struct {
	file spool.File
	at   map[string]spooledCase
}

type spooledCase struct {
	first int
	lines spool.Range
}

func (e *earlierCases) add(d caseSamples) (err error) {
	var encoder runfile.Encoder
	var lines []byte
	for i := range d.results {
		line, err := encoder.Encode(&d.results[i])
		if lines = append(append(lines, bytes.TrimSpace(line)...), '\n'); err != nil {
			return err
		}
	}
	at := spooledCase{first: d.first}
	at.lines, err = e.file.Add(lines)
	e.at[d.results[0].CaseID] = at
	return err
}

// find returns the zero caseSamples if the run lacks the case.
func (e *earlierCases) find(id string) (d caseSamples, _ error) {
	at, found := e.at[id]
	if !found {
		return d, nil
	}
	lines, err := e.file.Read(at.lines)
	for line := range bytes.Lines(lines) {
		r, decodeErr := runfile.Decode(line)
		d.results, err = append(d.results, r), errors.Join(err, decodeErr)
	}
	d.first = at.first
	return d, err
}

// pairCases matches the cases of two runs by id, adds what a report says about each, and gives them to each. Cases that only before
// has come last. before and found may be nil. wanted, if not nil, selects the cases.
func pairCases(before, after *eval.Run, found *gate.Report, wanted func(id string) bool, each func(caseData) error) error {
	known, earlier := changesByCase(found), &earlierCases{at: map[string]spooledCase{}}
	defer earlier.file.Close()
	if before != nil {
		for d, err := range eachCase(before.EachResult(wanted)) {
			if err == nil {
				err = earlier.add(d)
			}
			if err != nil {
				return err
			}
		}
	}
	pair := func(c caseData, id string) (err error) {
		if c.before, err = earlier.find(id); err != nil || len(c.now.results)+len(c.before.results) == 0 {
			return err
		}
		return each(c)
	}
	for d, err := range eachCase(after.EachResult(wanted)) {
		if err == nil {
			c := known(d.results[0].CaseID)
			c.now = d
			err = pair(c, d.results[0].CaseID)
		}
		if err != nil {
			return err
		}
	}
	for i := 0; found != nil && i < len(found.Dataset.Removed); i++ {
		if err := pair(caseData{state: stateRemoved}, found.Dataset.Removed[i]); err != nil {
			return err
		}
	}
	return nil
}
