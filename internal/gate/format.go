package gate

import (
	"fmt"
	"math"
	"strconv"

	"github.com/assay/assay/internal/eval"
)

// maxNamesShown keeps a sentence readable; the report's lists hold every name.
const maxNamesShown = 5

// formatNumber writes at most four decimals, or two significant digits of a very small number.
func formatNumber(v float64) string {
	decimals := 4.0
	if size := math.Abs(v); size >= 100 {
		decimals = 1
	} else if size > tolerance && size < 0.001 {
		decimals = 1 - math.Floor(math.Log10(size))
	}
	scale := math.Pow(10, decimals)
	// Adding 0 turns a negative zero into a plain one.
	return strconv.FormatFloat(math.Round(v*scale)/scale+0, 'f', -1, 64)
}

func formatP(p float64) string {
	if p < 0.0001 {
		return "p < 0.0001"
	}
	return "p = " + strconv.FormatFloat(p, 'g', 2, 64)
}

// formatPAboveAlpha writes a p-value that is not significant, with its level, since that is not always the familiar 0.05.
func formatPAboveAlpha(p, alpha float64) string {
	return formatP(p) + "; the rule fails at p < " + strconv.FormatFloat(alpha, 'g', 2, 64)
}

// RuleName names a rule by its metric and its tag, which may be empty.
func RuleName(metric, tag string) string {
	if tag == "" {
		return metric
	}
	return fmt.Sprintf("%s (tag %s)", metric, tag)
}

// withUnit writes a quantity of the check's value, with its unit.
func (c *check) withUnit(v float64) string {
	if eval.IsPercentile(c.Metric) {
		return formatNumber(v) + " ms"
	}
	return formatNumber(v)
}

// describeChange compares a drop with the limit in words: "Fell by 0.04, beyond the limit of 0.02".
func (c *check) describeChange(drop float64) string {
	verb := "Fell"
	if drop*c.sign < 0 {
		verb = "Rose"
	}
	switch {
	case math.Abs(drop) <= tolerance:
		return "Unchanged"
	case drop < 0:
		return fmt.Sprintf("%s by %s", verb, c.withUnit(-drop))
	case c.exceedsLimit(drop):
		return fmt.Sprintf("%s by %s, beyond the limit of %s", verb, c.withUnit(drop), c.withUnit(c.limit))
	}
	return fmt.Sprintf("%s by %s, within the limit of %s", verb, c.withUnit(drop), c.withUnit(c.limit))
}

func listNames(names []string) string { return eval.ListFirst(names, maxNamesShown, nil) }
