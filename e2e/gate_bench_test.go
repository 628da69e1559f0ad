package e2e

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// largeRun streams outputs of 1 KB. A tenth of them are worded anew for each seed and repeat, and every case's F1 varies.
// A run with three repeats has a full history, as a baseline would.
func largeRun(cases, repeats int, seed uint64) *eval.Run {
	run := &eval.Run{
		Format: eval.Format, ID: fmt.Sprint("run-", seed), Suite: "suite", Model: fmt.Sprint("m", seed), Status: eval.Complete,
		Samples: cases * repeats, Setup: eval.Setup{Kind: eval.AppTarget, Repeats: repeats},
		Summary:     eval.Summary{Cases: cases, Metrics: map[string]float64{"f1": 0.5}},
		Definitions: []eval.Definition{{Name: "f1", Type: "f1", Main: true, Max: 1, Fingerprint: "a"}},
	}
	if repeats == 3 {
		run.Recordings = make([]eval.Recording, 4)
	}
	run.Stream = func(func(string) bool) iter.Seq2[*eval.Result, error] {
		return func(yield func(*eval.Result, error) bool) {
			random, text := rand.New(rand.NewPCG(seed, 1)), strings.Repeat("some words ", 90)
			for i := range cases * repeats {
				n := i / repeats
				score := func() float64 { return float64(200+n%500+random.IntN(100)) / 1000 }
				r := eval.Result{CaseID: fmt.Sprint("c", n), CaseHash: fmt.Sprintf("%016x", n), Repeat: i % repeats,
					Input:  fmt.Sprint("q", n),
					Output: eval.Output{Text: fmt.Sprint(text, n), LatencyMS: new(float64(500 + random.IntN(500)))},
					Scores: map[string]float64{"f1": score()}}
				if n%10 == 0 {
					r.Text += strings.Repeat(" more", random.IntN(20)) + fmt.Sprint(" ", seed)
				}
				if r.Repeat == 0 && run.Recordings != nil {
					r.History = eval.History{}
					for range run.Recordings {
						r.History["f1"] = append(r.History["f1"], []float64{score(), score(), score()})
					}
				}
				if !yield(&r, nil) {
					return
				}
			}
		}
	}
	return run
}

func (p *project) writeLargeRun(name string, run *eval.Run) {
	testkit.Check(runfile.Write(p.path(name), run, func(yield func([]byte, error) bool) {
		var encoder runfile.Encoder
		for r := range run.EachResult(nil) {
			if !yield(encoder.Encode(r)) {
				return
			}
		}
	}))
}

// BenchmarkLargeRuns reports the CPU time and peak memory of the commands that read whole runs.
func BenchmarkLargeRuns(b *testing.B) {
	assay := builtAssay(b)
	for _, command := range []string{"check", "compare"} {
		for _, cases := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(command, "/", cases), func(b *testing.B) {
				p := newProject(b, fakellm.New(b, approvingJudge(wrongBelow(0))).Env()...)
				p.writeLargeRun("run.json", largeRun(cases, 1, 1))
				args := []string{"check", "--baseline", "baseline.json", "--current", "run.json", "--output", "report.json"}
				if command == "check" {
					testkit.Check(runfile.WriteBaseline(p.path("baseline.json"), largeRun(cases, 3, 2)))
				} else {
					p.writeLargeRun("other.json", largeRun(cases, 1, 2))
					p.write("suite.yaml", quizSuite+"metrics: [f1]\njudge_model: openai/quiz\nmax_concurrency: 20\n")
					p.write("cases.jsonl", quizCases(cases))
					args = []string{"compare", "--config", "suite.yaml", "run.json", "other.json", "--output", "comparison.json"}
				}
				for b.Loop() {
					used := p.measure(assay, args...)
					b.ReportMetric(used.cpu.Seconds(), "cpu-s")
					b.ReportMetric(used.peakMB, "peak-MB")
				}
			})
		}
	}
}

// BenchmarkLargeBaselines reports the same for the commands that run a suite against a baseline. The outputs are recorded.
func BenchmarkLargeBaselines(b *testing.B) {
	assay := builtAssay(b)
	for _, cases := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(cases), func(b *testing.B) {
			p := newProject(b)
			var rows strings.Builder
			for i := range cases {
				fmt.Fprintf(&rows, `{"id": "c%d", "input": "q", "expected": "yes", "output": "%s%d"}`+"\n", i,
					strings.Repeat("some words ", 90), i)
			}
			p.write("cases.jsonl", rows.String())
			p.write("suite.yaml", "dataset_path: cases.jsonl\n"+exactRule)
			record := []string{"baseline", "--config", "suite.yaml", "--output", "baseline.json"}
			p.measure(assay, record...)
			for b.Loop() {
				b.ReportMetric(p.measure(assay, record...).peakMB, "baseline-peak-MB")
				b.ReportMetric(p.measure(assay, gatedRun...).peakMB, "run-peak-MB")
			}
		})
	}
}
