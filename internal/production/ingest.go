package production

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/otlp"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitor"
)

const (
	maxBodyBytes      = 16 << 20
	defaultMaxBacklog = 100_000
)

// eventSampler is one request's events.
type eventSampler struct {
	rate     float64
	received int
	sampled  []*event.Event
}

func (sampler *eventSampler) add(e *event.Event) {
	if sampler.received++; e.Force || monitor.Sampled(e.RequestID, sampler.rate) {
		sampler.sampled = append(sampler.sampled, e)
	}
}

// handleEvents takes a request whole or not at all, so that sending it again is always safe.
func (m *suiteMonitor) handleEvents(w http.ResponseWriter, r *http.Request) {
	sampler := eventSampler{rate: m.suite.Online.SampleRate}
	body, err := readBody(w, r)
	if err == nil {
		err = badRequest(event.Read(body, sampler.add))
	}
	if err == nil {
		err = m.ingest(r.Context(), sampler)
	}
	if err != nil {
		writeError(w, m.recordRefusal(w, err))
		return
	}
	writeJSON(w, http.StatusAccepted, map[string]int{"received": sampler.received, "sampled": len(sampler.sampled)})
}

func (m *suiteMonitor) handleTraces(w http.ResponseWriter, r *http.Request) {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	encoding := otlp.Encoding(mediaType)
	if encoding != otlp.JSON && encoding != otlp.Protobuf {
		writeError(w, m.recordRefusal(w, httpError{http.StatusUnsupportedMediaType, fmt.Sprintf("send traces as %s or %s", otlp.Protobuf, otlp.JSON)}))
		return
	}
	w.Header().Set("Content-Type", mediaType)
	batch, err := m.ingestTraces(w, r, encoding)
	if err != nil {
		refused := m.recordRefusal(w, err)
		w.WriteHeader(refused.status)
		_, _ = w.Write(encoding.Failure(refused.message))
		return
	}
	if batch.Rejected > 0 {
		m.metrics.rejectedSpans.WithLabelValues(m.suite.Name).Add(float64(batch.Rejected))
		m.logSometimes.Do(func() { m.Log.Warn(batch.Reason) })
	}
	_, _ = w.Write(encoding.Success(batch))
}

func (m *suiteMonitor) ingestTraces(w http.ResponseWriter, r *http.Request, encoding otlp.Encoding) (otlp.Batch, error) {
	body, err := readBody(w, r)
	if err != nil {
		return otlp.Batch{}, err
	}
	batch, err := encoding.Read(body)
	if err != nil {
		return batch, badRequest(err)
	}
	sampler := eventSampler{rate: m.suite.Online.SampleRate}
	for _, e := range batch.Events {
		sampler.add(e)
	}
	return batch, m.ingest(r.Context(), sampler)
}

// recordRefusal counts a request that is turned away, and now and then logs one, since senders seldom show the answer.
func (m *suiteMonitor) recordRefusal(w http.ResponseWriter, err error) httpError {
	r := asHTTPError(w, err)
	m.metrics.refused.WithLabelValues(m.suite.Name, fmt.Sprint(r.status)).Inc()
	m.logSometimes.Do(func() { m.Log.Warn("refused a request", "status", r.status, "cause", m.redactor.Text(r.message)) })
	return r
}

func badRequest(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, event.ErrTooLarge):
		return httpError{http.StatusRequestEntityTooLarge, err.Error()}
	}
	return httpError{http.StatusBadRequest, err.Error()}
}

func readBody(w http.ResponseWriter, r *http.Request) (body []byte, err error) {
	tooLarge := httpError{http.StatusRequestEntityTooLarge, "the body is over 16 MiB, after decompression: send smaller batches"}
	reader := http.MaxBytesReader(w, r.Body, maxBodyBytes)
	switch coding := strings.ToLower(r.Header.Get("Content-Encoding")); coding {
	case "", "identity":
	case "gzip":
		if reader, err = gzip.NewReader(reader); err != nil {
			return nil, badRequest(fmt.Errorf("the body is not gzip: %w", err))
		}
	default:
		return nil, httpError{http.StatusUnsupportedMediaType, "send the body with gzip or with no Content-Encoding"}
	}
	body, err = io.ReadAll(io.LimitReader(reader, maxBodyBytes+1))
	if _, over := errors.AsType[*http.MaxBytesError](err); over || len(body) > maxBodyBytes {
		return nil, tooLarge
	}
	return body, badRequest(err)
}

// ingest returns once the sampled events are committed.
func (m *suiteMonitor) ingest(ctx context.Context, sampler eventSampler) error {
	now := time.Now().UTC()
	if sampler.received > 0 {
		m.lastTraffic.Store(&now)
	}
	if len(sampler.sampled) > 0 {
		if err := m.storeEvents(ctx, sampler.sampled, now); err != nil {
			return err
		}
	}
	m.metrics.events.WithLabelValues(m.suite.Name, "unsampled").Add(float64(sampler.received - len(sampler.sampled)))
	return nil
}

func (m *suiteMonitor) storeEvents(ctx context.Context, events []*event.Event, now time.Time) error {
	if limit := cmp.Or(m.suite.Online.MaxBacklog, defaultMaxBacklog); m.backlog.Load() >= int64(limit) {
		return httpError{http.StatusTooManyRequests, fmt.Sprintf("the queue is full: %d events or more wait to be scored", limit)}
	}
	rows := make([]store.Event, len(events))
	for i, e := range events {
		m.fillTimeAndCost(e, now)
		m.redactor.Redact(e)
		body, err := json.Marshal(e)
		if err != nil {
			return badRequest(err)
		}
		rows[i] = store.Event{Suite: m.suite.Name, RequestID: e.RequestID, Time: e.Time, ReceivedAt: now, Body: body}
	}
	if err := m.store.AddEvents(ctx, rows, m.enqueue(ctx)); err != nil {
		return err
	}
	for i, row := range rows {
		if row.ID == 0 {
			m.metrics.events.WithLabelValues(m.suite.Name, "duplicate").Inc()
			continue
		}
		m.backlog.Add(1)
		m.metrics.recordEvent(m.suite.Name, events[i])
	}
	select {
	case m.wake <- struct{}{}:
	default:
	}
	return nil
}

// fillTimeAndCost gives an event its time and, where the model's price is known, its cost at that time.
func (m *suiteMonitor) fillTimeAndCost(e *event.Event, now time.Time) {
	if e.Time.IsZero() || e.Time.After(now) { // A fast clock would keep it in every window to come.
		e.Time = now
	}
	if e.CostUSD == nil && e.Model != "" && e.InputTokens+e.OutputTokens > 0 {
		if price, known := m.suite.Models.Price(e.Model); known {
			e.CostUSD = new(price.At(e.Time).Cost(llm.Tokens{Input: e.InputTokens, Output: e.OutputTokens}))
		}
	}
}
