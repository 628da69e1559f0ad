package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// noValue is shown for a missing number, so that it cannot be read as 0.
const noValue = "–"

// Value formats a value of the named metric, or nil as a dash.
func Value(metric string, value *float64) string {
	switch {
	case value == nil:
		return noValue
	case eval.IsPercentile(metric) && math.Abs(*value) < 10:
		return fmt.Sprintf("%.1f", *value)
	case eval.IsPercentile(metric):
		return fmt.Sprintf("%.0f", *value)
	}
	return strings.Replace(fmt.Sprintf("%.3f", *value), "-0.000", "0.000", 1)
}

// Signed is Value with a plus before a rise.
func Signed(metric string, value *float64) string {
	text := Value(metric, value)
	if value != nil && *value > 0 && strings.Trim(text, "0.") != "" {
		return "+" + text
	}
	return text
}

// Interval formats an interval whose ends may be unbounded.
func Interval(metric string, low, high *float64) string {
	switch {
	case low == nil && high == nil:
		return noValue
	case high == nil:
		return Value(metric, low) + " or more"
	case low == nil:
		return Value(metric, high) + " or less"
	}
	return Value(metric, low) + " to " + Value(metric, high)
}

// USD formats a cost, with enough digits that a small one does not read as nothing.
func USD(cost *float64) string {
	switch {
	case cost == nil:
		return "unknown"
	case *cost < 0:
		return "-" + USD(new(-*cost))
	case *cost == 0 || *cost >= 1:
		return fmt.Sprintf("$%.2f", *cost)
	case *cost < 0.0001:
		return "<$0.0001"
	}
	return fmt.Sprintf("$%.4f", *cost)
}

// Score formats one sample's score with no needless digits.
func Score(score float64) string {
	return strconv.FormatFloat(math.Round(score*1000)/1000, 'f', -1, 64)
}

func lookup(values map[string]float64, name string) *float64 {
	value, ok := values[name]
	return stats.OrNil(value, ok)
}
