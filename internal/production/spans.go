package production

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"time"

	"github.com/assay/assay/internal/otlp"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitor"
)

// tracePart is the body of a store.TracePart.
type tracePart struct {
	Spans []otlp.Span `json:"spans"`
	// AfterLoss marks the first part of a trace that was forced into the sample after some of its spans were left out.
	AfterLoss bool `json:"after_loss,omitzero"`
}

func (s *Server) handleTraces(w http.ResponseWriter, r *http.Request) { s.handleExport(w, r, false) }

func (s *Server) handleLogs(w http.ResponseWriter, r *http.Request) { s.handleExport(w, r, true) }

// handleExport stores an OTLP export of spans or of logs, and answers in the request's encoding.
func (s *Server) handleExport(w http.ResponseWriter, r *http.Request, logs bool) {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	encoding := otlp.Encoding(mediaType)
	if encoding != otlp.JSON && encoding != otlp.Protobuf {
		err := httpError{http.StatusUnsupportedMediaType, fmt.Sprintf("send OTLP as %s or %s", otlp.Protobuf, otlp.JSON)}
		WriteError(w, s.recordRefusal(w, err), err.Error())
		return
	}
	w.Header().Set("Content-Type", mediaType)
	decode := encoding.Spans
	if logs {
		decode = encoding.Logs
	}
	var spans []otlp.Span
	var rejection otlp.Rejection
	body, err := readBody(w, r)
	if err == nil {
		spans, err = decode(body)
		err = badRequest(err)
	}
	if err == nil {
		if logs && spans != nil {
			s.textInLogs.Store(true)
		}
		rejection, err = s.ingestSpans(r.Context(), spans)
	}
	if err != nil {
		w.WriteHeader(s.recordRefusal(w, err))
		_, _ = w.Write(encoding.Failure(err.Error()))
		return
	}
	rejection.Logs = logs
	_, _ = w.Write(encoding.Success(rejection))
}

// ingestSpans returns once the spans of the sampled traces are committed. They become events when their trace is joined.
func (s *Server) ingestSpans(ctx context.Context, spans []otlp.Span) (rejection otlp.Rejection, err error) {
	now := time.Now().UTC()
	ids, byTrace := otlp.Group(spans)
	out := &joinOutput{Server: s}
	var parts []store.TracePart
	for _, id := range ids {
		spans := byTrace[id]
		if id == "" {
			out.reject(countModelSpans(spans), otlp.ErrNoID)
			rejection.Count, rejection.Reason = rejection.Count+out.rejected, cmp.Or(out.reason, rejection.Reason)
			continue
		}
		calls, textless := previewCalls(spans)
		if calls > 0 {
			s.lastTraffic.Store(&now)
		}
		if textless > 0 && !s.textInLogs.Load() { // The sender is told at once, although logs may still bring the text.
			rejection.Count, rejection.Reason = rejection.Count+textless, cmp.Or(rejection.Reason, otlp.ErrNoText.Error())
		}
		sampled, before := s.sampleTrace(id, spans, calls)
		switch {
		case sampled:
			part, err := s.newPart(id, tracePart{Spans: spans, AfterLoss: before == traceLeftOut})
			if err != nil {
				return rejection, err
			}
			parts = append(parts, part)
		case !s.suite.Online.ScoresTraces():
			out.unsampled += calls
		case calls > 0 && before == "":
			out.unsampled++
		}
	}
	if parts != nil {
		err = s.storeParts(ctx, parts, byTrace, out)
	}
	if err == nil {
		out.count()
	}
	return rejection, err
}

// previewCalls counts the model calls in one export's part of a trace, and those of them that have no reply.
func previewCalls(spans []otlp.Span) (calls, textless int) {
	for chunk := range slices.Chunk(spans, otlp.MaxSpans) {
		if chunk[0].Kind == otlp.LogRecords || countModelSpans(chunk) == 0 { // A logged call is counted when its span arrives.
			continue
		}
		for _, c := range otlp.Join(chunk).Calls {
			if calls++; c.Reply == nil && !c.Failed {
				textless++
			}
		}
	}
	return calls, textless
}

func countModelSpans(spans []otlp.Span) (n int) {
	for i := range spans {
		if spans[i].Kind == otlp.ModelSpan {
			n++
		}
	}
	return n
}

// sampleTrace reports whether to keep these spans of a trace, and what became of earlier ones if it is outside the random sample.
func (s *Server) sampleTrace(id string, spans []otlp.Span, calls int) (sampled bool, before traceFate) {
	if monitor.Sampled(id, s.suite.Online.SampleRate) {
		return true, ""
	}
	before = s.recentTraces.get(id)
	switch {
	case before == traceForced || slices.ContainsFunc(spans, func(s otlp.Span) bool { return s.Force }):
		s.recentTraces.set(id, traceForced)
		return true, before
	case calls > 0 || slices.ContainsFunc(spans, func(s otlp.Span) bool { return s.Step != nil }):
		s.recentTraces.set(id, traceLeftOut)
	}
	return false, before
}

// newPart prices and redacts the spans in place.
func (s *Server) newPart(id string, part tracePart) (store.TracePart, error) {
	for i := range part.Spans {
		part.Spans[i].SetCost(s.suite.Models) // first, since a pattern may match the model's name
		part.Spans[i].Redact(s.redactor)
	}
	// A model call that is its trace's root has nothing to wait for.
	first := part.Spans[0]
	alone := len(part.Spans) == 1 && first.Kind == otlp.ModelSpan && first.Parent == "" && first.Input != nil && first.Reply != nil
	body, err := json.Marshal(part)
	return store.TracePart{TraceID: id, Spans: len(part.Spans), Body: body, Claim: alone && !s.suite.Online.ScoresTraces()}, badRequest(err)
}

func (s *Server) storeParts(ctx context.Context, parts []store.TracePart, byTrace map[string][]otlp.Span, out *joinOutput) error {
	if err := s.checkBacklog(max(s.backlog.Load(), s.waitingTraces.Load())); err != nil {
		return err
	}
	limits := s.traceLimits()
	if err := s.Env.Store.AddTraceParts(ctx, s.suite.Name, parts, time.Now(), limits); err != nil {
		return err
	}
	var claimed []store.Trace
	for _, p := range parts {
		if p.Claim {
			claimed = append(claimed, p.Trace)
		}
		if !limits.Exceeded(p.Trace) || s.suite.Online.ScoresTraces() {
			continue
		}
		// The trace is too large to join, as that of a batch job may be. Its calls are still scored, an export at a time.
		for chunk := range slices.Chunk(byTrace[p.TraceID], otlp.MaxSpans) {
			if err := out.addCalls(ctx, otlp.Join(chunk), otlp.Join(nil), len(p.Body)); err != nil {
				return err
			}
		}
	}
	return s.joinTraces(ctx, claimed, time.Now(), out)
}
