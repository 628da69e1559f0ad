package e2e

import (
	"bufio"
	"fmt"
	"os"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

// BenchmarkSamplingALog reports the memory that sampling a million different requests takes, and the CPU time against a tenth of them.
func BenchmarkSamplingALog(b *testing.B) {
	const line = `{"request":{"model":"gpt-4o","messages":[{"role":"system","content":"You help the customers of a shop."},` +
		`{"role":"user","content":"I ordered %d boxes last week and they have not come. Where are they?"}]},` +
		`"response":{"id":"chatcmpl-%[1]d","choices":[{"index":0,"message":{"role":"assistant",` +
		`"content":"I am sorry for the wait. Your %[1]d boxes left our warehouse today."},"finish_reason":"stop"}],` +
		`"usage":{"prompt_tokens":40,"completion_tokens":17}}}` + "\n"
	assay, p := builtAssay(b), newProject(b)
	sample := func(lines int) resourceUsage {
		file := testkit.Must(os.Create(p.path("log.jsonl")))
		defer file.Close()
		w := bufio.NewWriter(file)
		for i := range lines {
			fmt.Fprintf(w, line, i)
		}
		testkit.Check(w.Flush())
		return p.measure(assay, "dataset", "from", "log.jsonl", "--n", "200", "--output", "cases.jsonl", "--force")
	}
	var small, large resourceUsage
	for b.Loop() {
		small, large = sample(100_000), sample(1_000_000)
	}
	output{t: b, stdout: large.stdout}.says("Wrote 200 cases", "Read 1,000,000 requests")
	b.ReportMetric(large.peakMB, "peak-MB")
	b.ReportMetric(large.cpu.Seconds(), "cpu-s")
	b.ReportMetric(large.cpu.Seconds()/small.cpu.Seconds(), "cpu-ratio")
}
