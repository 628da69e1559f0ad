package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
)

// summariesProject has two runs of n news summaries, old.json and new.json.
func summariesProject(b *testing.B, n int) *project {
	summaries := testkit.Rows[struct{ Expected, Output string }](b, "summaries/outputs.jsonl")
	p := newProject(b)
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [rouge]\n")
	for shift, name := range []string{"old.json", "new.json"} {
		var rows strings.Builder
		for i := range n {
			at := i % (len(summaries) - 1)
			fmt.Fprintln(&rows, eval.Text(map[string]any{
				"id":    fmt.Sprint("case-", i),
				"input": fmt.Sprint("Summarise article ", i), "expected": summaries[at].Expected, "output": summaries[at+shift].Output,
			}))
		}
		p.write("cases.jsonl", rows.String())
		p.assay(0, "run", "--config", "suite.yaml", "--output", name)
	}
	return p
}

// BenchmarkHTMLFile opens the report of 10,000 news summaries, gated against a
// baseline, in Chromium. It gives the file's size, and the browser's own times.
func BenchmarkHTMLFile(b *testing.B) {
	p := summariesProject(b, 10_000)
	p.assay(0, "report", "new.json", "--baseline", "old.json", "--output", "report.html")
	size := float64(len(p.read("report.html")))

	tab := newBrowser(b, "file://"+p.path("report.html"))
	// Each step ends when the page shows what it should.
	const timed = `new Promise((done) => {
		const start = performance.now();
		new MutationObserver(() => document.querySelector(%q)?.textContent.includes(%q) && done(performance.now() - start))` +
		`.observe(document, {childList: true, subtree: true});
		location.hash = %q;
	})`
	totals := map[string]float64{}
	for b.Loop() {
		tab.open("")
		totals["open-ms"] += evaluate[float64](tab, `performance.getEntriesByType("navigation")[0].domComplete`)
		totals["first-search-ms"] += evaluate[float64](tab, timed, "[role=status]", "1–1 of 1", "q=case-9999")
		totals["sort-ms"] += evaluate[float64](tab, timed, "[role=status]", "51–100 of 10,000", "sort=-rouge_l&page=2")
		totals["case-ms"] += evaluate[float64](tab, timed, "#case h1", "case-5000", "id=case-5000")
	}
	for unit, total := range totals {
		b.ReportMetric(total/float64(b.N), unit)
	}
	b.ReportMetric(size/1e6, "MB")
	b.ReportMetric(size/float64(len(p.read("old.json"))+len(p.read("new.json"))), "size/run-files")
}

// BenchmarkLargeReport gives the peak memory of the HTML report of 100,000 news summaries, and the CPU time of that run's first view.
func BenchmarkLargeReport(b *testing.B) {
	assay, p := builtAssay(b), summariesProject(b, 100_000)
	var alone, gated, view resourceUsage
	for b.Loop() {
		alone = p.measure(assay, "report", "new.json", "--output", "report.html")
		gated = p.measure(assay, "report", "new.json", "--baseline", "old.json", "--output", "report.html")
		cmd := exec.Command(assay, "serve", "--listen", "127.0.0.1:0")
		cmd.Dir, cmd.Env = p.dir, p.env
		server := p.startDaemon(cmd)
		server.url = strings.Fields(server.await("listening on "))[0]
		server.page("/runs/"+p.json("new.json").Get("run_id").Str).says("100,000 cases", "case-0")
		server.kill()
		view.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	b.ReportMetric(alone.peakMB, "report-peak-MB")
	b.ReportMetric(gated.peakMB, "with-baseline-peak-MB")
	b.ReportMetric(gated.cpu.Seconds(), "with-baseline-cpu-s")
	b.ReportMetric(float64(len(p.read("report.html")))/1e6, "file-MB")
	b.ReportMetric(view.cpu.Seconds(), "start-and-first-view-cpu-s")
}
