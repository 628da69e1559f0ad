package production

import (
	"cmp"
	"compress/gzip"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/riverqueue/river"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitor"
)

const (
	maxBodyBytes      = 16 << 20
	defaultMaxBacklog = 100_000
)

// eventSampler counts the events of one request, and keeps those that are in the sample.
type eventSampler struct {
	rate     float64
	received int
	sampled  []*event.Event
}

func (s *eventSampler) add(e *event.Event) {
	if s.received++; e.Force || monitor.Sampled(e.RequestID, s.rate) {
		s.sampled = append(s.sampled, e)
	}
}

// handleEvents stores all of a request's sampled events or none, so that the sender can always retry.
func (s *Server) handleEvents(w http.ResponseWriter, r *http.Request) {
	sampler := eventSampler{rate: s.suite.Online.SampleRate}
	body, err := readBody(w, r)
	if err == nil {
		err = badRequest(event.Read(body, sampler.add))
	}
	if err == nil {
		err = s.ingest(r.Context(), sampler)
	}
	if err != nil {
		WriteError(w, s.recordRefusal(w, err), err.Error())
		return
	}
	writeJSON(w, http.StatusAccepted, map[string]int{"received": sampler.received, "sampled": len(sampler.sampled)})
}

// recordRefusal counts a refused request, and returns the status to answer it with. It also logs one now and then,
// since senders seldom show the response to anyone.
func (s *Server) recordRefusal(w http.ResponseWriter, err error) int {
	status := statusFor(w, err)
	s.Metrics.refused.WithLabelValues(s.suite.Name, fmt.Sprint(status)).Inc()
	s.logSometimes.Do(func() { s.Log.Warn("refused a request", "status", status, "cause", s.redactor.Text(err.Error())) })
	return status
}

func readBody(w http.ResponseWriter, r *http.Request) (body []byte, err error) {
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
		return nil, httpError{http.StatusRequestEntityTooLarge, "the body is over 16 MiB, after decompression: send smaller batches"}
	}
	return body, badRequest(err)
}

// ingest records that traffic has arrived, and returns once the sampled events are committed.
func (s *Server) ingest(ctx context.Context, sampler eventSampler) error {
	now := time.Now().UTC()
	if sampler.received > 0 {
		s.lastTraffic.Store(&now)
	}
	if len(sampler.sampled) > 0 {
		if err := s.checkBacklog(s.backlog.Load()); err != nil {
			return err
		}
		for _, e := range sampler.sampled {
			s.fillTimeAndCost(e, now)
			s.redactor.Redact(e)
		}
		if err := s.storeEvents(ctx, sampler.sampled, now); err != nil {
			return err
		}
	}
	s.Metrics.events.WithLabelValues(s.suite.Name, "unsampled").Add(float64(sampler.received - len(sampler.sampled)))
	return nil
}

func (s *Server) checkBacklog(waiting int64) error {
	if limit := cmp.Or(s.suite.Online.MaxBacklog, defaultMaxBacklog); waiting >= int64(limit) {
		return httpError{http.StatusTooManyRequests, fmt.Sprintf("the queue is full: %d events or more wait to be scored", limit)}
	}
	return nil
}

// storeEvents commits events that have been redacted, and queues the new ones for scoring.
func (s *Server) storeEvents(ctx context.Context, events []*event.Event, now time.Time) error {
	rows := make([]store.Event, len(events))
	for i, e := range events {
		body, err := json.Marshal(e)
		if err != nil {
			return badRequest(err)
		}
		rows[i] = store.Event{Suite: s.suite.Name, RequestID: e.RequestID, Time: e.Time, ReceivedAt: now, Body: body}
	}
	if err := s.Env.Store.AddEvents(ctx, rows, s.enqueue(ctx)); err != nil {
		return err
	}
	for i, row := range rows {
		if row.ID == 0 {
			s.Metrics.events.WithLabelValues(s.suite.Name, "duplicate").Inc()
			continue
		}
		s.backlog.Add(1)
		s.Metrics.recordEvent(s.suite.Name, events[i])
	}
	cluster.Wake(s.wake)
	return nil
}

func fillTime(e *event.Event, now time.Time) {
	if e.Time.IsZero() || e.Time.After(now) { // A time in the future would keep the event in every alert window until then.
		e.Time = now
	}
}

// fillTimeAndCost gives an event its time and, where the model's price is known, its cost at that time.
func (s *Server) fillTimeAndCost(e *event.Event, now time.Time) {
	fillTime(e, now)
	if e.CostUSD == nil && e.Model != "" && e.InputTokens+e.OutputTokens > 0 {
		if price, known := s.suite.Models.Price(e.Model); known {
			e.CostUSD = new(price.At(e.Time).Cost(llm.Tokens{Input: e.InputTokens, Output: e.OutputTokens}))
		}
	}
}

// enqueue returns the hook with which AddEvents queues a job for each new event, or nil on SQLite.
func (s *Server) enqueue(ctx context.Context) func(*sql.Tx, []int64) error {
	if s.queue == nil {
		return nil
	}
	return func(tx *sql.Tx, ids []int64) error {
		jobs := make([]river.JobArgs, len(ids))
		for i, id := range ids {
			jobs[i] = cluster.ScoreEvent{EventID: id}
		}
		return s.queue.Insert(ctx, tx, queueName(s.suite.Name), jobs...)
	}
}
