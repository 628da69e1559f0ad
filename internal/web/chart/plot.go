package chart

import (
	"cmp"
	"slices"
	"strings"
)

// Point is an estimate to plot.
type Point struct {
	// X is a Share in a trend, and a value in a scatter.
	X float64
	Estimate
	// Kind chooses the mark's shape. Name stands beside it, Title says it in words, and Link is where it leads.
	Kind, Name, Title, Link string
}

// ReferenceLine is a value to read a trend against.
type ReferenceLine struct {
	Value float64
	Name  string
}

// Marker is a moment or a stretch along a trend.
type Marker struct {
	X, Width    Fraction
	Name, Title string
}

// Plot is a chart with two axes. Its Y runs downwards, as in SVG.
type Plot struct {
	// Label says in words what the chart shows.
	Label          string
	XTicks, YTicks []Tick
	ReferenceLines []Tick
	Markers        []Marker
	Dots           []Dot
	// Line and Band are paths in a box of 100 by 100.
	Line, Band string
}

// Dot is a point in its place.
type Dot struct {
	Point
	At, Y, Top, Bottom Fraction
	// Whisker marks a dot whose interval no band shows. Drop is how many lines its name moves down, clear of another.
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
	// About a line of text, and the width of a name.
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
