package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/otlp"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/target/tracing"
)

// newTracer returns nil unless the target has trace: true.
func newTracer(a App, problems *problem.List) *tracing.Tracer {
	if !a.Trace {
		if a.TraceWait != 0 || a.TracePort != 0 {
			problems.Add(problem.AtKey("target", "trace_wait and trace_port do nothing without tracing", "add trace: true, or remove them"))
		}
		return nil
	}
	if a.HTTP != nil { // A service is already running, so it cannot be told of a port.
		a.TracePort = cmp.Or(a.TracePort, tracing.DefaultPort)
	}
	return tracing.New(a.TracePort, time.Duration(a.TraceWait))
}

func (a *application) listenForSpans() error {
	if a.tracer == nil {
		return nil
	}
	if err := a.tracer.Listen(); err != nil {
		return problem.AtKey("target.trace", "assay cannot receive spans: "+err.Error(),
			"stop what has that port, or set trace_port and have the application export to it")
	}
	return nil
}

type tracedCallKey struct{}

// tracedCallOf returns the trace that a call is part of, or nil if it is not traced.
func tracedCallOf(ctx context.Context) *tracing.Call {
	traced, _ := ctx.Value(tracedCallKey{}).(*tracing.Call)
	return traced
}

// callAndTrace calls the application, and with trace: true adds to the output what its spans say.
func (a *application) callAndTrace(ctx context.Context, call Call, q renderedPrompt) (eval.Output, error) {
	if a.tracer == nil {
		return a.caller.call(ctx, call, q)
	}
	if err := a.listenForSpans(); err != nil {
		return eval.Output{}, &llm.StopError{Err: err}
	}
	traced := a.tracer.Begin(call.Case.ID)
	defer traced.End()
	a.log(ctx, "traceparent "+traced.Traceparent(), "")
	output, err := a.caller.call(context.WithValue(ctx, tracedCallKey{}, traced), call, q)
	if err != nil {
		return output, err
	}
	trace, err := traced.Wait(ctx)
	if err == nil {
		err = a.addTrace(&output, trace, q)
	}
	switch {
	case err == nil:
		a.everTraced.Store(true)
	case ctx.Err() == nil && a.untraced.Add(1) >= maxUntraced && !a.everTraced.Load():
		err = &llm.StopError{Err: fmt.Errorf("none of the first %d answers had a trace that could be scored: %w", maxUntraced, err)}
	}
	return output, err
}

// maxUntraced is how many answers may fail for their trace, with none that succeeded, before the run stops.
// Each costs money that no cap sees, and the set-up is plainly wrong.
const maxUntraced = 20

// addTrace sets the output's trace, and its usage unless the application reported that itself.
func (a *application) addTrace(output *eval.Output, trace *otlp.Trace, q renderedPrompt) error {
	opening := eval.TraceOf(q.messages)
	steps := trace.Steps(opening)
	if len(steps) == len(opening) {
		if output.Trace != nil {
			return nil
		}
		// An application that lacks instrumentation looks the same as one that did nothing, and would pass every "forbid".
		return errors.New("the trace has no model call, tool call or retrieval; instrument the application's model client or framework, " +
			`or return a "transcript" where it answers without them`)
	}
	// The application may reword what its model said, and the user reads the answer.
	if last := steps[len(steps)-1]; output.Text != "" &&
		(last.Kind != eval.MessageStep || strings.TrimSpace(last.Text) != strings.TrimSpace(output.Text)) {
		steps = append(steps, eval.Step{Kind: eval.MessageStep, Role: "assistant", Text: output.Text})
	}
	if err := steps.CheckSize(); err != nil {
		return fmt.Errorf("the spans cannot be scored: %w", err)
	}
	own := eval.Output{Text: output.Text}
	own.SetTrace(steps[len(opening):]) // The calls of earlier turns are not this answer's.
	if output.ToolCalls == nil {
		output.ToolCalls = own.ToolCalls
	}
	if output.Documents == nil {
		output.SetDocuments(own.Documents)
	}
	output.Text, output.Trace = own.Text, steps
	tokens, cost := trace.Usage(a.prices)
	if output.Tokens == 0 && !output.ZeroTokens {
		output.SetTokens(tokens.Input, tokens.Output, false)
	}
	output.CostUSD = cmp.Or(output.CostUSD, cost)
	return nil
}
