package testkit

import (
	"math"
	"reflect"
	"testing"
)

// Equal fails the test unless got and want are deeply equal.
func Equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

// Near fails the test unless a figure is defined and equals want to four decimal places.
func Near(tb testing.TB, what string, got *float64, want float64) {
	tb.Helper()
	if got == nil {
		tb.Errorf("%s is undefined, want %v", what, want)
		return
	}
	Within(tb, what, 1e-4, []float64{*got}, want)
}

// Within fails the test unless each wanted figure is within tolerance of the one at its place in got. NaN is near nothing.
func Within(tb testing.TB, what string, tolerance float64, got []float64, want ...float64) {
	tb.Helper()
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= tolerance) {
			tb.Errorf("%s = %.6f, want %v", what, got, want)
			return
		}
	}
}

// Must returns the value of a set-up step that should not fail, and panics if it did.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Check is Must for a step that returns only an error.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}
