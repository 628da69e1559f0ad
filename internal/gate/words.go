package gate

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// namesShown keeps a sentence readable; the report's lists hold every name.
const namesShown = 5

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func names(all []string) string {
	if len(all) <= namesShown {
		return strings.Join(all, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(all[:namesShown], ", "), len(all)-namesShown)
}

// number writes at most four decimals, or two significant digits of something smaller.
func number(v float64) string {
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

func pValue(p float64) string {
	if p < 0.0001 {
		return "p < 0.0001"
	}
	return "p = " + strconv.FormatFloat(p, 'g', 2, 64)
}

// shortOf writes a p that missed its level, which is not always the familiar 0.05.
func shortOf(p, level float64) string {
	return pValue(p) + ", not under " + strconv.FormatFloat(level, 'g', 2, 64)
}

func ruleName(r eval.Rule) string {
	if r.Tag == "" {
		return r.Metric
	}
	return fmt.Sprintf("%s (tag %s)", r.Metric, r.Tag)
}

// amount writes a quantity of the check's value, with its unit.
func (c *check) amount(v float64) string {
	if eval.IsPercentile(c.Metric) {
		return number(v) + " ms"
	}
	return number(v)
}

// movement says how a loss stands to the limit: "Fell by 0.04, beyond the limit of 0.02".
func (c *check) movement(loss float64) string {
	verb := "Fell"
	if loss*c.sign < 0 {
		verb = "Rose"
	}
	switch {
	case math.Abs(loss) <= tolerance:
		return "Unchanged"
	case loss < 0:
		return fmt.Sprintf("%s by %s", verb, c.amount(-loss))
	case c.exceeds(loss):
		return fmt.Sprintf("%s by %s, beyond the limit of %s", verb, c.amount(loss), c.amount(c.limit))
	}
	return fmt.Sprintf("%s by %s, within the limit of %s", verb, c.amount(loss), c.amount(c.limit))
}
