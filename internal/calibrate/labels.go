package calibrate

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// Labelled is a row whose label has been read.
type Labelled struct {
	Case  *eval.Case
	Label float64
}

// Labels are the labelled rows of a file, all on one scale.
type Labels struct {
	Rows  []Labelled
	Scale Scale
	// Blank counts the rows with no label, which are left out.
	Blank int
}

// ReadLabels reads each row's label for the value d. pass is the lowest score that counts as a pass.
// ends holds the lowest and highest grade that people may give. The error is a problem.List.
func ReadLabels(rows []*eval.Case, d eval.Definition, pass float64, ends [2]float64) (Labels, error) {
	l := Labels{Scale: Scale{Kind: Graded, Min: ends[0], Max: ends[1]}}
	words := 0
	problems := l.read(rows, func(cell any) (float64, error) {
		value, isWord, err := parseLabel(cell, d)
		if isWord {
			words++
		}
		return value, err
	})
	binary := !slices.ContainsFunc(l.Rows, func(r Labelled) bool { return r.Label != 0 && r.Label != 1 })
	failing := slices.ContainsFunc(l.Rows, func(r Labelled) bool { return r.Label == 0 })
	// Ones and zeros are passes and fails unless the scale has other uses for them.
	if words > 0 || binary && !d.LowerIsBetter && (ends == [2]float64{0, 1} || ends[0] > 0 && failing) {
		l.Scale = Scale{Kind: PassFail, Max: 1, Pass: pass}
	}
	for _, r := range l.Rows {
		switch {
		case l.Scale.Kind == PassFail && r.Label != 0 && r.Label != 1:
			problems = append(problems, problem.At(r.Case.Position,
				fmt.Sprintf("the label %g is a grade, but other rows say pass or fail", r.Label), "use one kind of label throughout"))
		case r.Label < l.Scale.Min || r.Label > l.Scale.Max:
			problems = append(problems, problem.At(r.Case.Position,
				fmt.Sprintf("the label %g is outside the scale from %g to %g", r.Label, l.Scale.Min, l.Scale.Max),
				"correct it, or give the labels' own scale, as in --label-scale 1,5"))
		}
	}
	return l, problems.Err()
}

// ReadPreferences reads labels that say which of two outputs is better.
func ReadPreferences(rows []*eval.Case) (Labels, error) {
	l := Labels{Scale: Scale{Kind: Pairwise, Max: 1}}
	problems := l.read(rows, func(cell any) (float64, error) {
		switch strings.TrimPrefix(eval.Fold(strings.TrimSuffix(normalizeCell(cell), ".0")), "output_") {
		case "1", "a", "first":
			return 1, nil
		case "2", "b", "second":
			return 0, nil
		case "tie", "draw", "same", "equal":
			return 0.5, nil
		}
		label := eval.Quote(eval.Text(cell))
		return 0, problem.New("the label "+label+" does not name the better output", "write 1, 2 or tie")
	})
	return l, problems.Err()
}

func (l *Labels) read(rows []*eval.Case, parse func(cell any) (float64, error)) (problems problem.List) {
	for _, c := range rows {
		if normalizeCell(c.Fields["label"]) == "" {
			l.Blank++
			continue
		}
		value, err := parse(c.Fields["label"])
		if problems.AddAt(c.Position, err); err == nil {
			l.Rows = append(l.Rows, Labelled{c, value})
		}
	}
	if l.Blank == len(rows) {
		invalid := problem.New(fmt.Sprintf("none of the %d rows has a label", len(rows)), `fill in the column named "label"`)
		if len(rows) > 0 {
			invalid.File = rows[0].Position.File
		}
		problems = append(problems, invalid)
	}
	return problems
}

// normalizeCell returns a cell in lower case, without surrounding spaces, and with full-width digits made plain.
func normalizeCell(cell any) string {
	return strings.ToLower(strings.TrimSpace(norm.NFKC.String(eval.Text(cell))))
}

// parseLabel reads a number, or a word for pass (1) or fail (0).
func parseLabel(cell any, d eval.Definition) (value float64, isWord bool, err error) {
	text := normalizeCell(cell)
	number := text
	if whole, fraction, _ := strings.Cut(text, ","); len(fraction) == 1 || len(fraction) == 2 {
		number = whole + "." + fraction // a decimal comma
	}
	if value, err := strconv.ParseFloat(number, 64); err == nil && !math.IsNaN(value) {
		return value, false, nil
	}
	passed, ok := eval.ParseBool(text)
	if word := strings.TrimSuffix(text, "ed"); word == "pass" || word == "fail" {
		passed, ok = word == "pass", true
	}
	switch {
	case !ok:
		return 0, false, problem.New(fmt.Sprintf("the label %s is neither a number nor pass or fail", eval.Quote(eval.Text(cell))),
			"correct it, or leave it blank to skip the row")
	case d.LowerIsBetter:
		return 0, false, problem.New(
			fmt.Sprintf("the label %s could mean either end of %s, where lower is better", eval.Quote(text), d.Name),
			fmt.Sprintf("write the value itself, from %g (best) to %g", d.Min, d.Max))
	case passed:
		return 1, true, nil
	}
	return 0, true, nil
}

// Outputs returns the two outputs of a row that is labelled as a pair.
func Outputs(c *eval.Case) (first, second string, ok bool) {
	for _, names := range [][2]string{{"output_1", "output_2"}, {"output_a", "output_b"}, {"first", "second"}} {
		if c.Has(names[0]) && c.Has(names[1]) {
			return c.Text(names[0]), c.Text(names[1]), true
		}
	}
	return "", "", false
}
