package chart

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnAxisEndsOnRoundNumbers(t *testing.T) {
	t.Parallel()
	for want, values := range map[string][]float64{
		"0.80 0.85 0.90 0.95": {0.81, 0.93},
		"0 200 400 600 800":   {0, 790},
		"-0.5 0.0 0.5 1.0":    {-0.4, 0.9},
		"3.5 4.0 4.5":         {4, 4},
		"0.0 0.5 1.0":         {0},
	} {
		var got []string
		for _, tick := range FitAxis(values...).Ticks("") {
			got = append(got, tick.Text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%v: the ticks are %q, want %q", values, got, want)
		}
	}
}

func TestAMissingValueBreaksTheLineAndIsNeverZero(t *testing.T) {
	t.Parallel()
	at := func(x, value float64) Point {
		return Point{X: x, Estimate: Estimate{&value, new(value - 1), new(value + 1)}}
	}
	plot := Trend([]Point{at(0, 1), at(0.25, 3), {X: 0.5}, at(1, 2)}, nil, "")
	if plot.Line != "M0 75L25 25" || plot.Band != "M0 50L25 0L25 50L0 100Z" {
		t.Errorf("the line is %q and the band %q", plot.Line, plot.Band)
	}
	if len(plot.Dots) != 3 || plot.Dots[1].Whisker || !plot.Dots[2].Whisker {
		t.Errorf("the dots are %+v", plot.Dots)
	}
}

func TestAChangeIsPlacedRelativeToZeroAndItsLimit(t *testing.T) {
	t.Parallel()
	r := Change(Estimate{new(-0.04), new(-0.06), new(-0.03)}, new(-0.02))
	if got := fmt.Sprint(r.Low, r.Value, r.High, *r.Limit, *r.Zero); got != "6.52% 21.01% 28.26% 35.51% 50%" {
		t.Errorf("got %s", got)
	}
}

func TestScatterNamesDoNotOverlap(t *testing.T) {
	t.Parallel()
	one := Point{X: 1, Estimate: Estimate{Value: new(0.5)}}
	dots := Scatter([]Point{one, one, {X: 9, Estimate: one.Estimate}}, "").Dots
	if dots[0].NameOffset != 0 || dots[1].NameOffset != 1 || dots[2].NameOffset != 0 {
		t.Errorf("the dots are %+v", dots)
	}
}
