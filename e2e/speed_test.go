package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit"
)

const instantReply = `{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"quiz",` +
	`"choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"yes"}}],` +
	`"usage":{"prompt_tokens":12,"completion_tokens":1,"total_tokens":13}}`

// newInstantQuiz is a project whose model answers at once, at next to no cost to the machine.
func newInstantQuiz(b *testing.B) *project {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, instantReply)
	}))
	b.Cleanup(server.Close)
	p := newProject(b, "OPENAI_API_KEY=sk-bench-0123456789", "OPENAI_BASE_URL="+server.URL)
	p.write("suite.yaml", quizSuite+"metrics: [exact_match]\n")
	return p
}

// measureRun measures a whole run of n cases on a new store.
func (p *project) measureRun(assay, metric string, n int) resourceUsage {
	p.t.Helper()
	if err := os.RemoveAll(p.path(".assay")); err != nil {
		p.t.Fatal(err)
	}
	f := p.measure(assay, "run", "--config", "suite.yaml", "--output", "run.json")
	p.want("run.json", "statistics."+metric+".scored", strconv.Itoa(n))
	return f
}

// bareCalls is the command "bare-calls N": the quiz's calls, ten at a time, with net/http and encoding/json alone.
func bareCalls() {
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 10}}
	call := func(question int) error {
		body, _ := json.Marshal(map[string]any{"model": "quiz", "messages": []message{{"user", fmt.Sprint("q", question)}}})
		request, _ := http.NewRequest(http.MethodPost, os.Getenv("OPENAI_BASE_URL")+"/chat/completions", bytes.NewReader(body))
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		var reply struct{ Choices []struct{ Message message } }
		return json.NewDecoder(response.Body).Decode(&reply)
	}
	n, _ := strconv.Atoi(os.Args[1])
	var group sync.WaitGroup
	for first := range 10 {
		group.Go(func() {
			for question := first; question < n; question += 10 {
				if err := call(question); err != nil {
					log.Fatal(err)
				}
			}
		})
	}
	group.Wait()
}

func BenchmarkRunAgainstBareHTTP(b *testing.B) {
	const cases = 20_000
	p, assay := newInstantQuiz(b), builtAssay(b)
	p.write("cases.jsonl", quizCases(cases))
	var ours, bare time.Duration
	for b.Loop() {
		ours += p.measureRun(assay, "exact_match", cases).cpu
		bare += p.measure("bare-calls", strconv.Itoa(cases)).cpu - p.measure("bare-calls", "0").cpu
	}
	b.ReportMetric(ours.Seconds()*1e3/cases/float64(b.N), "cpu-ms/case")
	b.ReportMetric(bare.Seconds()*1e3/cases/float64(b.N), "bare-cpu-ms/call")
	b.ReportMetric(ours.Seconds()/bare.Seconds(), "x-bare")
}

// rougeScore prints the CPU seconds of rouge-score's scoring alone, and its mean ROUGE-L.
const rougeScore = `
import json, time
from rouge_score.rouge_scorer import RougeScorer
rows = [json.loads(line) for line in open("cases.jsonl", encoding="utf-8")]
scorer = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"])
began = time.process_time()
total = sum(scorer.score(row["expected"], row["output"])["rougeL"].fmeasure for row in rows)
print(time.process_time() - began, total / len(rows))
`

func BenchmarkRunAgainstRougeScore(b *testing.B) {
	python := testkit.Env(b, "ASSAY_BENCH_ROUGE_PYTHON", "a Python that has rouge-score")
	rows := testkit.Rows[struct{ Expected, Output string }](b, "summaries/outputs.jsonl")
	cases := 10 * len(rows)
	p, assay := newProject(b), builtAssay(b)
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [rouge]\n")
	p.writeRows("cases.jsonl", cases, func(i int) map[string]any {
		return map[string]any{"id": i, "input": "Summarise.", "expected": rows[i%len(rows)].Expected, "output": rows[i%len(rows)].Output}
	})
	var ours, theirs float64
	for b.Loop() {
		ours += p.measureRun(assay, "rouge_l", cases).cpu.Seconds()
		var seconds, mean float64
		if _, err := fmt.Sscan(p.measure(python, "-c", rougeScore).stdout, &seconds, &mean); err != nil {
			b.Fatal(err)
		}
		if got := p.json("run.json").Get("metrics.rouge_l").Num; got < mean-1e-3 || got > mean+1e-3 {
			b.Fatalf("rouge_l is %v, and rouge-score's is %v", got, mean)
		}
		theirs += seconds
	}
	b.ReportMetric(float64(cases*b.N)/ours, "cases/cpu-s")
	b.ReportMetric(float64(cases*b.N)/theirs, "rouge-score-cases/cpu-s")
	b.ReportMetric(theirs/ours, "x-rouge-score")
}

func BenchmarkTenTimesTheCases(b *testing.B) {
	p, assay := newInstantQuiz(b), builtAssay(b)
	padding := strings.Repeat("A line of a long ticket. ", 39)
	run := func(cases int) resourceUsage {
		p.writeRows("cases.jsonl", cases, func(i int) map[string]any {
			return map[string]any{"id": fmt.Sprint("c", i), "input": fmt.Sprint(padding, i), "expected": "yes"}
		})
		return p.measureRun(assay, "exact_match", cases)
	}
	var small, large time.Duration
	var peak float64
	for b.Loop() {
		small += run(10_000).cpu
		f := run(100_000)
		large, peak = large+f.cpu, max(peak, f.peakMB)
	}
	b.ReportMetric(large.Seconds()/small.Seconds(), "x-cpu")
	b.ReportMetric(peak, "peak-MB")
}

func BenchmarkStart(b *testing.B) {
	p, assay := newInstantQuiz(b), builtAssay(b)
	p.write("cases.jsonl", quizCases(1))
	for name, args := range map[string][]string{
		"version":  {"--version"},
		"one-case": {"run", "--config", "suite.yaml", "--output", "run.json"},
	} {
		b.Run(name, func(b *testing.B) {
			var walls []time.Duration
			for b.Loop() {
				cmd := exec.Command(assay, args...)
				cmd.Dir, cmd.Env = p.dir, p.env
				began := time.Now()
				p.finish(0, cmd)
				walls = append(walls, time.Since(began))
			}
			slices.Sort(walls)
			b.ReportMetric(walls[len(walls)/2].Seconds()*1e3, "median-ms")
		})
	}
}
