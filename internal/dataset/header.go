package dataset

import (
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// headerTest reports whether a row of a table is its header.
type headerTest func(cells []string) bool

func columnName(cell string) string {
	if eval.Fold(cell) == "messages" {
		return "messages"
	}
	return eval.FieldName(strings.Trim(strings.TrimSpace(cell), "\ufeff\u200b"))
}

func namesAny(cells []string, names ...string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool {
		return len(cell) < 200 &&
			slices.ContainsFunc(names, func(name string) bool { return eval.Fold(columnName(cell)) == eval.Fold(name) })
	})
}

// isHeader reports whether a row names the input column.
func isHeader(cells []string) bool { return namesAny(cells, "input", "messages") }

// headerTests returns the tests to find a table's header with, the surest first. The later ones find it in a table that has no
// input, so that the problem can show its columns.
func (r *reader) headerTests() []headerTest {
	if r.Fields.byPosition() {
		return []headerTest{func(cells []string) bool { return len(cells) > 1 }}
	}
	names := func(cells []string, m *mappedField) bool { return namesAny(cells, m.text, m.path[0]) }
	var tests []headerTest
	if len(r.mapping) > 0 {
		tests = append(tests, func(cells []string) bool {
			return !slices.ContainsFunc(r.mapping, func(m *mappedField) bool { return !names(cells, m) }) &&
				(r.mapsInput() || isHeader(cells))
		}, func(cells []string) bool { return r.mapsInput() && names(cells, r.mapping[0]) })
	}
	return append(tests, isHeader,
		func(cells []string) bool { return len(cells) > 1 && namesAny(cells, "transcript", "scenario") },
		func(cells []string) bool { return len(cells) > 1 && namesAny(cells, usualNames["input"]...) },
		func(cells []string) bool {
			return namesAny(cells, append([]string{"transcript", "scenario"}, usualNames["input"]...)...)
		})
}

// positionalHeader names the columns of a table with no header by their numbers.
func positionalHeader(columns int) (header []string) {
	for i := range columns {
		header = append(header, strconv.Itoa(i))
	}
	return header
}

// noHeaderProblem is for a table in which no column can be told to be the input. first is its first row.
func (r *reader) noHeaderProblem(first []string, line int) error {
	first = slices.DeleteFunc(slices.Clone(first), isBlank)
	guess, fix := Fields{"input": "COLUMN"}, "name the column that is sent to the target, with a line like this in the suite:"
	// A first row with a sentence in it is a case. Six cells that end in a letter are a question, its choices and its answer, as in MMLU.
	isSentence := func(cell string) bool { return strings.Count(cell, " ") > 3 || strings.HasSuffix(cell, "?") }
	if len(first) > 1 && slices.ContainsFunc(first, isSentence) {
		guess = Fields{"input": "0", "expected": strconv.Itoa(len(first) - 1)}
		fix = "start the table with a row of column names, or number its columns from 0 with a line like this in the suite:"
		for i := 1; len(first) == 6 && len(strings.TrimSpace(first[5])) == 1 && i < 5; i++ {
			guess[string(rune('A'+i-1))] = strconv.Itoa(i)
		}
	}
	wanted := "input"
	if r.mapsInput() {
		wanted = r.mapping[0].path[0]
	}
	return r.problem(line, fix+"\n    "+guess.String(), "no row names a column %q; the first has %s", wanted, listColumns(first))
}
