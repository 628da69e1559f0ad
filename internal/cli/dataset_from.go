package cli

import (
	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/logs"
	"github.com/assay/assay/internal/report"
)

func newDatasetFrom(c *console) *cobra.Command {
	var request app.FromRequest
	cmd := &cobra.Command{
		Use:   "from SOURCE... --output FILE",
		Short: "Make a dataset from a sample of logged requests",
		Long: `Make a dataset from a sample of logged requests. A SOURCE is one of these:

  - a log of {"request": …, "response": …} lines, with OpenAI's or Anthropic's bodies
  - a batch's input file, and as another SOURCE its results
  - an OTLP export, a file of assay's events, or a run file
  - the URL of a running assay serve, whose token comes from ASSAY_TOKEN
  - a dash, for standard input

Duplicates and system turns are dropped. The logged answer becomes a case's "output",
and never its "expected".`,
		Example: `  assay dataset from requests.jsonl --n 100 --output cases.jsonl
  assay dataset from requests.jsonl --n 100 --output cases.jsonl --spread`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Sources, request.Stdin, request.Token = args, c.stdin, serverToken()
			result, err := c.app.DatasetFrom(cmd.Context(), request)
			if err != nil {
				return err
			}
			return sampledPage(request, result).Print(c.stdout)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&request.Cases, "n", 100, "pick `N` cases")
	flags.StringVarP(&request.Output, "output", "o", "", "the dataset `FILE` to write, in the format of its extension")
	flags.BoolVar(&request.Spread, "spread", false, "cover the topics, instead of sampling at random")
	flags.StringVar(&request.Model, "embedding-model", "",
		"with --spread, a `MODEL` on the Hugging Face hub or in a folder (default: that of the similarity metric)")
	flags.Uint64Var(&request.Seed, "seed", 0, "another `SEED` picks other cases")
	flags.StringArrayVar(&request.Redact, "redact", nil, "replace what this RE2 `PATTERN` matches with [redacted]; may be repeated")
	flags.StringVar(&request.Encoding, "encoding", "", "the logs' `ENCODING`, if not UTF-8")
	flags.StringVar(&request.Suite, "suite", "", "the `NAME` of the suite that a server monitors (default: the server's own)")
	configFlag(cmd, &request.Config, false)
	flags.Lookup("config").Usage = "apply the online.redact of this `SUITE` (default: the project's only suite, if it has one)"
	forceFlag(cmd, &request.Force)
	flags.Lookup("force").Usage = "replace FILE if it exists"
	_ = cmd.MarkFlagRequired("output")
	return cmd
}

func sampledPage(request app.FromRequest, r *app.FromResult) *report.Page {
	page := &report.Page{}
	page.Title(report.Plain, "Wrote "+eval.Count(r.Cases, "case")+" to "+request.Output+".")
	inputs := eval.Count(r.Inputs, "different input")
	if r.Inputs == logs.MaxCounted {
		inputs = "at least " + inputs
	}
	page.Line(report.Plain, "Read %s, with %s.", eval.Count(r.Requests, "request"), inputs)
	addUnread(page, r.Unread)
	const manyRepeats = 0.1
	switch {
	case request.Spread:
		addTopics(page, r)
	case r.Repeats < manyRepeats:
		page.Line(report.Plain, "The cases are a random sample of the requests, so their mean reflects the traffic.")
	default:
		page.Line(report.Plain, "The cases are a random sample of the requests, but about %.0f%% of those drawn were duplicates. "+
			"So frequent inputs weigh less in their mean than in the traffic.", 100*r.Repeats)
	}
	if r.Patterns > 0 {
		from := map[bool]string{true: ", with those of " + r.RedactedBy}[r.RedactedBy != ""]
		page.Line(report.Plain, "Redacted by %s%s.", eval.Count(r.Patterns, "pattern"), from)
	}
	addOmissions(page, r)
	for _, found := range r.PersonalData {
		page.Line(report.Warning, "Warning: what looks like %s is in %s (%s). To mask it: --redact %s",
			found.What, eval.Count(len(found.Cases), "case"), eval.ListFirst(found.Cases, 2, nil), app.ShellWord(found.Pattern))
	}
	if r.Omitted.Answers < r.Cases {
		page.Line(report.Faint, `Each logged answer is its case's "output". Nobody has checked it, so it is not "expected".`)
		page.Line(report.Plain, "To see how those answers fail: assay failures %s", app.ShellWord(request.Output))
	}
	return page
}

func addUnread(page *report.Page, unread []logs.Unread) {
	var rows [][]report.Cell
	total := 0
	for _, u := range unread {
		rows, total = append(rows, report.Row(u.First, eval.Thousands(u.Rows), eval.Clip(u.Reason, 160))), total+u.Rows
	}
	if total > 0 {
		page.Line(report.Warning, "Could not use %s:", eval.Count(total, "row"))
		page.Table([]string{"the first", "rows", "why"}, rows)
	}
}

func addTopics(page *report.Page, r *app.FromResult) {
	var rows [][]report.Cell
	for _, topic := range r.Topics {
		rows = append(rows, report.Row(topic.Tag, eval.Thousands(topic.Cases), report.Percent(topic.Share)))
	}
	page.Table([]string{"tag", "cases", "of the traffic"}, rows)
	if r.Pool < r.Inputs {
		page.Line(report.Plain, "The topics and their shares come from a random %s of the inputs.", eval.Thousands(r.Pool))
	}
	page.Line(report.Warning, "These cases cover the topics, so their mean is not the traffic's mean. For that, leave out --spread.")
}

func addOmissions(page *report.Page, r *app.FromResult) {
	say := func(holds bool, tone report.Tone, format string, n int) {
		if holds {
			page.Line(tone, format, eval.Count(n, "case"))
		}
	}
	switch o := r.Omitted; {
	case o.SystemPrompts == 1:
		page.Line(report.Plain, "Dropped the system prompt. To test it, give it as the suite's system_prompt.")
	case o.SystemPrompts > 1:
		page.Line(report.Warning, "Dropped %s. If they held facts for one request, such as retrieved passages, the cases lack those.",
			eval.Count(o.SystemPrompts, "different system prompt"))
	}
	say(r.Omitted.Tools > 0, report.Plain,
		"Dropped the tools that were offered in %s. To offer them again, give them as the suite's tools.",
		r.Omitted.Tools)
	say(r.Omitted.Attachments > 0, report.Warning, "In %s, a placeholder such as [image] stands for an attachment.", r.Omitted.Attachments)
	say(r.Omitted.Answers > 0, report.Warning, "The log has no answer for %s.", r.Omitted.Answers)
	say(r.AmbiguousIDs > 0, report.Warning, "The custom_id of %s is in several batches. Sample one batch at a time.", r.AmbiguousIDs)
	say(r.Forced > 0, report.Warning, `The events of %s set "force", so they may be commoner here than in the traffic.`, r.Forced)
}
