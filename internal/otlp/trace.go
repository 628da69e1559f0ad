package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// MaxSpans is the most spans that Join reads of one trace.
const MaxSpans = 10_000

// Why a model call cannot be read.
var (
	ErrNoText = errors.New("a model's span has no prompt or no reply to score: turn on content capture in the instrumentation " +
		"(for OpenTelemetry's own, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only, " +
		"and in its older packages also OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental)")
	ErrNoID = errors.New("a span lacks a trace id of 16 bytes or a span id of 8")
)

// Trace is the spans of one trace, joined.
type Trace struct {
	ID string
	// Calls has each model call once, in the order in which they started. Those that failed or have no text are among them.
	Calls []*Call
	// Partial says what shows that spans are missing. It is empty if the trace is whole.
	Partial string
	// Repeats counts the model calls' spans that were given more than once.
	Repeats int

	// spans is in order of start, with a parent before a child that starts with it.
	spans []*Span
	byID  map[string]*Span
	steps []timedStep
}

// Call is one call to a model, with what all of its spans and log records say.
type Call struct {
	Span
	// SpanIDs has the id of every span and log record of the call.
	SpanIDs []string
}

// HasText reports whether the call's prompt and reply are both known.
func (c *Call) HasText() bool { return c.Input != nil && c.Reply != nil }

// Group sorts spans by their trace's id, and returns the ids in the order of their first spans.
// Spans that lack an id come under the id "", and cannot be joined.
func Group(spans []Span) (ids []string, byTrace map[string][]Span) {
	byTrace = map[string][]Span{}
	for _, s := range spans {
		id := s.TraceID
		if s.ID == "" {
			id = ""
		}
		if byTrace[id] == nil {
			ids = append(ids, id)
		}
		byTrace[id] = append(byTrace[id], s)
	}
	return ids, byTrace
}

// Join reads the spans and log records of one trace, which may be in any order and may repeat. It does not change them.
// callers are the ids of spans that will never be exported, such as the one in a traceparent that assay made up.
func Join(spans []Span, callers ...string) *Trace {
	t := &Trace{byID: map[string]*Span{}}
	logged := map[string]*Span{}
	for _, s := range spans {
		switch t.ID = cmp.Or(t.ID, s.TraceID); {
		case s.ID == "":
		case t.byID[s.ID] != nil && s.Kind != LogRecords:
			if s.Kind == ModelSpan {
				t.Repeats++
			}
		case len(t.byID)+len(logged) >= MaxSpans:
			t.Partial = fmt.Sprintf("it has more than %s spans", eval.Thousands(MaxSpans))
		case s.Kind == LogRecords:
			logged[contentID(&s)] = &s
		default:
			t.byID[s.ID] = &s
		}
	}
	var records []*Span
	for _, id := range slices.Sorted(maps.Keys(logged)) {
		logged[id].logIDs = []string{id}
		records = append(records, logged[id])
	}
	slices.SortStableFunc(records, func(a, b *Span) int { return cmp.Compare(a.End, b.End) })
	t.addLogs(records)
	t.spans = slices.SortedFunc(maps.Values(t.byID), func(a, b *Span) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End), cmp.Compare(a.ID, b.ID))
	})
	t.Calls = t.mergeCalls()
	t.steps = t.findSteps()
	t.Partial = cmp.Or(t.Partial, t.missingParent(callers), t.missingCall())
	t.fillPrompts()
	return t
}

// addLogs gives each model span the text that was logged for it. A call that has no model span becomes one.
func (t *Trace) addLogs(records []*Span) {
	pending := map[string]*Span{} // by span id, a call whose reply has not come yet
	var calls []*Span
	for _, r := range records {
		if call := pending[r.ID]; call != nil {
			call.Input, call.logIDs = slices.Concat(call.Input, r.Input), append(call.logIDs, r.logIDs...)
			call.fillFrom(r)
		} else {
			pending[r.ID], calls = r, append(calls, r)
		}
		if pending[r.ID].Reply != nil {
			delete(pending, r.ID)
		}
	}
	var loose []*Span
	for _, call := range calls {
		if s := t.byID[call.ID]; s != nil && s.Kind == ModelSpan {
			s.fillFrom(call)
			s.logIDs = append(s.logIDs, call.logIDs...)
		} else if call.Reply != nil || call.Model != "" {
			loose = append(loose, call)
		}
	}
	traced := map[string]bool{}
	for _, s := range t.byID {
		if s.Kind == ModelSpan && loose != nil {
			traced[replyKey(s.Reply)] = true
		}
	}
	for _, call := range loose {
		if !traced[replyKey(call.Reply)] {
			call.Kind, call.ID, call.Parent = ModelSpan, call.logIDs[0], call.ID
			t.byID[call.ID] = call
		}
	}
}

// maxDepth bounds a walk up the parents, which a faulty exporter may have put in a circle.
const maxDepth = 200

// enclosing returns the nearest span around s that has a kind, or nil.
func (t *Trace) enclosing(s *Span) *Span {
	for range maxDepth {
		if s = t.byID[s.Parent]; s == nil || s.Kind != "" {
			return s
		}
	}
	return nil
}

// IsEmpty reports whether no model, tool or retriever took part in the trace.
func (t *Trace) IsEmpty() bool { return len(t.Calls) == 0 && len(t.steps) == 0 }

// StepSpans counts the spans of models, tools and retrievers.
func (t *Trace) StepSpans() (n int) {
	for _, s := range t.spans {
		if s.Kind == ModelSpan || s.Step != nil {
			n++
		}
	}
	return n
}

// Unread returns an error if a call that did not fail has no reply. Then the steps may lack what the model said or asked for.
func (t *Trace) Unread() error {
	if slices.ContainsFunc(t.Calls, func(c *Call) bool { return c.Reply == nil && !c.Failed }) {
		return ErrNoText
	}
	return nil
}

// Usage sums the tokens and costs of the calls. The cost is nil unless it is known for every call that did not fail,
// and so are the tokens zero: a part of either would pass for the whole.
func (t *Trace) Usage(prices Prices) (tokens llm.Tokens, costUSD *float64) {
	total, allPriced, allCounted := 0.0, true, true
	for _, c := range t.Calls {
		if c.SetCost(prices); c.CostUSD != nil {
			total += *c.CostUSD
			costUSD = &total
		}
		allPriced = allPriced && (c.CostUSD != nil || c.Failed)
		allCounted = allCounted && (c.Tokens != llm.Tokens{} || c.Failed)
		tokens.Input, tokens.Output = tokens.Input+c.Tokens.Input, tokens.Output+c.Tokens.Output
		tokens.CacheRead, tokens.CacheWrite = tokens.CacheRead+c.Tokens.CacheRead, tokens.CacheWrite+c.Tokens.CacheWrite
	}
	if !allCounted {
		tokens = llm.Tokens{}
	}
	if !allPriced {
		costUSD = nil
	}
	return tokens, costUSD
}

// bounds returns the first start and the last end that are known, or 0.
func (t *Trace) bounds() (start, end int64) {
	for _, s := range t.spans {
		start, end = cmp.Or(start, s.Start), max(end, s.End)
	}
	return start, end
}
