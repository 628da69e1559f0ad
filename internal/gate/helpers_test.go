package gate_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/testkit"
)

// fakeTarget answers case i.
type fakeTarget func(i int) eval.Result

// fakeSuite is a suite whose target changed from before to after.
type fakeSuite struct {
	cases           int
	definitions     []eval.Definition
	before, after   fakeTarget
	baselineRepeats int // 0 means 3
	// recordings counts those of the baseline; 0 means 1. If earlier is set, it made all but the last, which was accepted.
	recordings int
	earlier    fakeTarget
	unaccepted bool
	tag        func(i int) string
	gate       eval.Gate
}

var (
	passFail = eval.Definition{Name: "score", Main: true, Max: 1, Fingerprint: "a"}
	judged   = eval.Definition{Name: "judge_score", Main: true, Min: 1, Max: 5, Fingerprint: "a", Judge: "big", Trust: eval.Trusted}
)

func (w fakeSuite) answer(s fakeTarget, i, repeat int) eval.Result {
	r := s(i)
	r.CaseID, r.CaseHash, r.Repeat = strconv.Itoa(i), "h", repeat
	if w.tag != nil {
		r.Tags = []string{w.tag(i)}
	}
	return r
}

func (w fakeSuite) run(s fakeTarget, repeats int) *eval.Run {
	run := &eval.Run{Suite: "s", Model: "m", Status: eval.Complete, Definitions: w.definitions, Gate: w.gate,
		Setup: eval.Setup{Kind: eval.ModelTarget, Repeats: repeats}, Results: make([]eval.Result, 0, w.cases*repeats)}
	for i := range w.cases {
		for repeat := range repeats {
			run.Results = append(run.Results, w.answer(s, i, repeat))
		}
	}
	run.Metrics = map[string]float64{}
	for _, def := range w.definitions {
		var m stats.Mean
		for i := range run.Results {
			if v, ok := run.Results[i].Scores[def.Name]; ok {
				m.Add(v)
			}
		}
		if v, ok := m.Value(); ok {
			run.Metrics[def.Name] = v
		}
	}
	return run
}

func (w fakeSuite) input() gate.Input {
	if w.baselineRepeats == 0 {
		w.baselineRepeats = 3
	}
	if w.definitions == nil {
		w.definitions = []eval.Definition{passFail}
	}
	return gate.Input{
		Baseline: w.baseline(), Current: w.run(w.after, 1), Gate: w.gate,
		Retry: func(_ context.Context, ids, _ []string) ([]eval.Result, error) {
			results := make([]eval.Result, len(ids))
			for n, id := range ids {
				results[n] = w.answer(w.after, index(id), 0)
			}
			return results, nil
		},
	}
}

// baseline records the suite as assay baseline would, as often as it has recordings.
func (w fakeSuite) baseline() (baseline *eval.Run) {
	if w.recordings <= 1 {
		return w.run(w.before, w.baselineRepeats)
	}
	for n := range w.recordings {
		target, isLast := w.before, n == w.recordings-1
		if w.earlier != nil && !isLast {
			target = w.earlier
		}
		run := w.run(target, w.baselineRepeats)
		if w.earlier != nil && isLast && !w.unaccepted {
			run.Accepted = "worth it"
		}
		baseline = record(baseline, run)
	}
	return baseline
}

func record(previous, run *eval.Run) *eval.Run {
	run.Setup.Batch = run.Results[0].LatencyMS == nil // Untimed outputs would otherwise be taken for cached ones.
	next := testkit.Must(gate.NextBaseline(context.Background(), previous, run))
	next.Results, next.Setup.Batch = testkit.Must(next.AllResults()), false
	return next
}

func index(id string) int {
	i, _ := strconv.Atoi(id)
	return i
}

