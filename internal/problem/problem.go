// Package problem describes a mistake in the user's input: its file and line, its cause and its fix.
package problem

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// Position is a place in a user's file. Line counts from 1; 0 means the whole file.
type Position struct {
	File string
	Line int
}

// String gives file:line, the form that editors and terminals link.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// LineAt returns the line, counted from 1, of the byte at offset. An offset past the end gives the last line.
func LineAt(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
}

// Problem is a mistake in the user's input: a flag, a suite, a dataset or a
// credential. A command that ends on one exits 2.
type Problem struct {
	Position
	// Key names the option that is wrong, dotted if nested. It is for code that knows the option but not
	// its line: the suite loader turns it into a Position.
	Key   string
	Cause string
	Fix   string
}

// New returns a problem that has no place yet, or is in no file, such as one with a flag.
func New(cause, fix string) Problem { return Problem{Cause: cause, Fix: fix} }

// At returns a problem at a place in a file.
func At(pos Position, cause, fix string) Problem {
	return Problem{Position: pos, Cause: cause, Fix: fix}
}

// InFile returns a problem with a file as a whole.
func InFile(path, cause, fix string) Problem { return At(Position{File: path}, cause, fix) }

// AtKey returns a problem with an option of the suite.
func AtKey(key, cause, fix string) Problem { return Problem{Key: key, Cause: cause, Fix: fix} }

// Error gives the place and cause on one line, and the fix on the next.
func (p Problem) Error() string {
	text := p.Cause
	if p.File != "" {
		text = p.String() + ": " + text
	}
	if p.Fix != "" {
		text += "\n  fix: " + p.Fix
	}
	return text
}

// List is every problem found in one pass, so that the user can fix them together.
type List []Problem

// maxShown keeps one mistake repeated on every row from burying the rest.
const maxShown = 50

// Error lists the problems, one under another.
func (ps List) Error() string {
	lines := make([]string, 0, min(len(ps), maxShown)+1)
	for _, p := range ps[:min(len(ps), maxShown)] {
		lines = append(lines, p.Error())
	}
	if len(ps) > maxShown {
		lines = append(lines, fmt.Sprintf("… and %d more problems", len(ps)-maxShown))
	}
	return strings.Join(lines, "\n")
}

// Err returns ps as an error, or nil when it is empty.
func (ps List) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

// Add appends the problems in err. Any other error becomes one problem. A nil err adds nothing.
func (ps *List) Add(err error) { ps.AddAt(Position{}, err) }

// AddAt is Add that places at pos the problems that have no place yet.
func (ps *List) AddAt(pos Position, err error) {
	if err == nil {
		return
	}
	found, ok := As(err)
	if !ok {
		found = List{{Cause: err.Error()}}
	}
	for _, p := range found {
		if p.File == "" {
			p.Position = pos
		}
		*ps = append(*ps, p)
	}
}

// As returns the problems that err is or wraps.
func As(err error) (List, bool) {
	if many, ok := errors.AsType[List](err); ok {
		return many, true
	}
	if one, ok := errors.AsType[Problem](err); ok {
		return List{one}, true
	}
	return nil, false
}
