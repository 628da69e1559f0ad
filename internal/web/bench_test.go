//go:build unix

package web

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/pairwise"
	"github.com/assay/assay/internal/testkit"
)

func cpuTime(work func()) time.Duration {
	var before, after syscall.Rusage
	testkit.Check(syscall.Getrusage(syscall.RUSAGE_SELF, &before))
	work()
	testkit.Check(syscall.Getrusage(syscall.RUSAGE_SELF, &after))
	return time.Duration(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano())
}

// squadPages fills a store with two runs of n SQuAD questions, a failed gate and a comparison, and returns their pages by name.
func squadPages(b *testing.B, n int) (*fixture, map[string]pageURL) {
	f := newFixture(b)
	var runs []*eval.Run
	for _, system := range []string{"bert-ensemble", "logistic-regression"} {
		answers, rows := testkit.Rows[fields](b, "qa/squad_"+system+".jsonl"), make([]fields, n)
		for i := range rows {
			a := answers[i*7%len(answers)]
			rows[i] = fields{
				"id": fmt.Sprintf("q%06d", i), "input": a["input"], "expected": a["expected"], "output": a["output"], "tags": a["tags"],
			}
		}
		runs = append(runs, f.scoreRun("metrics: [f1, exact_match]\n", rows...))
	}
	f.saveGateReport(runs[0], runs[1])
	pair := pairwise.Pair{A: "old", B: "new"}
	for i, r := range runs[1].Results {
		verdict := pairwise.Verdict{Winner: []pairwise.Side{pairwise.A, pairwise.B}[i%2], Orders: make([]pairwise.Order, 2)}
		pair.Cases = append(pair.Cases, pairwise.CaseVerdict{
			CaseID: r.CaseID, Verdict: verdict, Input: eval.Text(r.Input), OutputA: runs[0].Results[i].Text, OutputB: r.Text,
		})
	}
	f.saveDocument(pairwise.DocumentKind, "both", pairwise.Comparison{
		ID: "both", Suite: "qa", Candidates: []pairwise.Candidate{{Name: "old"}, {Name: "new"}}, Pairs: []pairwise.Pair{pair},
	})

	run, diff, last := runURL(runs[1].ID), diffURL(runs[0].ID, runs[1].ID), fmt.Sprintf("q%06d", n-1)
	return f, map[string]pageURL{
		"history": {path: "/"}, "run": run, "last-page": run.with("page", fmt.Sprint(n/pageSize)),
		"filter":        run.with("show", stateBroken, "sort", "-f1"),
		"common-search": run.with("q", "what the"), "rare-search": run.with("q", last),
		"case": run.child("case").with("id", last, "at", "2"), "two-runs": diff, "two-runs-case": diff.child("case").with("id", last),
		"label": run.child("label"), "comparison": comparisonURL("both"),
	}
}

// BenchmarkPages gives, for each page, its CPU time with 100,000 cases over that
// with 1,000, and the seconds that the large run's index takes to build.
func BenchmarkPages(b *testing.B) {
	small, smallPages := squadPages(b, 1_000)
	large, largePages := squadPages(b, 100_000)
	small.labeller, large.labeller = "kim", "kim"
	indexing := cpuTime(func() { large.get(largePages["run"].with(waitParameter, "1")) })
	for name := range smallPages {
		small.get(smallPages[name])
		large.get(largePages[name].with(waitParameter, "1"))
	}
	// New servers have nothing in memory, and the heap has nothing left of the runs.
	small.restart()
	large.restart()
	runtime.GC()

	const views = 20
	spent := map[*fixture]map[string]time.Duration{small: {}, large: {}}
	for b.Loop() {
		for range 3 {
			for name := range smallPages {
				for f, at := range map[*fixture]pageURL{small: smallPages[name], large: largePages[name]} {
					spent[f][name] += cpuTime(func() {
						for range views {
							f.get(at)
						}
					})
				}
			}
		}
	}
	worst := 0.0
	for name := range smallPages {
		ratio := float64(spent[large][name]) / float64(spent[small][name])
		worst = max(worst, ratio)
		b.ReportMetric(ratio, name+"-100k/1k")
	}
	b.ReportMetric(worst, "worst-100k/1k")
	b.ReportMetric(spent[large]["run"].Seconds()*1000/float64(3*views*b.N), "run-100k-cpu-ms")
	b.ReportMetric(indexing.Seconds(), "index-100k-cpu-s")
}
