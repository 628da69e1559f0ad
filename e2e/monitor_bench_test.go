package e2e

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkIngest posts events of 600 bytes to assay serve over loopback, one
// batch of 100 at a time at 5% sampling, while the sampled ones are scored.
// Memory is the server's resident size after a fifth of the events, and at the end.
func BenchmarkIngest(b *testing.B) {
	b.Run("sqlite/1000000", func(b *testing.B) { benchmarkIngest(b, "assay.db", 1_000_000) })
	b.Run("postgres/250000", func(b *testing.B) { benchmarkIngest(b, newDatabase(b), 250_000) })
}

func benchmarkIngest(b *testing.B, store string, events int) {
	const batch = 100
	p := newProject(b, "ASSAY_STORE="+store)
	p.write("live.yaml", "metrics: [{type: regex, pattern: refund}]\nonline: {sample_rate: 0.05}")
	server := p.startServer("--config", "live.yaml")
	output, sent := strings.Repeat("We refund within 30 days. ", 18), 0
	send := func(n int) (residentMB float64) {
		for end := sent + n; sent < end; sent += batch {
			server.sendEvents(sent, sent+batch, output)
		}
		return server.metricValue("process_resident_memory_bytes") / 1e6
	}
	for b.Loop() {
		start, cpu := time.Now(), server.metricValue("process_cpu_seconds_total")
		early := send(events / 5)
		late := send(events - events/5)
		b.ReportMetric(float64(events)/time.Since(start).Seconds(), "events/s")
		b.ReportMetric(float64(events)/(server.metricValue("process_cpu_seconds_total")-cpu), "events/server-CPU-s")
		b.ReportMetric(late, "MB")
		b.ReportMetric(late/early, "memory-growth")
		b.ReportMetric(server.metricValue("assay_queue_events"), "unscored")
	}
}

// metricValue returns the first value of a Prometheus metric.
func (d *daemon) metricValue(name string) float64 {
	d.t.Helper()
	_, page := d.call("GET", "/metrics", "")
	match := regexp.MustCompile(`(?m)^` + name + `(?:\{.*\})? (\S+)$`).FindStringSubmatch(page)
	if match == nil {
		d.t.Fatalf("/metrics lacks %s", name)
	}
	value, _ := strconv.ParseFloat(match[1], 64)
	return value
}
