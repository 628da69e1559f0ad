package tracing

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/otlp"
)

const (
	// watchTime is how long the first traces are watched for late spans. An SDK exports a batch every five seconds.
	watchTime = 6 * time.Second
	// minSettle is how long a later trace is watched, if no span has been late.
	minSettle = 100 * time.Millisecond
	// silentWait replaces the wait once it has passed with no span at all from the application.
	silentWait = 250 * time.Millisecond
	// remembered is how long a finished call can still be told that a span came too late.
	remembered = time.Minute
)

// Call collects the spans of one call to the application. A nil Call is one that is not traced.
type Call struct {
	tracer          *Tracer
	caseID          string
	traceID, spanID string
	arrived         chan struct{}
	// exported means that the application has sent every span except those in open.
	exported bool
	open     []string

	// The receiver's lock guards the rest.
	process string
	began   time.Time
	spans   []otlp.Span
	refusal error
	// wholeAt is when the trace first looked whole.
	wholeAt time.Time
	// scored has the ids of the spans that were used, once Wait has returned them.
	scored      map[string]bool
	ended, late bool
}

// Begin starts a trace. The caller must End it. Listen must have succeeded.
func (t *Tracer) Begin(caseID string) *Call {
	var id [24]byte
	_, _ = rand.Read(id[:]) // It never fails.
	c := &Call{
		tracer: t, caseID: caseID, traceID: hex.EncodeToString(id[:16]), spanID: hex.EncodeToString(id[16:]),
		arrived: make(chan struct{}, 1),
	}
	c.locked(func(r *receiver) { r.byTrace[c.traceID] = c })
	return c
}

func (c *Call) locked(do func(*receiver)) {
	r := c.tracer.receiver
	r.mu.Lock()
	defer r.mu.Unlock()
	do(r)
}

// Traceparent returns the W3C header that makes the application's spans part of this trace, or "" for a nil Call.
func (c *Call) Traceparent() string {
	if c == nil {
		return ""
	}
	return "00-" + c.traceID + "-" + c.spanID + "-01"
}

// AnsweredBy says that the process which got this name in its Environment works on nothing but this call from now on.
func (c *Call) AnsweredBy(process string) {
	if c != nil {
		c.locked(func(r *receiver) { c.process, c.began, r.byProcess[process] = process, time.Now(), c })
	}
}

// CommandEnvironment returns the variables for a process that answers only this call.
func (c *Call) CommandEnvironment() []string {
	if c == nil {
		return nil
	}
	c.AnsweredBy(c.traceID)
	return append(c.tracer.Environment(c.traceID), "TRACEPARENT="+c.Traceparent())
}

// Exported says that the application has sent all its spans, except for the open ones with these ids.
func (c *Call) Exported(open []string) {
	if c != nil {
		c.exported, c.open = true, open
	}
}

// add is called with the receiver's lock held.
func (c *Call) add(span otlp.Span) {
	t := c.tracer
	if !c.wholeAt.IsZero() && span.Kind != "" && !c.scored[span.ID] {
		t.lateness = max(t.lateness, time.Since(c.wholeAt))
	}
	switch {
	case !c.ended && len(c.spans) <= 2*otlp.MaxSpans: // Join refuses fewer than that.
		c.spans = append(c.spans, span)
		select {
		case c.arrived <- struct{}{}:
		default:
		}
	case c.scored != nil && span.Kind != "" && !c.scored[span.ID] && !c.late:
		if c.late = true; t.tooLate == 0 {
			t.firstTooLate = c.caseID
		}
		t.tooLate++
	}
}

// End frees the call's spans.
func (c *Call) End() {
	c.locked(func(r *receiver) {
		if c.ended, c.spans = true, nil; r.byProcess[c.process] == c {
			delete(r.byProcess, c.process)
		}
	})
	time.AfterFunc(remembered, func() { c.locked(func(r *receiver) { delete(r.byTrace, c.traceID) }) })
}

// Wait returns the trace once it is whole, or an error if it is not by the end of the tracer's wait.
// Call it when the application has answered.
//
// A trace can look whole while a span is still to come. So unless the application is known to have exported everything,
// the first traces are watched for some seconds more, and later ones for as long as any span has been late.
func (c *Call) Wait(ctx context.Context) (*otlp.Trace, error) {
	answered := time.Now()
	for {
		var spans []otlp.Span
		c.locked(func(*receiver) { spans = slices.Clip(c.spans) })
		trace := otlp.Join(spans, c.spanID)
		missing := c.missing(trace, spans)
		var left time.Duration
		var err error
		c.locked(func(r *receiver) {
			if left = time.Until(c.deadline(r, answered, missing == nil)); left <= 0 {
				err = c.finish(r, spans, missing)
			}
		})
		if left <= 0 {
			return trace, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-c.arrived:
		case <-time.After(left):
		}
	}
}

var errNoSpans = errors.New("no span arrived")

// missing says what the trace is known to lack, or returns nil.
func (c *Call) missing(trace *otlp.Trace, spans []otlp.Span) error {
	isOpen := func(id string) bool {
		return !slices.ContainsFunc(spans, func(s otlp.Span) bool { return s.ID == id && s.Kind != otlp.LogRecords })
	}
	switch {
	case len(spans) == 0:
		return errNoSpans
	case trace.Partial != "":
		return errors.New(trace.Partial)
	case slices.ContainsFunc(c.open, isOpen):
		return errors.New("a span that was open when the function returned has not ended")
	}
	return trace.Unread() // The reply may be in a log record that is still to come.
}

func (c *Call) deadline(r *receiver, answered time.Time, whole bool) time.Time {
	t := c.tracer
	if whole && c.wholeAt.IsZero() {
		c.wholeAt = time.Now()
	}
	var wait time.Duration
	switch settle := c.wholeAt.Sub(answered) + t.lateness*3/2; {
	case !whole && t.timedOut && r.arrivals == 0:
		wait = silentWait
	case !whole:
		wait = t.wait
	case c.exported:
		wait = settle
	case t.watched:
		wait = settle + minSettle
	default:
		wait = max(watchTime, settle+minSettle)
	}
	return answered.Add(min(wait, t.wait))
}

// finish stops collecting, and words the error of a trace that is not whole.
func (c *Call) finish(r *receiver, spans []otlp.Span, missing error) error {
	t := c.tracer
	c.ended = true
	switch {
	case c.refusal != nil:
		return fmt.Errorf("the trace is partial: an export could not be read: %w", c.refusal)
	case missing == nil:
		t.watched, c.scored = t.watched || !c.exported, map[string]bool{}
		for _, span := range spans {
			c.scored[span.ID] = true
		}
		for _, span := range c.spans[len(spans):] {
			c.add(span)
		}
		return nil
	case errors.Is(missing, otlp.ErrNoText):
		return missing
	case !errors.Is(missing, errNoSpans):
		return fmt.Errorf("the trace is partial after %s: %w; if spans are only slow, raise trace_wait", t.wait, missing)
	}
	t.timedOut = true
	switch {
	case r.refusal != nil:
		return fmt.Errorf("no trace arrived, and an export could not be read: %w", r.refusal)
	case c.process != "":
		return errors.New("no trace arrived; give the application an OTLP exporter that reads OTEL_EXPORTER_OTLP_ENDPOINT")
	case r.strays > 0:
		return fmt.Errorf("no trace arrived, though %s of other traces did; have the service continue the trace in the traceparent header",
			eval.Count(r.strays, "span"))
	}
	return fmt.Errorf("no trace arrived; start the service with OTEL_EXPORTER_OTLP_ENDPOINT=%s, or raise trace_wait", r.endpoint())
}
