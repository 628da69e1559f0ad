package runfile

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/assay/assay/internal/eval"
)

// ErrDamaged is wrapped by the error for a run file, baseline or stored run that is not
// whole: it is empty, cut short or in a merge conflict, or has rows missing or repeated.
var ErrDamaged = errors.New("the run is damaged")

// Check returns an error that wraps ErrDamaged unless run.Results are exactly the rows that the header
// counts. The error is not a problem.Problem, since the user's input did not cause it.
func Check(run *eval.Run) error {
	rows := rowChecker{run: run}
	for i := range run.Results {
		if err := rows.add(run.Results[i].CaseID, run.Results[i].Repeat); err != nil {
			return err
		}
	}
	return rows.finish()
}

// rowError says which rows are missing or repeated.
type rowError struct {
	cause string
	row   int // from 0, or -1 if the error is about no single row
}

func (e rowError) Error() string { return fmt.Sprintf("%v: %s", ErrDamaged, e.cause) }
func (e rowError) Unwrap() error { return ErrDamaged }

type sampleKey struct {
	caseID string
	repeat int
}

func (k sampleKey) hash() uint64 { return xxhash.Sum64String(k.caseID) + uint64(k.repeat) }

// keySet holds the keys of rows in order. It is packed, since a map of a million keys would be most of a run's memory.
type keySet struct {
	hashes map[uint64]struct{}
	blocks [][]byte // for each key, its repeat, the length of its id, and the id
}

func (s *keySet) has(key sampleKey) bool {
	_, found := s.hashes[key.hash()]
	return found
}

func (s *keySet) add(key sampleKey) {
	const blockSize = 4 << 10
	if s.hashes == nil {
		s.hashes = map[uint64]struct{}{}
	}
	s.hashes[key.hash()] = struct{}{}
	last := len(s.blocks) - 1
	if last < 0 || len(s.blocks[last])+2*binary.MaxVarintLen64+len(key.caseID) > blockSize {
		s.blocks, last = append(s.blocks, make([]byte, 0, blockSize)), last+1
	}
	block := binary.AppendVarint(binary.AppendVarint(s.blocks[last], int64(key.repeat)), int64(len(key.caseID)))
	s.blocks[last] = append(block, key.caseID...)
}

// all yields each key with its row's number.
func (s *keySet) all(yield func(int, sampleKey) bool) {
	row := 0
	for _, block := range s.blocks {
		for ; len(block) > 0; row++ {
			repeat, n := binary.Varint(block)
			size, m := binary.Varint(block[n:])
			block = block[n+m:]
			if !yield(row, sampleKey{string(block[:size]), int(repeat)}) {
				return
			}
			block = block[size:]
		}
	}
}

// rowChecker compares rows with their run's header as they stream past, in any order. It keeps only their keys.
type rowChecker struct {
	run   *eval.Run
	count int
	rows  keySet
}

func (c *rowChecker) add(caseID string, repeat int) error {
	key, row := sampleKey{caseID, repeat}, c.count
	if c.count++; c.run.Setup.Kind == "" {
		return nil // Another program's rows need not have repeat numbers.
	}
	if c.rows.has(key) {
		return rowError{fmt.Sprintf(`the row for case %s with "draw": %d appears twice`, eval.Quote(caseID), repeat), row}
	}
	c.rows.add(key)
	return nil
}

func (c *rowChecker) finish() error {
	run, cases := c.run, 0
	// A run that stopped may lack some repeats of a case, and so may a re-score of such a run.
	everyRepeat := run.Status == eval.Complete && run.Setup.OutputsOf == "" && run.Setup.Kind != ""
	if everyRepeat {
		first := rowError{row: c.count}
		for row, key := range c.rows.all {
			if key.repeat == 0 {
				cases++
			}
			// A case has all its repeats if each has a successor, counting the first as the successor of the last.
			next := sampleKey{key.caseID, (key.repeat + 1) % max(1, run.Setup.Repeats)}
			if run.Setup.Kind == eval.RecordedTarget { // Cases may have different numbers of trials.
				next.repeat = max(key.repeat-1, 0)
			}
			if !c.rows.has(next) && row < first.row {
				first = rowError{fmt.Sprintf(`the row for case %s with "draw": %d is missing`, eval.Quote(key.caseID), next.repeat), row}
			}
		}
		if first.cause != "" {
			if c.count != run.Samples {
				first.cause += "; " + c.countMismatch()
			}
			return first
		}
	}
	switch {
	case c.count != run.Samples:
		return rowError{c.countMismatch(), -1}
	case everyRepeat && cases < run.Cases:
		return rowError{fmt.Sprintf(`rows are missing: "cases" is %d, but the rows cover only %d`, run.Cases, cases), -1}
	}
	return nil
}

func (c *rowChecker) countMismatch() string {
	return fmt.Sprintf(`"samples" is %d, but "per_case_results" has %d rows`, c.run.Samples, c.count)
}
