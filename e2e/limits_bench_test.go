package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit/ratelimited"
)

// newThrottledQuiz is a project whose model answers in a tenth of a second, with cases for 25 seconds at the server's limit.
func newThrottledQuiz(b *testing.B, limit *ratelimited.Server, concurrency int) *project {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		if !limit.Allow(int(size)/4, w.Header()) {
			w.WriteHeader(http.StatusTooManyRequests)
			_, _ = io.WriteString(w, `{"error": {"message": "Rate limit reached"}}`)
			return
		}
		time.Sleep(100 * time.Millisecond)
		_, _ = io.WriteString(w, instantReply)
	}))
	b.Cleanup(server.Close)
	p := newProject(b, "OPENAI_API_KEY=sk-bench-0123456789", "OPENAI_BASE_URL="+server.URL)
	p.write("suite.yaml", quizSuite+fmt.Sprintf("metrics: [exact_match]\nmax_concurrency: %d\n", concurrency))
	cases, random := 25*limit.Quota, rand.New(rand.NewPCG(1, 2))
	if limit.Tokens {
		cases /= 300
	}
	p.writeRows("cases.jsonl", cases, func(i int) map[string]any {
		tokens := 0
		if limit.Tokens {
			tokens = []int{1, 1, 1, 1, 10}[random.IntN(5)] * (50 + random.IntN(100))
		}
		return map[string]any{"id": i, "input": strconv.Itoa(i) + strings.Repeat(" abc", tokens), "expected": "yes"}
	})
	return p
}

// BenchmarkThrottledRun reports the share of a server's limit that a run reaches with no requests_per_minute, and its refusals.
// The runs mostly wait, so a row's three servers, one of each algorithm, are run side by side. The figures are the worst of them.
func BenchmarkThrottledRun(b *testing.B) {
	assay := builtAssay(b)
	for _, row := range []struct {
		name        string
		limit       ratelimited.Limit
		concurrency int
	}{
		{"20-per-s/seconds/c100", ratelimited.Limit{Quota: 20, Hint: ratelimited.Seconds}, 100},
		{"20-per-s/no-hint/c50", ratelimited.Limit{Quota: 20, Hint: ratelimited.NoHint}, 50},
		{"5-per-s/seconds/c50", ratelimited.Limit{Quota: 5, Hint: ratelimited.Seconds, Headers: ratelimited.OpenAI}, 50},
		{"2-per-s/ms/c10", ratelimited.Limit{Quota: 2, Hint: ratelimited.Millis}, 10},
		{"tokens/ms/c10", ratelimited.Limit{Quota: 10_000, Tokens: true, Hint: ratelimited.Millis}, 10},
	} {
		b.Run(row.name, func(b *testing.B) {
			least, most := 2.0, 0.0
			for b.Loop() {
				var results []chan [2]float64
				for _, algorithm := range []ratelimited.Algorithm{ratelimited.Bucket, ratelimited.Fixed, ratelimited.Sliding} {
					limit := &ratelimited.Server{Limit: row.limit}
					limit.Algorithm, limit.Window = algorithm, time.Second
					p, result := newThrottledQuiz(b, limit, row.concurrency), make(chan [2]float64, 1)
					results = append(results, result)
					go func() {
						cmd := exec.Command(assay, "run", "--config", "suite.yaml", "--output", "run.json")
						cmd.Dir, cmd.Env = p.dir, p.env
						began := time.Now()
						said, err := cmd.CombinedOutput()
						share, refusals := limit.Stats(time.Since(began))
						if err != nil || !strings.Contains(string(said), "requests_per_minute: ") {
							b.Errorf("the run should pass and suggest a rate: %v\n%s", err, said)
						}
						b.Logf("%s: %.0f%% of the limit, %.2f refusals a success", algorithm, 100*share, refusals)
						result <- [2]float64{share, refusals}
					}()
				}
				for _, result := range results {
					figures := <-result
					least, most = min(least, figures[0]), max(most, figures[1])
				}
			}
			b.ReportMetric(100*least, "%-of-limit")
			b.ReportMetric(most, "refusals/success")
		})
	}
}
