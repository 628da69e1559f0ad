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
	maxBody           = 16 << 20
	defaultMaxBacklog = 100_000
)

// intake is one request's events.
type intake struct {
	rate     float64
	received int
	sampled  []*event.Event
}

func (in *intake) add(e *event.Event) {
	if in.received++; e.Force || monitor.Sampled(e.RequestID, in.rate) {
		in.sampled = append(in.sampled, e)
	}
}

// events takes a request whole or not at all, so that sending it again is always safe.
func (w *watch) events(rw http.ResponseWriter, r *http.Request) {
	in := intake{rate: w.suite.Online.SampleRate}
	body, err := readBody(rw, r)
	if err == nil {
		err = badRequest(event.Read(body, in.add))
	}
	if err == nil {
		err = w.keep(r.Context(), in)
	}
	if err != nil {
		refuse(rw, w.refused(rw, err))
		return
	}
	answer(rw, http.StatusAccepted, map[string]int{"received": in.received, "sampled": len(in.sampled)})
}

func (w *watch) traces(rw http.ResponseWriter, r *http.Request) {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	encoding := otlp.Encoding(mediaType)
	if encoding != otlp.JSON && encoding != otlp.Protobuf {
		refuse(rw, w.refused(rw, refusal{http.StatusUnsupportedMediaType, fmt.Sprintf("send traces as %s or %s", otlp.Protobuf, otlp.JSON)}))
		return
	}
	rw.Header().Set("Content-Type", mediaType)
	batch, err := w.keepTraces(rw, r, encoding)
	if err != nil {
		refused := w.refused(rw, err)
		rw.WriteHeader(refused.status)
		_, _ = rw.Write(encoding.Failure(refused.message))
		return
	}
	if batch.Rejected > 0 {
		w.meters.rejectedSpans.WithLabelValues(w.suite.Name).Add(float64(batch.Rejected))
		w.complain.Do(func() { w.Log.Warn(batch.Why) })
	}
	_, _ = rw.Write(encoding.Success(batch))
}

func (w *watch) keepTraces(rw http.ResponseWriter, r *http.Request, encoding otlp.Encoding) (otlp.Batch, error) {
	body, err := readBody(rw, r)
	if err != nil {
		return otlp.Batch{}, err
	}
	batch, err := encoding.Read(body)
	if err != nil {
		return batch, badRequest(err)
	}
	in := intake{rate: w.suite.Online.SampleRate}
	for _, e := range batch.Events {
		in.add(e)
	}
	return batch, w.keep(r.Context(), in)
}

// refused counts a request that is turned away, and now and then logs one, since senders seldom show the answer.
func (w *watch) refused(rw http.ResponseWriter, err error) refusal {
	r := asRefusal(rw, err)
	w.meters.refused.WithLabelValues(w.suite.Name, fmt.Sprint(r.status)).Inc()
	w.complain.Do(func() { w.Log.Warn("refused a request", "status", r.status, "cause", w.redactor.Text(r.message)) })
	return r
}

func badRequest(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, event.ErrTooLarge):
		return refusal{http.StatusRequestEntityTooLarge, err.Error()}
	}
	return refusal{http.StatusBadRequest, err.Error()}
}

func readBody(w http.ResponseWriter, r *http.Request) (body []byte, err error) {
	tooLarge := refusal{http.StatusRequestEntityTooLarge, "the body is over 16 MiB, after decompression: send smaller batches"}
	reader := http.MaxBytesReader(w, r.Body, maxBody)
	switch coding := strings.ToLower(r.Header.Get("Content-Encoding")); coding {
	case "", "identity":
	case "gzip":
		if reader, err = gzip.NewReader(reader); err != nil {
			return nil, badRequest(fmt.Errorf("the body is not gzip: %w", err))
		}
	default:
		return nil, refusal{http.StatusUnsupportedMediaType, "send the body with gzip or with no Content-Encoding"}
	}
	body, err = io.ReadAll(io.LimitReader(reader, maxBody+1))
	if _, over := errors.AsType[*http.MaxBytesError](err); over || len(body) > maxBody {
		return nil, tooLarge
	}
	return body, badRequest(err)
}

// keep returns once the sampled events are committed.
func (w *watch) keep(ctx context.Context, in intake) error {
	now := time.Now().UTC()
	if in.received > 0 {
		w.heard.Store(&now)
	}
	if len(in.sampled) > 0 {
		if err := w.add(ctx, in.sampled, now); err != nil {
			return err
		}
	}
	w.meters.events.WithLabelValues(w.suite.Name, "unsampled").Add(float64(in.received - len(in.sampled)))
	return nil
}

func (w *watch) add(ctx context.Context, events []*event.Event, now time.Time) error {
	if limit := cmp.Or(w.suite.Online.MaxBacklog, defaultMaxBacklog); w.backlog.Load() >= int64(limit) {
		return refusal{http.StatusTooManyRequests, fmt.Sprintf("the queue is full: %d events or more wait to be scored", limit)}
	}
	rows := make([]store.Event, len(events))
	for i, e := range events {
		w.complete(e, now)
		w.redactor.Redact(e)
		body, err := json.Marshal(e)
		if err != nil {
			return badRequest(err)
		}
		rows[i] = store.Event{Suite: w.suite.Name, RequestID: e.RequestID, Time: e.Time, ReceivedAt: now, Body: body}
	}
	if err := w.store.AddEvents(ctx, rows, w.enqueue(ctx)); err != nil {
		return err
	}
	for i, row := range rows {
		if row.ID == 0 {
			w.meters.events.WithLabelValues(w.suite.Name, "duplicate").Inc()
			continue
		}
		w.backlog.Add(1)
		w.meters.stored(w.suite.Name, events[i])
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
	return nil
}

// complete gives an event its time and, where the model's price is known, its cost at that time.
func (w *watch) complete(e *event.Event, now time.Time) {
	if e.Time.IsZero() || e.Time.After(now) { // A fast clock would keep it in every window to come.
		e.Time = now
	}
	if e.CostUSD == nil && e.Model != "" && e.InputTokens+e.OutputTokens > 0 {
		if price, known := w.suite.Models.Price(e.Model); known {
			e.CostUSD = new(price.At(e.Time).Cost(llm.Tokens{Input: e.InputTokens, Output: e.OutputTokens}))
		}
	}
}
