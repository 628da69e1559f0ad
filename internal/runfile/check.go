package runfile

import (
	"errors"
	"fmt"

	"github.com/assay/assay/internal/eval"
)

// ErrDamaged is wrapped by the error for a run file, baseline or stored run that is not
// whole: it is empty, cut short or in a merge conflict, or has rows missing or repeated.
var ErrDamaged = errors.New("the run is damaged")

// Check returns an error that wraps ErrDamaged unless run.Results are the rows
// that the header counts, each once. It is no problem.Problem, as no input is at fault.
func Check(run *eval.Run) error {
	rows := rowChecker{run: run, rows: map[sampleKey]int{}}
	for i := range run.Results {
		if err := rows.add(run.Results[i].CaseID, run.Results[i].Draw); err != nil {
			return err
		}
	}
	return rows.finish()
}

// rowError says which rows are missing or repeated.
type rowError struct {
	cause string
	row   int // from 0, or -1 if no one row shows the fault
}

func (e rowError) Error() string { return fmt.Sprintf("%v: %s", ErrDamaged, e.cause) }
func (e rowError) Unwrap() error { return ErrDamaged }

type sampleKey struct {
	caseID string
	repeat int
}

// rowChecker compares rows with their run's header as they stream past, in any order. It keeps only their keys.
type rowChecker struct {
	run   *eval.Run
	count int
	rows  map[sampleKey]int
}

func (c *rowChecker) add(caseID string, repeat int) error {
	key, row := sampleKey{caseID, repeat}, c.count
	if c.count++; c.run.Setup.Kind == "" {
		return nil // Another program's rows need not number their draws.
	}
	if _, repeated := c.rows[key]; repeated {
		return rowError{fmt.Sprintf("draw %d of case %s is repeated", repeat, eval.Quote(caseID)), row}
	}
	c.rows[key] = row
	return nil
}

func (c *rowChecker) finish() error {
	run, cases := c.run, 0
	// A run that stopped may end inside a case, and so may one that scored its outputs again.
	everyRepeat := run.Status == eval.Complete && run.Setup.OutputsOf == "" && run.Setup.Kind != ""
	if everyRepeat {
		first := rowError{row: c.count}
		for key, row := range c.rows {
			if key.repeat == 0 {
				cases++
			}
			// If each draw is followed by the next, and the last by the first, a case has them all.
			next := sampleKey{key.caseID, (key.repeat + 1) % max(1, run.Setup.Repeats)}
			if _, found := c.rows[next]; !found && row < first.row {
				first = rowError{fmt.Sprintf("draw %d of case %s is missing", next.repeat, eval.Quote(key.caseID)), row}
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
		return rowError{fmt.Sprintf(`rows are missing: "cases" is %d, but the rows are of %d`, run.Cases, cases), -1}
	}
	return nil
}

func (c *rowChecker) countMismatch() string {
	return fmt.Sprintf(`"samples" is %d, but "per_case_results" has %d rows`, c.run.Samples, c.count)
}
