package judge_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/testkit"
)

func TestCascade(t *testing.T) {
	for _, row := range []struct {
		escalate string
		replies  []string
		want     string
	}{
		{"[2, 4]", []string{`{"score": 5}`}, "5 by gpt-small, spared [cascade gpt-strong]"},
		{"[2, 4]", []string{`{"score": 1}`}, "1 by gpt-small, spared [cascade gpt-strong]"},
		{"[2, 4]", []string{`{"score": 2}`, `{"score": 5}`}, "5 by gpt-strong, spared []"},
		{"[2, 4]", []string{`{"score": 4}`, `{"score": 1}`}, "1 by gpt-strong, spared []"},
		{"[]", []string{`{"score": 3}`}, "3 by gpt-small, spared [cascade gpt-strong]"},
		{"[]", []string{"no idea", `{"score": 3}`}, "3 by gpt-strong, spared []"},
	} {
		var spared []string
		asker := replying(t, row.replies...)
		in := &metric.Input{
			Sample: sample(t, paris), Asker: asker,
			ReportSaved: func(by eval.SavingKind, r llm.Request) { spared = append(spared, string(by), r.Model) },
		}
		s := score(t, build(t, "{type: llm_judge, cascade: {model: gpt-small, escalate: "+row.escalate+"}}"), in)[0]
		if got := fmt.Sprintf("%g by %s, spared %v", s.Value, s.Judge, spared); got != row.want || !asker.requests[0].Screening {
			t.Errorf("%s after %v: got %s, want %s", row.escalate, row.replies, got, row.want)
		}
	}
}

func withF1(f1 float64) *eval.Result { return &eval.Result{Scores: map[string]float64{"f1": f1}} }

func TestPrefilterAndItsPlan(t *testing.T) {
	for name, row := range map[string]struct {
		audit      string
		in         metric.Input
		want, plan string
	}{
		"low":            {"0.0001", metric.Input{Earlier: withF1(0.4)}, "scored low false", "[sure]"},
		"at the line":    {"0.0001", metric.Input{Earlier: withF1(0.5)}, "skipped high false spared", "[]"},
		"audited":        {"1", metric.Input{Earlier: withF1(0.9)}, "scored high true", "[sure]"},
		"low and picked": {"1", metric.Input{Earlier: withF1(0.1)}, "scored low true", "[sure]"},
		"unfiltered":     {"0.0001", metric.Input{Earlier: withF1(0.9), Unfiltered: true}, "scored high false", "[sure]"},
		"no cheap score": {"0.0001", metric.Input{Earlier: &eval.Result{}}, "scored low false", "[sure]"},
		"output unknown": {"0.0001", metric.Input{}, "scored low false", "[maybe]"},
	} {
		b := build(t, "{type: llm_judge, prefilter: {metric: f1, below: 0.5, audit: "+row.audit+"}}")
		in, spared := row.in, ""
		in.Sample, in.ReportSaved = sample(t, paris), func(eval.SavingKind, llm.Request) { spared = " spared" }
		var plan []string
		for _, p := range b.Metric.(metric.Planner).Plan(&in) {
			plan = append(plan, map[bool]string{true: "maybe", false: "sure"}[p.Conditional])
		}
		in.Asker = replying(t, slices.Repeat([]string{`{"score": 3}`}, len(plan))...)
		s := score(t, b, &in)[0]
		if got := fmt.Sprintf("%s %s %v%s", s.Status, s.Stratum, s.Audited, spared); got != row.want || fmt.Sprint(plan) != row.plan {
			t.Errorf("%s: got %s and %v, want %s and %s", name, got, plan, row.want, row.plan)
		}
	}
}

// summarise aggregates cases written as repeats joined by +, each a stratum (l, h, or a for
// audited high), then a score, or - for skipped, ! for errored, g for failed required.
func summarise(b *metric.Built, cases ...string) eval.Summary {
	aggregate := b.Metric.(metric.Aggregator).NewAggregate()
	for _, c := range cases {
		var results []eval.Result
		for code := range strings.SplitSeq(c, "+") {
			s := eval.Score{
				Name: "judge_score", Value: float64(code[1] - '0'),
				Note: eval.Note{Status: eval.Scored, Stratum: eval.StratumHigh, Audited: code[0] == 'a'},
			}
			if code[0] == 'l' {
				s.Stratum = eval.StratumLow
			}
			switch code[1] {
			case '-':
				s.Status = eval.Skipped
			case '!':
				s.Status = eval.Errored
			case 'g':
				s.Value, s.Note = 1, eval.Note{Status: eval.FailedRequired}
			}
			r := eval.Result{Output: eval.Output{Text: strings.Repeat("가", int(s.Value)%10)}}
			r.Set(s)
			results = append(results, r)
		}
		aggregate.Add(nil, results)
	}
	summary := eval.Summary{Metrics: map[string]float64{"judge_score": -1}, Statistics: map[string]eval.Statistic{}}
	aggregate.Finish(&summary)
	return summary
}

