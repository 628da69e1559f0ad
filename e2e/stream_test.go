package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// capitalService answers Oslo: whole, or as events that begin after a delay.
type capitalService struct {
	whole   atomic.Bool
	delayMS atomic.Int64
}

func newCapitalProject(t *testing.T, more string) (*project, *capitalService) {
	s := &capitalService{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if s.whole.Load() {
			_, _ = io.WriteString(w, "Oslo")
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, ": wait\n\n")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(time.Duration(s.delayMS.Load()) * time.Millisecond)
		_, _ = io.WriteString(w, "data: Os\n\ndata: lo\n\n")
	}))
	t.Cleanup(server.Close)
	p := newProject(t)
	var cases strings.Builder
	for i := range 6 {
		fmt.Fprintf(&cases, `{"id": "c%d", "input": "Question %d", "expected": "Oslo", "tags": ["capitals"]}`+"\n", i, i)
	}
	p.write("cases.jsonl", cases.String())
	p.write("suite.yaml", "dataset_path: cases.jsonl\ntarget: {http: {url: '"+server.URL+"'}}\n"+more)
	return p, s
}

func TestAStreamingServiceIsScoredAndTimed(t *testing.T) {
	t.Parallel()
	p, service := newCapitalProject(t, "metrics: [exact_match, {type: expr, name: waited, expr: first_token_ms >= 20}]\n")
	service.delayMS.Store(20)
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json").says("p50_first_token_ms", "p95_first_token_ms")
	p.want("run.json", "metrics.exact_match", "1", "metrics.waited", "1", "by_tag.capitals.statistics.p95_first_token_ms.scored", "6")
	if !p.json("run.json").Get("statistics.p50_first_token_ms.high").Exists() {
		t.Error("the median has no interval")
	}
	p.assay(0, "report", "run.json", "--format", "markdown").says("| p95_first_token_ms |")
	p.assay(0, "report", "run.json", "--format", "html").says("<h3>Latency <small>", "<h3>First token <small>")
	p.assay(0, "report", "run.json", "--format", "csv").
		says("cost_usd,first_token_ms,exact_match", ","+p.json("run.json").Get("per_case_results.0.first_token_ms").Raw+",1,")

	p.assay(0, "run", "--config", "suite.yaml", "--output", "again.json", "--outputs", "run.json")
	p.want("again.json", "metrics.waited", "1", "metrics.p95_first_token_ms", p.json("run.json").Get("metrics.p95_first_token_ms").String())

	service.whole.Store(true)
	p.assay(3, "run", "--config", "suite.yaml").says("first_token_ms is unknown").omits("p95_first_token_ms")
}

func TestTheGateChecksTimeToFirstToken(t *testing.T) {
	skipIfShort(t, "waits for slow streams")
	t.Parallel()
	p, service := newCapitalProject(t, "metrics: [exact_match]\nmax_concurrency: 6\n"+
		"gate: {rules: [{metric: exact_match, max_drop: 0}, {metric: p50_first_token_ms, max_rise: 100}]}\n")
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json")
	service.delayMS.Store(600)
	p.assay(1, "run", "--config", "suite.yaml", "--baseline", "baseline.json", "--output", "slow.json").
		says("regressed on p50_first_token_ms", "beyond it again in all 3 retries", "p95 time to first token:")
	p.assay(4, "check", "--baseline", "baseline.json", "--current", "slow.json").says("fewer than 50 cases")

	service.whole.Store(true)
	p.assay(0, "run", "--config", "suite.yaml", "--baseline", "baseline.json").
		says("p50_first_token_ms was skipped: this run has no time to first token")
}

func TestARuleOnFirstTokenIsRefusedBeforeAModelIsCalled(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 3, "gate: {rules: [{metric: p95_first_token_ms, max: 800}]}\n")
	p.assay(2, "baseline", "--config", "suite.yaml", "--output", "baseline.json").says("is not set to stream", "{stream: true}")
	if fake.Count() != 0 {
		t.Errorf("%d calls were made", fake.Count())
	}
}

func TestAStreamingModelsTimeToFirstToken(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 3, "metrics: [exact_match]\ncache: all\nproviders: {openai: {stream: true}}\n"+
		"gate: {rules: [{metric: exact_match, max_drop: 0}, {metric: p95_first_token_ms, max: 600000}]}\n")
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json", "--repeats", "1").omits("p95_first_token_ms was skipped")
	p.want("baseline.json", "statistics.p95_first_token_ms.scored", "3")
	calls := fake.Count()
	p.assay(0, "run", "--config", "suite.yaml", "--baseline", "baseline.json").says("cached answers have no time to first token")
	if fake.Count() != calls {
		t.Error("streamed answers were not cached")
	}
}
