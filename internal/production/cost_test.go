package production

import (
	"testing"
	"time"

	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/llm/catalog"
	"github.com/assay/assay/internal/suite"
)

func TestAnEventIsPricedByItsModelsDatedNameAndItsOwnTime(t *testing.T) {
	t.Parallel()
	w := &Server{suite: &suite.Suite{Models: catalog.New(nil, nil)}}
	newYear := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, tc := range []struct {
		model string
		at    time.Time
		want  float64
	}{
		{"gpt-4o-mini-2024-07-18", newYear, 0.015},
		{"gpt-6.2-sol-2026-11-17", newYear, 0.2},
		{"gemini-3.8-flash", newYear.Add(-time.Second), 0.075},
		{"gemini-3.8-flash", newYear, 0.15},
	} {
		e := &event.Event{Model: tc.model, Time: tc.at, InputTokens: 100_000}
		if w.fillTimeAndCost(e, newYear.Add(time.Hour)); e.CostUSD == nil || *e.CostUSD != tc.want {
			t.Errorf("%s at %s: got %+v, want $%v", tc.model, tc.at, e, tc.want)
		}
	}
}
