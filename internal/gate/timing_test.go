package gate_test

import (
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/testkit"
)

// streamed is a suite whose answers take as long as they did, and begin later by a delay that may depend on the repeat.
func streamed(cases int, delay func(repeat int) float64) gate.Input {
	starting := func(delay func(int) float64) fakeTarget {
		calls := map[int]int{}
		return func(i int) eval.Result {
			r := passing(0, cases)(i)
			r.LatencyMS, r.FirstTokenMS = new(5000.0), new(float64(i+1)+delay(calls[i]))
			calls[i]++
			return r
		}
	}
	return fakeSuite{
		cases: cases, before: starting(delayed(0)), after: starting(delay), tag: func(i int) string { return []string{"a", "b"}[i/50] },
		gate: rules(maxDrop("score", 0), eval.Rule{Metric: eval.P95Latency, MaxRise: new(1.0)},
			eval.Rule{Metric: eval.P95FirstToken, MaxRise: new(200.0)}),
	}.input()
}

func delayed(ms float64) func(int) float64 { return func(int) float64 { return ms } }

func TestARiseInTimeToFirstToken(t *testing.T) {
	testkit.Equal(t, "calls within the limit", expect(t, streamed(100, delayed(200)), gate.Pass, "Rose by 200 ms, within").ExtraCalls, 0)
	report := expect(t, streamed(100, delayed(300)), gate.Fail, "by 300 ms when the cases were retried", "p95_latency_ms pass: Unchanged")
	testkit.Equal(t, "calls to confirm", report.ExtraCalls, 100)
	testkit.Near(t, "p95", report.Regressions[0].CurrentValue, 395.05)
	expect(t, streamed(100, func(repeat int) float64 { return 900 * oneIf(repeat == 0) }), gate.Pass,
		"within the limit when the cases were retried")
	for cases, want := range map[int]gate.Verdict{10: gate.Inconclusive, 100: gate.Fail} {
		in := streamed(cases, delayed(300))
		in.Retry = nil
		expect(t, in, want)
	}
}

func TestAMaximumOnTimeToFirstToken(t *testing.T) {
	in := streamed(100, delayed(0))
	in.Gate = rules(maxDrop("score", 0), eval.Rule{Metric: eval.P50FirstToken, Tag: "a", Max: new(50.0)})
	expect(t, in, gate.Pass, "25.5 ms is at most")
	in.Gate.Rules[1].Tag = "b"
	expect(t, in, gate.Fail, "75.5 ms is above the maximum of 50 ms")
}

func TestARuleOnATimeThatIsMissingWarns(t *testing.T) {
	unstreamed := func(r *eval.Result) { r.FirstTokenMS = nil }
	warns := func(in gate.Input, want string) {
		t.Helper()
		for _, warning := range expect(t, in, gate.Pass).Warnings {
			if warning == "p95_first_token_ms was skipped: "+want+"." {
				return
			}
		}
		t.Errorf("no warning says %q", want)
	}
	in := streamed(100, delayed(300))
	edit(in.Baseline, unstreamed)
	in.Current.Metrics[eval.P95FirstToken] = 395.05
	warns(in, "the baseline has no time to first token, because its answers were not streamed")

	in = streamed(100, delayed(300))
	edit(in.Current, unstreamed)
	const notStreamed = "this run has no time to first token, because its answers were not streamed"
	warns(in, notStreamed)
	in.Baseline, in.Gate.Rules[2].Max = nil, new(1.0)
	warns(in, notStreamed)
	in.Current.Setup.Batch = true
	warns(in, "this run was batched, and batched calls have no time to first token")
}
