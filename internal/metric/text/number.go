package text

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

type numberOptions struct {
	Value             any     `json:"value,omitempty" doc:"The number, or list of acceptable numbers, that every output is compared with. Default: each case's expected answers."` //nolint:lll
	Tolerance         float64 `json:"tolerance,omitzero" min:"0" doc:"The largest difference that passes. Default: 0."`
	RelativeTolerance float64 `json:"relative_tolerance,omitzero" min:"0" max:"1" doc:"The largest difference that passes, as a share of the expected number: 0.01 is 1%. With both tolerances, either is enough. Default: 0."` //nolint:lll
	Decimal           string  `json:"decimal,omitempty" doc:"The decimal mark. With \",\", 1.234,5 is read as 1234.5. Default: \".\"."`
}

type numberMetric struct {
	metric.Stateless
	// bracketed is the first case whose expected number is in brackets.
	bracketed atomic.Pointer[eval.Case]
}

// inBrackets matches a cell as accountants write a negative amount.
var inBrackets = lazy.Regexp(`^\s*\p{Sc}?\s*\(\s*\p{Sc}?\d[\d.,]*\s*[%\p{Sc}]?\)\s*$`)

func (m *numberMetric) noteBrackets(c *eval.Case) {
	if text, _ := c.Fields["expected"].(string); strings.Contains(text, "(") && inBrackets().MatchString(text) {
		m.bracketed.CompareAndSwap(nil, c)
	}
}

func (m *numberMetric) Warnings() []string {
	c := m.bracketed.Load()
	if c == nil {
		return nil
	}
	return []string{fmt.Sprintf(`"expected" of case %q is %s, and a number in brackets is read as positive; `+
		"write a negative one with a minus sign", c.ID, eval.Quote(c.Text("expected")))}
}

func newNumber(o numberOptions, _ metric.Env) (metric.Metric, error) {
	switch o.Decimal {
	case ".":
		o.Decimal = ""
	case "", ",":
	default:
		return nil, problem.AtKey("decimal", "the decimal mark cannot be "+eval.Quote(o.Decimal), `write "." or ",", in quotes`)
	}
	m := &numberMetric{Stateless: metric.Stateless{Name: "number", Settings: o, Grade: o.grade}}
	if o.Value != nil {
		_, err := o.expected("value", o.Value)
		return m, metric.WithKey("value", err)
	}
	m.Fields, m.Check = metric.ExpectedField(), func(c *eval.Case) error {
		m.noteBrackets(c)
		_, err := o.expected(fmt.Sprintf(`"expected" of case %q`, c.ID), c.Fields["expected"])
		return err
	}
	return m, nil
}

// expected returns the acceptable numbers. what names the value in the error.
func (o numberOptions) expected(what string, value any) (numbers []number, err error) {
	entries, isList := value.([]any)
	if !isList || len(entries) == 0 {
		entries = []any{value}
	}
	for _, entry := range entries {
		// A JSON number has a decimal point, whatever the texts have.
		_, plain := entry.(json.Number)
		n, found := lastNumber(eval.Text(entry), o.Decimal == "," && !plain)
		switch {
		case !found || eval.IsNested(entry) || spreadsheetOddity().MatchString(eval.Text(entry)):
			return nil, problem.New(fmt.Sprintf("%s is %s, which is no number", what, eval.Quote(eval.Text(entry))),
				"write the number in digits, with any minus sign first")
		case o.Decimal == "" && endsWithDecimalComma().MatchString(eval.Text(entry)):
			return nil, problem.New(fmt.Sprintf("%s is %s, which seems to have a decimal comma", what, eval.Quote(eval.Text(entry))),
				`add decimal: "," to the metric; write several acceptable numbers as a list`)
		}
		numbers = append(numbers, n)
	}
	return numbers, nil
}

// spreadsheetOddity matches cells whose digits would be misread: the error #DIV/0!, and a minus sign after its number.
var spreadsheetOddity = lazy.Regexp(`^\s*(#[A-Z]+/0!|[\d.,]+-)\s*$`)

// endsWithDecimalComma matches a text whose last number has a comma that cannot be a thousands separator.
var endsWithDecimalComma = lazy.Regexp(`(?:\d,(?:\d{1,2}|\d{4,})|\d\.\d{3},\d+|(?:^|[^\d,])0,\d+)\D*$`)

func (o numberOptions) grade(in *metric.Input) (eval.Score, error) {
	written := o.Value
	if written == nil {
		written = in.Case.Fields["expected"]
	}
	wanted, err := o.expected(`"expected"`, written)
	if err != nil {
		return eval.Score{}, err
	}
	got, found := lastNumber(in.Text, o.Decimal == ",")
	shown := make([]string, len(wanted))
	for i, want := range wanted {
		// A question may ask for its answer "in millions", and then 1.5 million is 1.5.
		if found && (o.near(want.scaled(), got.scaled()) || want.scale == 0 && o.near(want.value, got.value)) {
			return metric.Pass(), nil
		}
		shown[i] = eval.Clip(want.text, 40)
	}
	reason := "expected " + eval.ListFirst(shown, maxQuoted, nil)
	if !found {
		return metric.Fail(reason + ", and the output has no number"), nil
	}
	reason += ", got " + eval.Clip(got.text, 40)
	if o.Decimal == "" && endsWithDecimalComma().MatchString(in.Text) {
		reason += `; if the output has a decimal comma, set decimal: ","`
	}
	return metric.Fail(reason), nil
}

// near compares exactly, so that 0.31 is within 0.01 of 0.3 and long numbers lose no digit.
func (o numberOptions) near(want, got *big.Rat) bool {
	exact := func(x float64) *big.Rat {
		r, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64))
		return r
	}
	difference := new(big.Rat).Sub(want, got)
	relative := new(big.Rat).Mul(want, exact(o.RelativeTolerance))
	return difference.Abs(difference).Cmp(exact(o.Tolerance)) <= 0 || difference.Cmp(relative.Abs(relative)) <= 0
}
