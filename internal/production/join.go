package production

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/otlp"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitor"
)

const (
	defaultTraceWait    = 10 * time.Second
	defaultTraceTimeout = 5 * time.Minute
	// maxTraceAge ends the wait for a trace that keeps getting spans. Spans are also kept that long after they are joined,
	// so that a late or repeated one is recognised.
	maxTraceAge    = time.Hour
	maxTraceBytes  = 64 << 20
	tracesPerClaim = 200
)

func (s *Server) traceTimeout() time.Duration {
	return cmp.Or(time.Duration(s.suite.Online.TraceTimeout), defaultTraceTimeout)
}

func (s *Server) traceLimits() store.TraceLimits {
	limits := store.TraceLimits{
		Wait: cmp.Or(time.Duration(s.suite.Online.TraceWait), defaultTraceWait), MaxWait: s.traceTimeout(),
		MaxSpans: otlp.MaxSpans, MaxBytes: maxTraceBytes,
	}
	if s.suite.Online.ScoresTraces() {
		limits.MaxWait = max(limits.MaxWait, maxTraceAge)
	}
	return limits
}

// joinDueTraces makes events of the traces that have waited long enough.
func (s *Server) joinDueTraces(ctx context.Context, now time.Time) error {
	for ctx.Err() == nil {
		// A claim is seen through, so that a server that stops leaves no trace waiting for its lease to end.
		ctx := context.WithoutCancel(ctx)
		traces, err := s.Env.Store.ClaimTraces(ctx, s.suite.Name, now, tracesPerClaim)
		if err != nil || traces == nil {
			return err
		}
		out := &joinOutput{Server: s}
		if err := s.joinTraces(ctx, traces, now, out); err != nil {
			return err
		}
		out.count()
		now = slices.MaxFunc([]time.Time{now, time.Now()}, time.Time.Compare)
	}
	return nil
}

// joinTraces stores the events of claimed traces before it marks them as joined. After a crash in between, the events'
// request ids keep them from being stored twice.
func (s *Server) joinTraces(ctx context.Context, traces []store.Trace, now time.Time, out *joinOutput) error {
	for i := range traces {
		stored := &traces[i]
		all, earlier, err := s.readTrace(ctx, *stored)
		if err != nil {
			return err
		}
		limits, deadline := s.traceLimits(), stored.HeardAt.Add(s.traceTimeout())
		mayGrow := now.Before(deadline) && now.Sub(stored.WaitingSince) < limits.MaxWait && !limits.Exceeded(*stored)
		switch {
		case !s.suite.Online.ScoresTraces():
			err = out.addCalls(ctx, all, earlier, stored.Bytes)
		case all.Partial != "" && mayGrow && earlier.IsEmpty() && !all.IsEmpty():
			stored.Due = deadline
			continue
		case all.IsEmpty() && limits.Exceeded(*stored): // The spans that were not stored may have held its model calls.
			err = out.add(ctx, &event.Event{RequestID: stored.ID, TraceID: stored.ID, Input: "", Error: otlp.NotWhole + all.Partial}, 0)
		default:
			err = out.addTrace(ctx, all, earlier, stored.Bytes)
		}
		if stored.Joined = stored.Parts; err != nil {
			return err
		}
	}
	if err := out.flush(ctx); err != nil || traces == nil {
		return err
	}
	return s.Env.Store.FinishTraces(ctx, s.suite.Name, traces)
}

// readTrace joins all of a trace's parts, and also those alone that were joined before.
func (s *Server) readTrace(ctx context.Context, stored store.Trace) (all, earlier *otlp.Trace, _ error) {
	bodies, err := s.Env.Store.TraceParts(ctx, s.suite.Name, stored)
	if err != nil {
		return nil, nil, err
	}
	var spans []otlp.Span
	var joined int
	var lost string
	for i, body := range bodies {
		var part tracePart
		if err := json.Unmarshal(body, &part); err != nil {
			lost = "the store's copy of some spans cannot be read: " + err.Error()
		} else if part.AfterLoss {
			lost = "assay.force came after some of its spans were left out of the sample; set it on every span"
		}
		if spans = append(spans, part.Spans...); i < stored.Joined {
			joined = len(spans)
		}
	}
	if s.traceLimits().Exceeded(stored) {
		lost = fmt.Sprintf("it has more than %s spans or %d MiB", eval.Thousands(otlp.MaxSpans), maxTraceBytes>>20)
	}
	all, earlier = otlp.Join(spans), otlp.Join(spans[:joined])
	all.ID, all.Partial = stored.ID, cmp.Or(lost, all.Partial)
	return all, earlier, nil
}

