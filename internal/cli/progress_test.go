package cli

import (
	"strings"
	"testing"
)

func TestBar(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	const half = "\x1b[38;2;117;113;249m████████████\x1b[m\x1b[38;2;96;96;96m░░░░░░░░░░░░\x1b[m"
	if got := bar(0.5); got != half {
		t.Errorf("got %q, want %q", got, half)
	}
	t.Setenv("NO_COLOR", "1")
	for share, filled := range map[float64]int{-1: 0, 0: 0, 0.03: 1, 1: 24, 1.5: 24} {
		if got := bar(share); got != strings.Repeat("█", filled)+strings.Repeat("░", 24-filled) {
			t.Errorf("at %v: got %q", share, got)
		}
	}
}
