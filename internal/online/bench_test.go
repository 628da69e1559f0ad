package online

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit/pgtest"
)

// BenchmarkIngest posts a million events of 600 bytes over loopback, in batches
// of 100 at 5% sampling, while the sampled ones are scored. The sender shares
// the process. Memory is the live heap after a tenth of the events, and at the end.
func BenchmarkIngest(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkIngest(b, "") })
	b.Run("postgres", func(b *testing.B) { benchmarkIngest(b, pgtest.URL(b)) })
}

func benchmarkIngest(b *testing.B, location string) {
	const events, batch = 1_000_000, 100
	n := newRig(b, location).serve("metrics: [{type: regex, pattern: refund}]")
	output, sent := strings.Repeat("We refund within 30 days. ", 20), 0
	heapMB := func() float64 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return float64(memory.HeapInuse) / (1 << 20)
	}
	for b.Loop() {
		start := time.Now()
		for i := 0; i < events; i, sent = i+batch, sent+batch {
			if n.send(lines(sent, sent+batch, output)); i == events/10 {
				b.ReportMetric(heapMB(), fmt.Sprint("heap-MB@", i))
			}
		}
		b.ReportMetric(events/time.Since(start).Seconds(), "events/s")
		b.ReportMetric(heapMB(), fmt.Sprint("heap-MB@", events))
		backlog, err := n.watch.store.Backlog(b.Context(), "suite")
		n.must(err)
		b.ReportMetric(float64(backlog.Events), "unscored")
	}
}
