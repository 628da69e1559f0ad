package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/netns"
)

// peer runs another evaluation tool, which may only ever reach loopback.
func (p *project) peer(program string, args ...string) resourceUsage {
	p.t.Helper()
	netns.Require(p.t)
	return p.measure(program, args...)
}

// tool is one of those that are measured side by side.
type tool struct {
	name    string
	version func(p *project) resourceUsage
	// run calls the model for each case of cases.jsonl, ten at a time, compares the answer with the expected one, and saves the results.
	run func(p *project) (f resourceUsage, passed int)
}

func assayTool(assay string) tool {
	return tool{
		name:    "assay",
		version: func(p *project) resourceUsage { return p.measure(assay, "--version") },
		run: func(p *project) (resourceUsage, int) {
			f := p.measure(assay, "run", "--config", "suite.yaml", "--output", "run.json",
				"--store", filepath.Join(p.t.TempDir(), "assay.db"))
			return f, int(p.json("run.json").Get("per_case_results.#(scores.exact_match==1)#|#").Int())
		},
	}
}

func promptfooTool() tool {
	return tool{
		name:    "promptfoo",
		version: func(p *project) resourceUsage { return p.promptfoo("--version") },
		run: func(p *project) (resourceUsage, int) {
			p.write("tests.jsonl", `{"vars": `+strings.ReplaceAll(strings.TrimSpace(p.read("cases.jsonl")), "\n", "}\n"+`{"vars": `)+"}\n")
			p.write("promptfooconfig.yaml", "prompts: ['{{ input }}']\nproviders: [openai:chat:quiz]\ntests: file://tests.jsonl\n"+
				"defaultTest: {assert: [{type: equals, value: '{{ expected }}'}]}\n")
			f := p.promptfoo("eval", "--max-concurrency", "10", "--no-cache", "--no-table", "--no-progress-bar", "--output", "results.json")
			return f, int(p.json("results.json").Get("results.stats.successes").Int())
		},
	}
}

// pythonTool is driven by a script in testdata/peers, whose last line counts the passes.
func pythonTool(name string) tool {
	run := func(p *project, program string, args ...string) resourceUsage {
		environment := testkit.Env(p.t, "ASSAY_BENCH_"+strings.ToUpper(name), ".ci/bench.d/peers.sh installs "+name)
		p.env = append(p.env, "HOME="+p.t.TempDir(), "DEEPEVAL_TELEMETRY_OPT_OUT=1")
		return p.peer(filepath.Join(environment, "bin", program), args...)
	}
	return tool{
		name:    name,
		version: func(p *project) resourceUsage { return run(p, name, "--version") },
		run: func(p *project) (f resourceUsage, passed int) {
			f = run(p, "python", testkit.Root("e2e", "testdata", "peers", "with_"+name+".py"))
			_, _ = fmt.Sscanf(f.stdout[max(0, strings.LastIndex(f.stdout, "passed ")):], "passed %d", &passed)
			return f, passed
		},
	}
}

// BenchmarkPeers gives assay, promptfoo, Inspect and DeepEval the same work. It
// takes up to twenty minutes; -bench 'Peers/(start|1000)$' leaves out the largest size.
func BenchmarkPeers(b *testing.B) {
	tools := []tool{assayTool(builtAssay(b)), promptfooTool(), pythonTool("deepeval"), pythonTool("inspect")}
	b.Run("start", func(b *testing.B) {
		benchmarkTools(b, tools, 0, func(p *project, t tool) resourceUsage { return t.version(p) })
	})
	for _, cases := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(cases), func(b *testing.B) {
			benchmarkTools(b, tools, cases, func(p *project, t tool) resourceUsage {
				p.write("cases.jsonl", strings.Replace(quizCases(cases), `"yes"`, `"no"`, cases/10))
				f, passed := t.run(p)
				if want := cases - cases/10; passed != want {
					p.t.Fatalf("%d cases passed, want %d\n%s", passed, want, f.stdout)
				}
				return f
			})
		})
	}
}

// benchmarkTools reports what each tool takes for some work, and its CPU as a multiple of the first tool's.
func benchmarkTools(b *testing.B, tools []tool, cases int, work func(*project, tool) resourceUsage) {
	var firstCPU float64
	for i, t := range tools {
		b.Run(t.name, func(b *testing.B) {
			netns.Enter(b)
			p := newInstantQuiz(b)
			var sum resourceUsage
			for b.Loop() {
				f := work(p, t)
				sum = resourceUsage{cpu: sum.cpu + f.cpu, wall: sum.wall + f.wall, peakMB: max(sum.peakMB, f.peakMB), stdout: f.stdout}
			}
			cpu := sum.cpu.Seconds() * 1e3 / float64(b.N)
			b.ReportMetric(cpu, "cpu-ms")
			b.ReportMetric(sum.wall.Seconds()*1e3/float64(b.N), "wall-ms")
			b.ReportMetric(sum.peakMB, "peak-MB")
			b.ReportMetric(0, "ns/op") // that would include writing the files
			if cases > 0 {
				b.ReportMetric(cpu/float64(cases), "cpu-ms/case")
			} else {
				b.Log(strings.TrimSpace(sum.stdout))
			}
			if i == 0 {
				firstCPU = cpu
			} else if firstCPU > 0 {
				b.ReportMetric(cpu/firstCPU, "x-assay-cpu")
			}
		})
	}
}
