package tracing

import (
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit"
)

func TestHowLongASampleWaits(t *testing.T) {
	answered := time.Now()
	for name, row := range map[string]struct {
		watched, timedOut, exported, whole bool
		arrivals                           int
		lateness, want                     time.Duration
	}{
		"whole and flushed":              {exported: true, whole: true, want: 0},
		"the first to look whole":        {whole: true, want: 6 * time.Second},
		"a later one that looks whole":   {watched: true, whole: true, want: 100 * time.Millisecond},
		"after a span was 2s late":       {watched: true, whole: true, lateness: 2 * time.Second, want: 3100 * time.Millisecond},
		"after a span was a minute late": {watched: true, whole: true, lateness: time.Minute, want: 10 * time.Second},
		"not whole":                      {exported: true, want: 10 * time.Second},
		"no span has ever come":          {timedOut: true, want: 250 * time.Millisecond},
		"spans have come since":          {timedOut: true, arrivals: 1, want: 10 * time.Second},
	} {
		c := &Call{tracer: New(0, 0), exported: row.exported, wholeAt: answered}
		c.tracer.watched, c.tracer.timedOut, c.tracer.lateness = row.watched, row.timedOut, row.lateness
		testkit.Equal(t, name, c.deadline(&receiver{arrivals: row.arrivals}, answered, row.whole).Sub(answered), row.want)
	}
}