func decide(t testing.TB, in gate.Input) *gate.Report {
	t.Helper()
	report, err := gate.Decide(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// scoring returns a target with one value. Equal scores share a map, which keeps
// simulations quick, and makes any write to a caller's run show in other tests.
func scoring(name string, score func(i int) float64) fakeTarget {
	known := map[float64]eval.Result{}
	return func(i int) eval.Result {
		v := score(i)
		if _, ok := known[v]; !ok {
			known[v] = eval.Result{Scores: map[string]float64{name: v}, Output: eval.Output{Text: fmt.Sprint("worth ", v)}}
		}
		return known[v]
	}
}

// passing returns a steady system that passes the cases from first up to, but not including, end.
func passing(first, end int) fakeTarget {
	return scoring("score", func(i int) float64 { return oneIf(first <= i && i < end) })
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// flakyTarget returns a target that passes case i with the given chance.
func flakyTarget(random *rand.Rand, chance func(i int) float64) fakeTarget {
	return scoring("score", func(i int) float64 { return oneIf(random.Float64() < chance(i)) })
}

// usualChance is the chance of passing in a suite of which 70% always pass, 10% always
// fail and 20% pass half the time.
func usualChance(i int) float64 {
	switch i %= 100; {
	case i < 70:
		return 1
	case i < 80:
		return 0
	}
	return 0.5
}

// usualExcept returns usualChance, but with another chance for the first n cases.
func usualExcept(n int, chance float64) func(int) float64 {
	return func(i int) float64 {
		if i < n {
			return chance
		}
		return usualChance(i)
	}
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

func rules(all ...eval.Rule) eval.Gate { return eval.Gate{Rules: all} }

func maxDrop(metric string, limit float64) eval.Rule {
	return eval.Rule{Metric: metric, MaxDrop: &limit}
}

// expect checks the verdict, and that each phrase is somewhere in the report's sentences.
func expect(t *testing.T, in gate.Input, verdict gate.Verdict, phrases ...string) *gate.Report {
	t.Helper()
	before, _ := json.Marshal([]*eval.Run{in.Baseline, in.Current})
	report := decide(t, in)
	if after, _ := json.Marshal([]*eval.Run{in.Baseline, in.Current}); !bytes.Equal(before, after) {
		t.Error("Decide changed a run")
	}
	if _, err := json.Marshal(report); err != nil {
		t.Errorf("the report cannot be written: %v", err)
	}
	sentences := slices.Concat(report.Alarms, report.Warnings, report.Changes)
	for _, o := range report.Rules {
		sentences = append(sentences, fmt.Sprintf("%s %s: %s", o.Metric, o.Verdict, o.Reason))
	}
	text := strings.Join(sentences, "\n")
	t.Log(text)
	if report.Verdict != verdict {
		t.Errorf("verdict %s, want %s", report.Verdict, verdict)
	}
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("the report does not say %q", phrase)
		}
	}
	return report
}

// expectProblem checks that the input is a user's mistake, with the phrase in its message.
func expectProblem(t *testing.T, in gate.Input, phrase string) {
	t.Helper()
	_, err := gate.Decide(t.Context(), in)
	if _, ok := problem.As(err); !ok || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want a problem that says %q", err, phrase)
	}
}

func caseIDs(changes []gate.CaseChange) (ids []string) {
	for _, c := range changes {
		ids = append(ids, c.CaseID)
	}
	return ids
}

// scripted returns a target whose listed cases give their scores in turn, the last
// for ever, with -1 for an error. The other cases pass.
func scripted(scripts map[int][]float64) fakeTarget {
	turns := map[int]int{}
	return func(i int) eval.Result {
		v := 1.0
		if script := scripts[i]; script != nil {
			v = script[min(turns[i], len(script)-1)]
			turns[i]++
		}
		if v < 0 {
			return eval.Result{Error: "down"}
		}
		return eval.Result{Scores: map[string]float64{"score": v}, Output: eval.Output{Text: fmt.Sprint("worth ", v)}}
	}
}

// sameScript gives the cases from first up to, but not including, end the same script.
func sameScript(first, end int, script ...float64) map[int][]float64 {
	scripts := map[int][]float64{}
	for i := first; i < end; i++ {
		scripts[i] = script
	}
	return scripts
}

// edit changes every sample of the listed cases, or of all if none is listed.
func edit(run *eval.Run, change func(*eval.Result), cases ...int) {
	for i := range run.Results {
		if len(cases) == 0 || slices.Contains(cases, index(run.Results[i].CaseID)) {
			change(&run.Results[i])
		}
	}
}
