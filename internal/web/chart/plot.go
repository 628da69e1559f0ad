package chart

import (
	"cmp"
	"slices"
	"strings"
)

// Point is an estimate to plot.
type Point struct {
	// X is a Fraction in a trend, and a value in a scatter plot.
	X float64
	Estimate
	// Kind chooses the dot's shape. Name is its label, Title its tooltip, and Link the URL that it opens.
	Kind, Name, Title, Link string
}

// ReferenceLine is a horizontal line across a trend, such as a baseline or an alert's threshold.
type ReferenceLine struct {
	Value float64
	Name  string
}

// Marker highlights a moment in a trend, or a period if it has a Width.
type Marker struct {
	X, Width    Fraction
	Name, Title string
}

// Plot is a chart with two axes. Its Y runs downwards, as in SVG.
type Plot struct {
	// Label describes the chart for screen readers.
	Label          string
	XTicks, YTicks []Tick
	ReferenceLines []Tick
	Markers        []Marker
	Dots           []Dot
	// Line and Band are paths in a box of 100 by 100.
	Line, Band string
}

// Dot is a Point with its position in the plot.
type Dot struct {
	Point
	At, Y, Top, Bottom Fraction
	// Whisker is set if no band shows the dot's interval. NameOffset is how many lines its name moves down to avoid another.
	Whisker    bool
	NameOffset int
}

func newPlot(points []Point, lines []ReferenceLine, yPrefix string, xPosition func(float64) Fraction) *Plot {
	var values []float64
	for _, p := range points {
		values = append(values, p.Defined()...)
	}
	for _, l := range lines {
		values = append(values, l.Value)
	}
	axis := FitAxis(values...)
	plot := &Plot{YTicks: axis.Ticks(yPrefix)}
	for i, tick := range plot.YTicks {
		plot.YTicks[i].At = 1 - tick.At
	}
	for _, l := range lines {
		plot.ReferenceLines = append(plot.ReferenceLines, Tick{1 - axis.At(l.Value), l.Name})
	}
	for _, p := range points {
		if r := axis.Range(p.Estimate); r != nil {
			dot := Dot{Point: p, At: xPosition(p.X), Y: 1 - r.Value, Top: 1 - r.High, Bottom: 1 - r.Low, Whisker: true}
			plot.Dots = append(plot.Dots, dot)
		}
	}
	return plot
}

// Trend joins points with a line, and their intervals with a band. A point with no value breaks both.
func Trend(points []Point, lines []ReferenceLine, yPrefix string) *Plot {
	plot := newPlot(points, lines, yPrefix, func(x float64) Fraction { return Fraction(x) })
	rest, length := plot.Dots, 0
	for _, p := range slices.Concat(points, []Point{{}}) {
		if p.Value != nil {
			length++
			continue
		}
		if length > 1 {
			plot.connect(rest[:length])
		}
		rest, length = rest[length:], 0
	}
	return plot
}

func (p *Plot) connect(dots []Dot) {
	var line, top, bottom []string
	for i, d := range dots {
		x := d.At.number() + " "
		line, top, bottom = append(line, x+d.Y.number()), append(top, x+d.Top.number()), append(bottom, x+d.Bottom.number())
		dots[i].Whisker = false
	}
	slices.Reverse(bottom)
	p.Line += "M" + strings.Join(line, "L")
	p.Band += "M" + strings.Join(append(top, bottom...), "L") + "Z"
}

// Scatter plots named points against an X axis that starts at zero.
func Scatter(points []Point, xPrefix string) *Plot {
	xs := []float64{0}
	for _, p := range points {
		xs = append(xs, 1.05*p.X)
	}
	axis := FitAxis(xs...)
	plot := newPlot(points, nil, "", axis.At)
	plot.XTicks = axis.Ticks(xPrefix)
	// The approximate height of a line of text and width of a name, as fractions of the plot.
	const line, name = 0.06, 0.3
	slices.SortStableFunc(plot.Dots, func(a, b Dot) int { return cmp.Compare(a.Y, b.Y) })
	for i := range plot.Dots {
		d := &plot.Dots[i]
		for _, above := range plot.Dots[:i] {
			for max(d.At-above.At, above.At-d.At) < name && d.Y+Fraction(d.NameOffset)*line < above.Y+Fraction(above.NameOffset+1)*line {
				d.NameOffset++
			}
		}
	}
	return plot
}
