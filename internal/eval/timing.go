package eval

// Timing is a time that is measured for each sample, in milliseconds.
type Timing int

// The timings of a sample.
const (
	Latency    Timing = iota // to the end of the answer
	FirstToken               // to the first piece of a streamed answer
	// NumTimings is how many there are.
	NumTimings
)

// Of returns a sample's time. One that failed, or was not timed, has none.
func (t Timing) Of(r *Result) (ms float64, ok bool) {
	measured := r.LatencyMS
	if t == FirstToken {
		measured = r.FirstTokenMS
	}
	if measured == nil || r.Error != "" {
		return 0, false
	}
	return *measured, true
}

// Append adds the times of the samples that have one.
func (t Timing) Append(times []float64, results []Result) []float64 {
	for i := range results {
		if ms, ok := t.Of(&results[i]); ok {
			times = append(times, ms)
		}
	}
	return times
}

// The names of a run's percentiles.
const (
	P50Latency    = "p50_latency_ms"
	P95Latency    = "p95_latency_ms"
	P99Latency    = "p99_latency_ms"
	P50FirstToken = "p50_first_token_ms"
	P95FirstToken = "p95_first_token_ms"
)

// Percentile is a value of a run that is a quantile of its samples' times. It has no Definition,
// and a run has it only if a sample has the timing.
type Percentile struct {
	Name     string
	Timing   Timing
	Quantile float64
}

// Percentiles lists them all, in the order that reports show them.
var Percentiles = []Percentile{
	{P50Latency, Latency, 0.5}, {P95Latency, Latency, 0.95}, {P99Latency, Latency, 0.99},
	{P50FirstToken, FirstToken, 0.5}, {P95FirstToken, FirstToken, 0.95},
}

// FindPercentile returns the percentile with this name.
func FindPercentile(name string) (Percentile, bool) {
	for _, p := range Percentiles {
		if p.Name == name {
			return p, true
		}
	}
	return Percentile{}, false
}

// IsPercentile reports whether name is a percentile of any timing.
func IsPercentile(name string) bool {
	_, ok := FindPercentile(name)
	return ok
}

// IsLatency reports whether name is a percentile of latency.
func IsLatency(name string) bool {
	p, ok := FindPercentile(name)
	return ok && p.Timing == Latency
}

// IsFirstToken reports whether name is a percentile of the time to first token.
func IsFirstToken(name string) bool {
	p, ok := FindPercentile(name)
	return ok && p.Timing == FirstToken
}
