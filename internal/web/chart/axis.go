// Package chart computes the layout of charts, which the templates draw as SVG.
// Positions are fractions of the chart's width and height, so a chart fills
// any screen while its text keeps its size.
package chart

import (
	"math"
	"slices"
	"strconv"
)

// Fraction is a position along a chart's width or height, from 0 to 1. It prints as an SVG percentage.
type Fraction float64

func (s Fraction) String() string { return s.number() + "%" }

func (s Fraction) number() string {
	return strconv.FormatFloat(math.Round(float64(s)*1e4)/100, 'f', -1, 64)
}

// Axis is the range of values that a chart shows. Step is the distance between ticks.
type Axis struct{ Min, Max, Step float64 }

// FitAxis returns an axis that includes the values, ends on round numbers, and has about three steps.
func FitAxis(values ...float64) Axis {
	if len(values) == 0 {
		values = []float64{0, 1}
	}
	low, high := slices.Min(values), slices.Max(values)
	if size := max(-low, high); high-low <= size*1e-9 {
		if low, high = low-size/10, high+size/10; size == 0 {
			high = 1
		}
	}
	rough := (high - low) / 4
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough {
			step *= factor
			break
		}
	}
	return Axis{step * math.Floor(low/step+1e-9), step * math.Ceil(high/step-1e-9), step}
}

// At returns a value's position. A value outside the axis is placed at the nearer end.
func (a Axis) At(value float64) Fraction {
	if a.Max <= a.Min {
		return 0.5
	}
	return Fraction(min(max((value-a.Min)/(a.Max-a.Min), 0), 1))
}

// Tick is a labelled position on an axis.
type Tick struct {
	At   Fraction
	Text string
}

// Ticks labels each step with the prefix, such as "$", and as many decimals as the step needs.
func (a Axis) Ticks(prefix string) (ticks []Tick) {
	decimals := max(0, int(-math.Floor(math.Log10(a.Step)+1e-9)))
	if prefix == "$" && decimals == 1 {
		decimals = 2
	}
	for n := math.Round(a.Min / a.Step); n <= math.Round(a.Max/a.Step); n++ {
		ticks = append(ticks, Tick{a.At(n * a.Step), prefix + strconv.FormatFloat(n*a.Step+0, 'f', decimals, 64)})
	}
	return ticks
}

// Estimate is a value with its interval. Any of the three may be undefined.
type Estimate struct{ Value, Low, High *float64 }

// Defined returns those of Low, Value and High that are not nil.
func (e Estimate) Defined() (values []float64) {
	for _, v := range []*float64{e.Low, e.Value, e.High} {
		if v != nil {
			values = append(values, *v)
		}
	}
	return values
}

// Range holds the positions of an estimate and its interval on an axis.
type Range struct {
	Value, Low, High Fraction
	// Zero and Limit, if set, are the positions of reference lines.
	Zero, Limit *Fraction
}

// Range lays out an estimate, or returns nil if it has no value.
func (a Axis) Range(e Estimate) *Range {
	if e.Value == nil {
		return nil
	}
	ends := e.Defined()
	return &Range{Value: a.At(*e.Value), Low: a.At(slices.Min(ends)), High: a.At(slices.Max(ends))}
}

// Change lays out a difference with zero in the middle, beside its limit if there is one.
func Change(e Estimate, limit *float64) *Range {
	reach := 0.0
	for _, v := range append(e.Defined(), Estimate{Value: limit}.Defined()...) {
		reach = max(reach, 1.15*math.Abs(v))
	}
	axis := Axis{Min: -reach, Max: reach}
	r := axis.Range(e)
	if r == nil {
		return nil
	}
	if r.Zero = new(axis.At(0)); limit != nil {
		r.Limit = new(axis.At(*limit))
	}
	return r
}

// Bar is one bar of a histogram.
type Bar struct {
	X, Y, Width, Height, Middle Fraction
	Count                       int
	// Name is the label under the bar, and Title is its tooltip.
	Name, Title string
}

// Bars lays out counts side by side. A count above zero always gets a visible height.
func Bars(counts []int) []Bar {
	bars, slot := make([]Bar, len(counts)), 1/Fraction(len(counts))
	for i, count := range counts {
		b := Bar{Count: count, Width: min(0.88*slot, 0.16), Middle: (Fraction(i) + 0.5) * slot}
		b.X = b.Middle - b.Width/2
		if count > 0 {
			b.Height = max(0.03, Fraction(count)/Fraction(slices.Max(counts)))
		}
		b.Y = 1 - b.Height
		bars[i] = b
	}
	return bars
}
