package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/problem"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/report"
)

func newDatasetAdd(c *console) *cobra.Command {
	var request app.AddRequest
	var expected string
	cmd := &cobra.Command{
		Use:   "add (DATASET | --config SUITE) --from URL (--request-id ID | --worst N | --random N)",
		Short: "Turn production samples into cases",
		Long: `Turn production samples into cases. What production answered is never kept as the
right answer: give that with --expected, or type it when asked at a terminal.
A sample whose input the dataset already has is left out. If the monitored suite
has a system_prompt, a case does not keep the system turn that production sent.
A whole trace becomes a case with its tools' results as mocks, for you to review.`,
		Example: `  assay dataset add evals/datasets/qa.jsonl --from http://127.0.0.1:8470 --worst 5
  assay dataset add evals/datasets/qa.jsonl --from http://127.0.0.1:8470 --request-id r-17 --expected "Within 30 days."`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			request.Path, request.Token = cmp.Or(args...), serverToken()
			request.AddedBy = cmp.Or(request.AddedBy, os.Getenv("GITHUB_ACTOR"), os.Getenv("USER"), os.Getenv("USERNAME"), "assay")
			request.Answer = func(samples []production.Sample) []app.AnsweredSample { return c.answers(ctx, samples, expected) }
			result, err := c.app.AddCases(ctx, request)
			if err != nil {
				return err
			}
			return cmp.Or(addedPage(result.Path, result).Print(c.stdout), ctx.Err())
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&request.Config, "config", "c", "", "add to the dataset of this `SUITE`, under the names that its fields gives")
	flags.StringVar(&request.Server, "from", "", "the `URL` of a running assay serve; its token comes from ASSAY_TOKEN")
	flags.StringArrayVar(&request.RequestIDs, "request-id", nil, "add the request with this `ID`; may be repeated")
	flags.IntVar(&request.Worst, "worst", 0, "add the `N` samples that scored worst")
	flags.IntVar(&request.Random, "random", 0, "add `N` samples at random")
	flags.StringVar(&expected, "expected", "", "the right `ANSWER`")
	flags.StringVar(&request.Metric, "metric", "", "the `NAME` of the score that --worst sorts by (default: the first judge's)")
	flags.StringVar(&request.Since, "since", "", "choose only from traffic up to this `AGE`, such as 24h")
	flags.StringVar(&request.Suite, "suite", "", "the `NAME` of the monitored suite (default: the server's own)")
	flags.StringVar(&request.AddedBy, "added-by", "", "the `NAME` of who adds the cases (default: your user name)")
	flags.StringVar(&request.Encoding, "encoding", "", "the dataset's `ENCODING`, if not UTF-8")
	_ = cmd.MarkFlagRequired("from")
	cmd.MarkFlagsOneRequired("request-id", "worst", "random")
	cmd.MarkFlagsMutuallyExclusive("request-id", "worst", "random")
	return cmd
}

func addedPage(path string, result app.AddResult) *report.Page {
	page := new(report.Page)
	page.Line(report.Plain, "Added %s to %s.", eval.Count(len(result.Added), "case"), path)
	if result.Found == 0 {
		page.Line(report.Warning, "The server has no scored sample to choose from.")
	}
	if result.Duplicates > 0 {
		page.Line(report.Faint, "Left out %s with the same input as another case.", eval.Count(result.Duplicates, "sample"))
	}
	if result.NoInput > 0 {
		page.Line(report.Warning, "Left out %s whose input did not arrive.", eval.Count(result.NoInput, "trace"))
	}
	var unanswered, mocked []string
	for _, c := range result.Added {
		if c.Has("mocks") {
			mocked = append(mocked, c.ID)
		}
		if c.Has("notes") {
			page.Line(report.Warning, "%s: %s", c.ID, excerpt(c.Text("notes")))
		}
		if !c.Has("expected") {
			unanswered = append(unanswered, c.ID)
		}
	}
	if mocked != nil {
		page.Line(report.Warning, `Review the "mocks", which hold what production's tools returned, in: %s`, strings.Join(mocked, ", "))
	}
	if unanswered != nil {
		page.Line(report.Warning, `Write the right answer as "expected" in: %s`, strings.Join(unanswered, ", "))
	}
	return page
}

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
	for i, s := range samples {
		c.say("\n%d of %d: request %s", i+1, len(samples), s.RequestID)
		c.say("  input:  %s\n  output: %s", shownInput(s.Input), excerpt(s.Output))
		for _, step := range s.Trace {
			if step.Kind == eval.ToolCallStep {
				c.say("  tool:   %s", excerpt(step.Name+" "+string(step.Arguments)+" → "+step.ResultText()))
			}
		}
		for _, name := range slices.Sorted(maps.Keys(s.Scores)) {
			c.say("  %s: %.3g  %s", name, s.Scores[name], excerpt(s.Notes[name].Reason))
		}
		fmt.Fprint(c.stderr, "Right answer (Enter skips this sample, ? adds it with none yet): ")
		switch line, ok := c.readLine(ctx); {
		case !ok:
			return typed
		case line == "?":
			typed = append(typed, app.AnsweredSample{Sample: s})
		case line != "":
			typed = append(typed, app.AnsweredSample{Sample: s, Expected: line})
		}
	}
	return typed
}

// excerpt returns the start of a text, on one line.
func excerpt(text string) string { return eval.Clip(report.OneLine(text), 1000) }

// shownInput gives each turn of a conversation a line, so that a long system prompt cannot hide the question.
func shownInput(input any) string {
	c, err := eval.NewCase(map[string]any{"input": input}, problem.Position{})
	if err != nil || c.Messages == nil {
		return excerpt(eval.Text(input))
	}
	turns := make([]string, len(c.Messages))
	for i, m := range c.Messages {
		turns[i] = m.Role + ": " + excerpt(m.TextWithCalls())
	}
	return strings.Join(turns, "\n          ")
}
