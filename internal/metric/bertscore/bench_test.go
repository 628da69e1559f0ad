//go:build unix

package bertscore

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/internal/encoder"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/encodertest"
)

// BenchmarkAgainstPyTorch scores the same pairs here and with the bert-score
// package, turn about, and reports how many times as many a CPU second buys.
// assay runs on every core and PyTorch on one, its best case; neither counts
// loading. PyTorch is timed at its default batch size of 64, and at 16, which
// wastes less on padding.
func BenchmarkAgainstPyTorch(b *testing.B) {
	python := testkit.Env(b, "ASSAY_BENCH_PYTHON", "a Python with bert-score; make bench sets it")
	summaries := testkit.Rows[row](b, "summaries/outputs.jsonl")
	korean, japanese := testkit.Rows[row](b, "qa/korean.jsonl"), testkit.Rows[row](b, "qa/japanese.jsonl")
	b.Run("roberta-base/summaries", func(b *testing.B) { benchmarkModel(b, python, "FacebookAI/roberta-base", summaries[:128]) })
	b.Run("multilingual/sentences", func(b *testing.B) {
		benchmarkModel(b, python, defaultTokenModel, append(korean[:96:96], japanese[:96]...))
	})
}

func benchmarkModel(b *testing.B, python, model string, rows []row) {
	_, layer := lookUpModel(model)
	theirs := startPyTorch(b, python, model, layer)
	theirs(rows[:4], 4) // Warms it up, and puts the model in the cache.
	encodertest.File(b, model, encoder.WeightsFile)
	built := build(b, fmt.Sprintf(`{"model":%q}`, model))
	scoreAll(b, built, rows[:4]...)
	ours := func() float64 {
		built.Metric.(*localScorer).embedder.cache = embeddingCache{budget: cacheBytes}
		start := cpuSeconds(b)
		scoreAll(b, built, rows...)
		return cpuSeconds(b) - start
	}
	var own, byDefault, tuned, pairs float64
	for b.Loop() {
		byDefault += theirs(rows, 64)
		own += ours()
		tuned += theirs(rows, 16)
		pairs += float64(len(rows))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(pairs/own, "pairs/cpu-s")
	b.ReportMetric(byDefault/own, "x-pytorch")
	b.ReportMetric(tuned/own, "x-pytorch-batch16")
}

// startPyTorch returns a function that has bert-score score rows, and gives the CPU seconds.
func startPyTorch(b *testing.B, python, model string, layer int) func(rows []row, batchSize int) float64 {
	command := exec.CommandContext(b.Context(), python, testkit.Root("scripts", "bertscore", "benchmark.py"), model, strconv.Itoa(layer))
	if testing.Verbose() {
		command.Stderr = os.Stderr
	}
	in, _ := command.StdinPipe()
	out, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = command.Wait() }) // The context has ended it.
	return func(rows []row, batchSize int) (seconds float64) {
		var outputs, references []any
		for _, r := range rows {
			outputs, references = append(outputs, r.Output), append(references, r.Expected)
		}
		err := json.NewEncoder(in).Encode(map[string]any{"outputs": outputs, "references": references, "batch_size": batchSize})
		if err == nil {
			_, err = fmt.Fscanln(out, &seconds)
		}
		if err != nil {
			b.Fatalf("bert-score did not answer (-v shows why): %v", err)
		}
		return seconds
	}
}

func cpuSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}