func TestStratifiedEstimate(t *testing.T) {
	for cases, want := range map[string]string{
		"l1 l3 a4 a5 h- h- h- h-":    "3.875 with an interval",
		"lg l3 a4 a5 h- h- h- h-":    "3.875 with an interval",
		"l1 l3 l! l! a4 a5 a! h-":    "3.25 with an interval",
		"l1+l3 l2 a4+a5 a4+a5 l1+h-": "3.5 with an interval",
		"l1 l3 a4 h-":                "3, warned",
		"l1 l3 h- h-":                "no mean, warned",
		"l1 l3 a4 h5":                "-1", // nothing was left out, so the plain mean stands
	} {
		b := build(t, "{type: llm_judge, prefilter: {metric: f1, below: 0.5}}")
		summary := summarise(b, strings.Fields(cases)...)
		got := "no mean"
		if mean, ok := summary.Metrics["judge_score"]; ok {
			got = fmt.Sprint(mean)
		}
		if summary.Statistics["judge_score"].Low != nil {
			got += " with an interval"
		}
		summarise(b, "h-") // a rare tag is no cause for a warning
		if len(b.Metric.(metric.Warner).Warnings()) > 0 {
			got += ", warned"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", cases, got, want)
		}
	}
}

func TestLengthCorrelationLeavesOutSamplesThatFailedRequired(t *testing.T) {
	rho := summarise(build(t, "llm_judge"), "l2", "l5", "l3", "lg").Statistics["judge_score"].LengthCorrelation
	if rho == nil {
		t.Fatal("there is no correlation")
	}
	testkit.Within(t, "correlation", 1e-9, []float64{*rho}, 1)
	if rho := summarise(build(t, "llm_judge"), "l3", "l3", "lg").Statistics["judge_score"].LengthCorrelation; rho != nil {
		t.Errorf("got %g for constant scores", *rho)
	}
}

type nqRow struct {
	ID      string
	Reply   string `json:"judge_reply"`
	Judge   *bool
	Metrics struct{ F1 float64 }
}

// Ask replays the recorded verdict, which is the reply's first word.
func (r nqRow) Ask(context.Context, llm.Request) (llm.Reply, error) {
	return llm.Reply{Text: r.Reply[:min(4, len(r.Reply))], Finish: llm.Finished}, nil
}

// TestPrefilterKeepsTheMeanOnRecordedVerdicts replays GPT-4 on Natural Questions under 500 audits.
func TestPrefilterKeepsTheMeanOnRecordedVerdicts(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("this simulates 500 audits")
	}
	rows := testkit.Rows[nqRow](t, "qa/nq_judged.jsonl")
	samples, results := make([]*eval.Sample, len(rows)), make([]eval.Result, len(rows))
	var all stats.Mean
	for i, row := range rows {
		samples[i], results[i] = sample(t, fmt.Sprintf(`{"id": %q, "input": "", "output": "x"}`, row.ID)), *withF1(row.Metrics.F1)
		if row.Judge != nil {
			all.Add(map[bool]float64{true: 1}[*row.Judge])
		}
	}
	const seeds = 500
	full, _ := all.Value()
	var average, width, widest float64
	covered, narrow, dir := 0, 0, t.TempDir()
	for seed := range seeds {
		prefilter := fmt.Sprintf("{metric: f1, below: 0.5, audit: 0.1, seed: %d}", seed)
		b, err := load(t, dir, `{type: llm_judge, prompt: "{{ output }}", choices: {Yes: 1, No: 0}, prefilter: `+prefilter+"}")
		if err != nil {
			t.Fatal(err)
		}
		aggregate := b.NewAggregate()
		for i, row := range rows {
			// The low stratum is judged under every seed, so once is enough.
			if results[i].Score("judge_score").Stratum != eval.StratumLow {
				results[i].Set(score(t, b, &metric.Input{Sample: samples[i], Asker: row, Earlier: &results[i]})[0])
			}
			aggregate.Add(samples[i].Case, results[i:i+1])
		}
		summary := eval.Summary{Metrics: map[string]float64{}, Statistics: map[string]eval.Statistic{}}
		aggregate.Finish(&summary)
		low, high := *summary.Statistics["judge_score"].Low, *summary.Statistics["judge_score"].High
		average, width, widest = average+summary.Metrics["judge_score"]/seeds, width+(high-low)/2/seeds, max(widest, (high-low)/2)
		if low <= full && full <= high {
			covered++
		}
		if (high-low)/2 <= 0.07 {
			narrow++
		}
	}
	t.Logf("fully judged %.4f; average estimate %.4f; covered %d of %d; half-width %.4f on average, up to 0.07 in %d, %.4f at most",
		full, average, covered, seeds, width, narrow, widest)
	// The audit's size is itself random, and the few seeds that draw a small one get a wider interval.
	if math.Abs(average-full) > 0.005 || covered < 0.93*seeds || width > 0.07 || narrow < 0.95*seeds {
		t.Error("want the average within 0.005, 93% covered, and half-widths up to 0.07 on average and under 95% of seeds")
	}
}
