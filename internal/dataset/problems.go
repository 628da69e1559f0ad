package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/problem"
)

// maxAlike is how many rows may have one kind of problem before it is said once, with a count.
const maxAlike = 5

// Problems collects the problems of a dataset's rows, and says once what many rows have. The zero value is ready.
type Problems struct {
	// Rows counts the rows that were read, valid or not. The caller keeps it.
	Rows int

	kinds map[string]*problemKind
	first []keyedProblem // up to maxAlike of each kind, in order
}

type keyedProblem struct {
	problem.Problem
	kind *problemKind
}

type problemKind struct {
	count int
	lines []int
}

var particulars = lazy.Regexp(`"(?:[^"\\]|\\.)*"…?|\d+`)

// Add takes the problems of a row.
func (ps *Problems) Add(problems problem.List) {
	if ps.kinds == nil {
		ps.kinds = map[string]*problemKind{}
	}
	for _, p := range problems {
		key := p.File + "\x00" + p.Fix + "\x00" + particulars().ReplaceAllString(p.Cause, "")
		if ps.kinds[key] == nil {
			ps.kinds[key] = &problemKind{}
		}
		kind := ps.kinds[key]
		if kind.count++; kind.count <= maxAlike {
			kind.lines, ps.first = append(kind.lines, p.Line), append(ps.first, keyedProblem{p, kind})
		}
	}
}

// Kinds returns how many different problems there are.
func (ps *Problems) Kinds() int { return len(ps.kinds) }

// List returns the problems in the order in which they were found.
func (ps *Problems) List() (list problem.List) {
	said := map[*problemKind]bool{}
	for _, p := range ps.first {
		var lines []string
		for _, line := range slices.Compact(slices.Clone(p.kind.lines))[1:] {
			lines = append(lines, strconv.Itoa(line))
		}
		switch count := p.kind.count; {
		case said[p.kind]:
			continue
		case count > 1 && count == ps.Rows:
			p.Cause, said[p.kind] = p.Cause+fmt.Sprintf(" (all %s have this problem)", eval.Count(count, "row")), true
		case count > maxAlike && lines == nil:
			p.Cause, said[p.kind] = p.Cause+fmt.Sprintf(" (and %s more like it)", eval.Thousands(count-1)), true
		case count > maxAlike:
			others := eval.Count(count-1, "more row")
			p.Cause, said[p.kind] = p.Cause+fmt.Sprintf(" (and %s like it, on lines %s, …)", others, strings.Join(lines, ", ")), true
		}
		list = append(list, p.Problem)
	}
	return list
}

// Each passes every valid case to add, and returns the problems of the other rows.
func (s Source) Each(add func(*eval.Case)) problem.List {
	var problems Problems
	for c, err := range s.Cases() {
		problems.AddRow(s.Path, err)
		if err == nil {
			add(c)
		}
	}
	return problems.List()
}

// AddRow counts a row of the file at path, and takes the error that reading it gave, if any.
func (ps *Problems) AddRow(path string, err error) {
	var found problem.List
	if found.AddAt(problem.Position{File: path}, err); len(found) == 0 || found[0].Line > 0 {
		ps.Rows++
	}
	ps.Add(found)
}
