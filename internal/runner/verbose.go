package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/verbose"
)

// logged does the work on one sample. Under --verbose it also prints the sample's log, which has every model call.
func (x *Execution) logged(
	ctx context.Context, c *eval.Case, repeat int, opts ScoreOptions, do func(context.Context, ScoreOptions) (eval.Result, error),
) (eval.Result, error) {
	if !verbose.Enabled(ctx) {
		return do(ctx, opts)
	}
	title := "case " + c.ID
	if repeat > 0 || x.job.Options.Repeats > 1 {
		title += fmt.Sprintf(", repeat %d", repeat+1)
	}
	if opts.OnSaving == nil && opts.Unfiltered {
		title += ", for the gate"
	}
	ctx, end := verbose.Start(ctx, title)
	defer end()
	verbose.Add(ctx, "input", c.Input())
	if x.job.Remote == nil {
		opts.Asker = loggingAsker{opts.Asker}
	} else {
		verbose.Add(ctx, "a worker made the calls; to see them, run without --distribute", "")
	}
	result, err := do(ctx, opts)
	switch {
	case errors.Is(err, llm.ErrPending):
		verbose.Add(ctx, "waiting for a batch", "")
	case err != nil:
		verbose.Add(ctx, "stopped", err.Error())
	case result.Error != "":
		verbose.Add(ctx, "error", result.Error)
	default:
		logResult(ctx, &result)
	}
	return result, err
}

func logResult(ctx context.Context, r *eval.Result) {
	if len(r.Trace) > 0 {
		verbose.Add(ctx, "trace", r.Trace.Text())
	}
	verbose.Add(ctx, "output", r.ReportText())
	if r.Expected != nil {
		verbose.Add(ctx, "expected", eval.Text(r.Expected))
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(r.Scores)), maps.Keys(r.Notes))
	slices.Sort(names)
	var lines []string
	for _, name := range slices.Compact(names) {
		score := r.Score(name)
		line := name + " " + string(score.Status)
		if score.Status.HasValue() {
			line = fmt.Sprintf("%s %.4g", name, score.Value)
		}
		if score.Reason != "" {
			line += ": " + score.Reason
		}
		lines = append(lines, line)
	}
	verbose.Add(ctx, "scores", strings.Join(lines, "\n"))
}

type metricKey struct{}

// forMetric lets the log say which metric a model call is for.
func forMetric(ctx context.Context, st step) context.Context {
	if !verbose.Enabled(ctx) {
		return ctx
	}
	return context.WithValue(ctx, metricKey{}, st.Name())
}

// loggingAsker adds each request and its reply to the sample's log.
type loggingAsker struct{ llm.Asker }

func (a loggingAsker) Ask(ctx context.Context, request llm.Request) (llm.Reply, error) {
	reply, err := a.Asker.Ask(ctx, request)
	role := string(request.Role)
	if name, scoring := ctx.Value(metricKey{}).(string); scoring {
		role += " of " + name
	}
	entries := []verbose.Entry{{Heading: fmt.Sprintf("request to %s (%s)", request.Model, role), Text: describeRequest(request)}}
	if err == nil {
		entries = append(entries, describeReply(reply))
	} else if !errors.Is(err, llm.ErrPending) {
		entries = append(entries, verbose.Entry{Heading: "no reply", Text: err.Error()})
	}
	verbose.AddAll(ctx, entries...)
	return reply, err
}

func describeRequest(r llm.Request) string {
	var parts []string
	add := func(given bool, name string, value any) {
		if given {
			parts = append(parts, name+": "+eval.Text(value))
		}
	}
	add(len(r.Params) > 0, "params", r.Params)
	add(len(r.Tools) > 0, "tools", r.Tools)
	add(r.System != "", "system", r.System)
	for _, m := range r.Messages {
		add(true, m.Role, m.TextWithCalls())
	}
	for _, text := range r.Embed {
		add(true, "embed", text)
	}
	return strings.Join(parts, "\n\n")
}

func describeReply(r llm.Reply) verbose.Entry {
	facts := []string{"stored earlier"}
	if r.Latency > 0 {
		facts[0] = fmt.Sprintf("%d ms", r.Latency.Milliseconds())
	}
	if !r.Uncounted && r.Tokens.Input > 0 {
		facts = append(facts, fmt.Sprintf("%d tokens in, %d out", r.Tokens.Input, r.Tokens.Output))
	}
	if r.Finish != llm.Finished && r.Finish != "" {
		facts = append(facts, strings.ReplaceAll(string(r.Finish), "_", " "))
	}
	text := (&eval.Output{Text: r.Text, ToolCalls: r.ToolCalls}).ReportText()
	if r.Thoughts != "" {
		text = "thoughts: " + r.Thoughts + "\n\n" + text
	}
	if r.Vectors != nil {
		text = eval.Count(len(r.Vectors), "vector")
	}
	return verbose.Entry{Heading: "reply (" + strings.Join(facts, "; ") + ")", Text: text}
}