// joinOutput gathers the events that joined traces give, and the counts of what gave none.
type joinOutput struct {
	*Server
	events []*event.Event
	// size is a bound on the events' size, since each may hold most of its trace.
	size                                         int
	unsampled, duplicate, rejected, failed, late int
	reason                                       string
}

// addCalls adds an event for each call that did not get one when the earlier parts were joined.
func (o *joinOutput) addCalls(ctx context.Context, all, earlier *otlp.Trace, size int) error {
	hadText := map[string]bool{} // by the id of each span whose call has been counted
	for _, c := range earlier.Calls {
		for _, id := range c.SpanIDs {
			hadText[id] = c.HasText() && !c.Failed
		}
	}
	o.duplicate += all.Repeats - earlier.Repeats
	for _, c := range all.Calls {
		counted := slices.ContainsFunc(c.SpanIDs, func(id string) bool { _, found := hadText[id]; return found })
		switch {
		case slices.ContainsFunc(c.SpanIDs, func(id string) bool { return hadText[id] }):
		case c.HasText() && !c.Failed:
			c.SetCost(o.suite.Models)
			if err := o.add(ctx, all.CallEvent(c), size); err != nil {
				return err
			}
		case counted:
		case c.Failed:
			o.failed++
		default:
			o.reject(1, otlp.ErrNoText)
		}
	}
	return nil
}

// addTrace adds the trace's one event, unless the earlier parts already gave it.
func (o *joinOutput) addTrace(ctx context.Context, all, earlier *otlp.Trace, size int) error {
	if !earlier.IsEmpty() {
		if o.late += max(0, all.StepSpans()-earlier.StepSpans()); all.Repeats > earlier.Repeats {
			o.duplicate++
		}
		return nil
	}
	for _, c := range all.Calls {
		if c.Failed {
			o.failed++
		} else if c.Reply == nil {
			o.reject(1, otlp.ErrNoText)
		}
	}
	e := all.Event(o.suite.Models)
	if e == nil {
		return nil
	}
	e.Force = e.Force || !monitor.Sampled(e.TraceID, o.suite.Online.SampleRate) // Its forcing span may be among the lost ones.
	return o.add(ctx, e, size)
}

func (o *joinOutput) reject(count int, cause error) {
	if o.rejected += count; count > 0 {
		o.reason = cmp.Or(o.reason, cause.Error())
	}
}

func (o *joinOutput) add(ctx context.Context, e *event.Event, size int) error {
	if !e.Force && !monitor.Sampled(e.SampleKey(), o.suite.Online.SampleRate) { // Another call of its trace was forced.
		o.unsampled++
		return nil
	}
	if o.events, o.size = append(o.events, e), o.size+size; o.size < maxTraceBytes {
		return nil
	}
	return o.flush(ctx)
}

// flush stores the events, whose spans were redacted when they arrived.
func (o *joinOutput) flush(ctx context.Context) error {
	events, now := o.events, time.Now().UTC()
	if o.events, o.size = nil, 0; events == nil {
		return nil
	}
	for _, e := range events {
		fillTime(e, now)
	}
	return o.storeEvents(ctx, events, now)
}

// count adds to the Prometheus metrics, once the work is committed.
func (o *joinOutput) count() {
	m, name := o.Metrics, o.suite.Name
	m.events.WithLabelValues(name, "unsampled").Add(float64(o.unsampled))
	m.events.WithLabelValues(name, "duplicate").Add(float64(max(0, o.duplicate)))
	m.rejectedSpans.WithLabelValues(name).Add(float64(o.rejected))
	m.failedCalls.WithLabelValues(name).Add(float64(o.failed))
	m.lateSpans.WithLabelValues(name).Add(float64(o.late))
	if o.late > 0 {
		o.reason = cmp.Or(o.reason, "spans arrived after their trace was scored: raise online.trace_wait")
	}
	if o.reason != "" {
		o.logSometimes.Do(func() { o.Log.Warn(o.reason) })
	}
}
