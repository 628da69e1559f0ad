package production

import (
	"cmp"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// Senders choose the names of models, so only the first few short ones become labels.
const (
	maxModelLabels     = 20
	maxModelLabelBytes = 100
)

// Metrics are the Prometheus metrics of what this process has done. storeCollector adds those of the whole store.
type Metrics struct {
	registry                                     *prometheus.Registry
	events, refused, rejectedSpans, tokens, cost *prometheus.CounterVec
	failedCalls, lateSpans                       *prometheus.CounterVec
	scores, judgeTokens, judgeCost               *prometheus.CounterVec
	latency, values, scoringTime                 *prometheus.HistogramVec

	mu     sync.Mutex
	models []string
}

// NewMetrics returns the metrics of one server or worker.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"suite"}, labels...))
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		options := prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}
		return promauto.With(registry).NewHistogramVec(options, append([]string{"suite"}, labels...))
	}
	seconds := []float64{0.05, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 7.5, 10, 15, 30, 60, 120}
	scores := []float64{0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 2, 3, 4, 5, 10}
	return &Metrics{
		registry:      registry,
		events:        counter("assay_events_total", "Events received: sampled, unsampled or duplicate.", "outcome"),
		refused:       counter("assay_ingest_refused_total", "Requests refused, by HTTP status.", "code"),
		rejectedSpans: counter("assay_spans_rejected_total", "Model spans that had no text to score, or no id."),
		failedCalls:   counter("assay_model_calls_failed_total", "The application's model calls that failed, in sampled traces."),
		lateSpans:     counter("assay_spans_late_total", "Model, tool and retrieval spans that arrived after their trace was scored."),
		latency:       histogram("assay_request_latency_seconds", "The application's latency on sampled requests.", seconds, "model"),
		tokens:        counter("assay_request_tokens_total", "The application's tokens on sampled requests.", "model", "direction"),
		cost:          counter("assay_request_cost_usd_total", "The application's cost on sampled requests, where it is known.", "model"),
		scores:        counter("assay_scores_total", "Scores by status.", "metric", "status"),
		values:        histogram("assay_score", "The scores that count in means.", scores, "metric"),
		scoringTime:   histogram("assay_scoring_seconds", "The time taken to score one event.", seconds),
		judgeTokens:   counter("assay_judge_tokens_total", "Tokens spent on scoring.", "model", "direction"),
		judgeCost:     counter("assay_judge_cost_usd_total", "The cost of scoring, where the price is known.", "model"),
	}
}

// Handler serves the metrics in Prometheus's text format.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// initIngestCounters and initScoreCounters export counters at 0, since rate() would otherwise miss their first increase.
func (m *Metrics) initIngestCounters(suite string) {
	for _, outcome := range []string{"sampled", "unsampled", "duplicate"} {
		m.events.WithLabelValues(suite, outcome)
	}
	for _, code := range []string{"400", "413", "415", "429", "503"} {
		m.refused.WithLabelValues(suite, code)
	}
	m.rejectedSpans.WithLabelValues(suite)
	m.failedCalls.WithLabelValues(suite)
	m.lateSpans.WithLabelValues(suite)
}

func (m *Metrics) initScoreCounters(s *suite.Suite) {
	for _, d := range s.Definitions() {
		for _, status := range []eval.Status{eval.Scored, eval.FailedRequired, eval.Skipped, eval.Errored} {
			if !d.AggregateOnly {
				m.scores.WithLabelValues(s.Name, d.Name, string(status))
			}
		}
	}
}

func (m *Metrics) modelLabel(name string) string {
	name = cmp.Or(name, "unknown")
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case slices.Contains(m.models, name):
	case len(m.models) == maxModelLabels || len(name) > maxModelLabelBytes:
		return "other"
	default:
		m.models = append(m.models, name)
	}
	return name
}

func (m *Metrics) recordEvent(suite string, e *event.Event) {
	name := m.modelLabel(e.Model)
	m.events.WithLabelValues(suite, "sampled").Inc()
	if e.LatencyMS != nil {
		m.latency.WithLabelValues(suite, name).Observe(*e.LatencyMS / 1000)
	}
	if e.CostUSD != nil {
		m.cost.WithLabelValues(suite, name).Add(*e.CostUSD)
	}
	countTokens(m.tokens, suite, name, llm.Tokens{Input: e.InputTokens, Output: e.OutputTokens})
}

func (m *Metrics) recordJudgeCall(suite, model string, reply llm.Reply) {
	countTokens(m.judgeTokens, suite, model, reply.Tokens)
	if reply.CostUSD != nil {
		m.judgeCost.WithLabelValues(suite, model).Add(max(*reply.CostUSD, 0))
	}
}

func countTokens(counter *prometheus.CounterVec, suite, name string, tokens llm.Tokens) {
	for direction, n := range map[string]int{"input": tokens.Input, "output": tokens.Output} {
		if n > 0 {
			counter.WithLabelValues(suite, name, direction).Add(float64(n))
		}
	}
}

func (m *Metrics) recordScores(s *suite.Suite, result *eval.Result, rows []store.Score, took time.Duration) {
	m.scoringTime.WithLabelValues(s.Name).Observe(took.Seconds())
	for _, d := range s.Definitions() {
		if status := result.Score(d.Name).Status; status != "" {
			m.scores.WithLabelValues(s.Name, d.Name, string(status)).Inc()
		}
	}
	for _, row := range rows {
		if value, isScore := result.Scores[row.Metric]; isScore && row.Counted {
			m.values.WithLabelValues(s.Name, row.Metric).Observe(value)
		}
	}
}
