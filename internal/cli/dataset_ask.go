package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/report"
)

// answered is a production sample and its right answer, which may still be missing.
type answered struct {
	sample   production.Sample
	expected string
}

// answers gives every sample the same expected or, at a terminal with none, asks for each.
func (a *console) answers(ctx context.Context, samples []production.Sample, expected string) []answered {
	if file, ok := a.stdin.(*os.File); ok && expected == "" && term.IsTerminal(int(file.Fd())) {
		return a.askAnswers(ctx, samples)
	}
	all := make([]answered, len(samples))
	for i, s := range samples {
		all[i] = answered{s, expected}
	}
	return all
}

// askAnswers stops at Ctrl-C or the end of input, with what has been typed so far.
func (a *console) askAnswers(ctx context.Context, samples []production.Sample) (typed []answered) {
	interrupt.Hold() // to the end of the command, which stores what was typed
	lines := make(chan string)
	go sendLines(ctx, a.stdin, lines)
	for i, s := range samples {
		a.say("\n%d of %d: request %s", i+1, len(samples), s.RequestID)
		a.say("  input:  %s\n  output: %s", shownInput(s.Input), report.Clip(report.OneLine(s.Output), shownText))
		for _, name := range slices.Sorted(maps.Keys(s.Scores)) {
			a.say("  %s: %.3g  %s", name, s.Scores[name], report.Clip(report.OneLine(s.Notes[name].Reason), shownText))
		}
		fmt.Fprint(a.stderr, "Right answer (Enter skips this sample, ? adds it with none yet): ")
		select {
		case line, more := <-lines:
			switch {
			case !more:
				return typed
			case line == "?":
				typed = append(typed, answered{s, ""})
			case line != "":
				typed = append(typed, answered{s, line})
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
		return report.Clip(report.OneLine(eval.Text(input)), shownText)
	}
	turns := make([]string, len(c.Messages))
	for i, m := range c.Messages {
		turns[i] = m.Role + ": " + report.Clip(report.OneLine(m.WithCalls()), shownText)
	}
	return strings.Join(turns, "\n          ")
}

func sendLines(ctx context.Context, from io.Reader, lines chan<- string) {
	defer close(lines)
	for scanner := bufio.NewScanner(from); scanner.Scan(); {
		select {
		case lines <- strings.TrimSpace(scanner.Text()):
		case <-ctx.Done():
			return
		}
	}
}
