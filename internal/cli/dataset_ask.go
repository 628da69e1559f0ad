package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/report"
)

// answers gives every sample the same expected or, at a terminal with none, asks for each.
func (c *console) answers(ctx context.Context, samples []production.Sample, expected string) []app.AnsweredSample {
	if expected == "" && c.interactive() {
		return c.askAnswers(ctx, samples)
	}
	all := make([]app.AnsweredSample, len(samples))
	for i, s := range samples {
		all[i] = app.AnsweredSample{Sample: s, Expected: expected}
	}
	return all
}

// askAnswers stops at Ctrl-C or the end of input, with what has been typed so far.
func (c *console) askAnswers(ctx context.Context, samples []production.Sample) (typed []app.AnsweredSample) {
	interrupt.Hold() // to the end of the command, which stores what was typed
	lines := make(chan string)
	go sendLines(ctx, c.stdin, lines)
	for i, s := range samples {
		c.say("\n%d of %d: request %s", i+1, len(samples), s.RequestID)
		c.say("  input:  %s\n  output: %s", shownInput(s.Input), eval.Clip(report.OneLine(s.Output), shownText))
		for _, name := range slices.Sorted(maps.Keys(s.Scores)) {
			c.say("  %s: %.3g  %s", name, s.Scores[name], eval.Clip(report.OneLine(s.Notes[name].Reason), shownText))
		}
		fmt.Fprint(c.stderr, "Right answer (Enter skips this sample, ? adds it with none yet): ")
		select {
		case line, more := <-lines:
			switch {
			case !more:
				return typed
			case line == "?":
				typed = append(typed, app.AnsweredSample{Sample: s, Expected: ""})
			case line != "":
				typed = append(typed, app.AnsweredSample{Sample: s, Expected: line})
			}
		case <-ctx.Done():
			return typed
		}
	}
	return typed
}

const shownText = 1000

// shownInput gives each turn of a conversation a line, so that a long system prompt cannot hide the question.
func shownInput(input any) string {
	c, err := eval.NewCase(map[string]any{"input": input}, problem.Position{})
	if err != nil || c.Messages == nil {
		return eval.Clip(report.OneLine(eval.Text(input)), shownText)
	}
	turns := make([]string, len(c.Messages))
	for i, m := range c.Messages {
		turns[i] = m.Role + ": " + eval.Clip(report.OneLine(m.TextWithCalls()), shownText)
	}
	return strings.Join(turns, "\n          ")
}
