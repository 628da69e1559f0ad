package logs

import (
	"errors"
	"os"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/otlp"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// maxPendingSpans bounds the spans that wait for the rest of their traces. Beyond it, the oldest trace is taken as it is.
const maxPendingSpans = 20_000

// pendingTraces holds the spans of the latest traces, since one trace may lie in several exports.
type pendingTraces struct {
	order []string
	byID  map[string]*pendingTrace
	spans int
}

type pendingTrace struct {
	source string
	spans  []otlp.Span
}

func isExport(row map[string]any) bool {
	return row["resourceSpans"] != nil || row["resource_spans"] != nil || isLogsExport(row)
}

func isLogsExport(row map[string]any) bool {
	return row["resourceLogs"] != nil || row["resource_logs"] != nil
}

func (r *Reader) readExport(row map[string]any, source string) error {
	decode := otlp.JSON.Spans
	if isLogsExport(row) {
		decode = otlp.JSON.Logs
	}
	spans, err := decode([]byte(eval.Text(row)))
	if err != nil {
		return errors.New("its OTLP export is malformed or too large")
	}
	r.addSpans(spans, source)
	return nil
}

func (r *Reader) readProtobuf(path string) error {
	body, err := os.ReadFile(path)
	if err != nil {
		return yamltree.ReadProblem(path, err, "check the path")
	}
	spans, err := otlp.Protobuf.Spans(body)
	if err != nil {
		return problem.InFile(path, err.Error(), "give one export of traces in a file, or export as JSON")
	}
	r.addSpans(spans, path)
	return nil
}

func (r *Reader) addSpans(spans []otlp.Span, source string) {
	p := &r.traces
	if p.byID == nil {
		p.byID = map[string]*pendingTrace{}
	}
	ids, byTrace := otlp.Group(spans)
	for _, id := range ids {
		if id == "" {
			r.skip(source, otlp.ErrNoID.Error())
			continue
		}
		if p.byID[id] == nil {
			p.byID[id], p.order = &pendingTrace{source: source}, append(p.order, id)
		}
		p.byID[id].spans, p.spans = append(p.byID[id].spans, byTrace[id]...), p.spans+len(byTrace[id])
	}
	r.releaseTraces(maxPendingSpans)
}

// releaseTraces adds the oldest traces, until at most keep spans wait.
func (r *Reader) releaseTraces(keep int) {
	for p := &r.traces; p.spans > keep; p.order = p.order[1:] {
		oldest := p.byID[p.order[0]]
		delete(p.byID, p.order[0])
		p.spans -= len(oldest.spans)
		r.addTrace(otlp.Join(oldest.spans), oldest.source)
	}
}

// addTrace adds a whole trace as one entry. Of a trace that lacks spans, it adds each model call by itself.
func (r *Reader) addTrace(t *otlp.Trace, source string) {
	source += " trace " + t.ID
	whole := t.Event(noPrices{})
	if whole == nil {
		r.skip(source, "the trace has no model call")
		return
	}
	added := false
	for _, call := range t.Calls {
		if t.Partial != "" && call.HasText() {
			r.AddEvent(t.CallEvent(call), source)
			added = true
		}
	}
	if !added {
		r.AddEvent(whole, source)
	}
}

// noPrices prices nothing, since a case keeps no cost.
type noPrices struct{}

func (noPrices) Price(string) (llm.Price, bool) { return llm.Price{}, false }
