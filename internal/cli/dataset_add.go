package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/report"
)

func init() { datasetCommands = append(datasetCommands, newDatasetAdd) }

type addFlags struct {
	from, suite, metric, since  string
	expected, addedBy, encoding string
	requestIDs                  []string
	worst, random               int
}

func newDatasetAdd(a *console) *cobra.Command {
	var f addFlags
	cmd := &cobra.Command{
		Use:   "add DATASET --from URL (--request-id ID | --worst N | --random N)",
		Short: "Turn production samples into cases",
		Long: `Turn production samples into cases. What production answered is never kept as the
right answer: give that with --expected, or type it when asked at a terminal.
A sample whose input the dataset already has is left out. If the monitored suite
has a system_prompt, a case does not keep the system turn that production sent.`,
		Example: `  assay dataset add evals/datasets/qa.jsonl --from http://127.0.0.1:8470 --worst 5
  assay dataset add evals/datasets/qa.jsonl --from http://127.0.0.1:8470 --request-id r-17 --expected "Within 30 days."`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.addSamples(cmd.Context(), args[0], f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "the `URL` of a running assay serve; its token comes from ASSAY_TOKEN")
	flags.StringArrayVar(&f.requestIDs, "request-id", nil, "add the request with this `ID`; may be repeated")
	flags.IntVar(&f.worst, "worst", 0, "add the `N` samples that scored worst")
	flags.IntVar(&f.random, "random", 0, "add `N` samples at random")
	flags.StringVar(&f.expected, "expected", "", "the right answer")
	flags.StringVar(&f.metric, "metric", "", "the value that --worst goes by (default: the first judge's)")
	flags.StringVar(&f.since, "since", "", "choose only from this much recent traffic, such as 24h")
	flags.StringVar(&f.suite, "suite", "", "the monitored suite (default: the server's own)")
	flags.StringVar(&f.addedBy, "added-by", "", "who is adding the cases (default: your user name)")
	flags.StringVar(&f.encoding, "encoding", "", "the dataset's encoding, if not UTF-8")
	_ = cmd.MarkFlagRequired("from")
	cmd.MarkFlagsOneRequired("request-id", "worst", "random")
	cmd.MarkFlagsMutuallyExclusive("request-id", "worst", "random")
	return cmd
}

func (f addFlags) queries() ([]url.Values, error) {
	var queries []url.Values
	for _, id := range f.requestIDs {
		if id == "" {
			return nil, flagProblem("--request-id is empty", "give the id that the application sent")
		}
		queries = append(queries, url.Values{"suite": {f.suite}, "request_id": {id}})
	}
	if queries != nil {
		return queries, nil
	}
	order, n := "worst", f.worst
	if f.random != 0 {
		order, n = "random", f.random
	}
	if n < 1 || n > production.MaxPage {
		return nil, flagProblem(fmt.Sprintf("%d samples cannot be added", n), fmt.Sprintf("give a whole number from 1 to %d", production.MaxPage))
	}
	return []url.Values{{"suite": {f.suite}, "order": {order}, "limit": {strconv.Itoa(n)}, "metric": {f.metric}, "since": {f.since}}}, nil
}

func (a *console) addSamples(ctx context.Context, path string, f addFlags) error {
	queries, err := f.queries()
	if err != nil {
		return err
	}
	// The dataset's faults come first, before anyone has typed an answer.
	known, err := production.KnownInputs(path, f.encoding)
	if err != nil {
		return err
	}
	var fresh []production.Sample
	found := 0
	for _, query := range queries {
		page, err := production.Fetch(ctx, f.from, serverToken(), query)
		if err != nil {
			return err
		}
		for _, s := range page.Samples {
			if found++; known.AddSample(&s, page.HasSystemPrompt) {
				fresh = append(fresh, s)
			}
		}
	}
	addedBy := cmp.Or(f.addedBy, os.Getenv("GITHUB_ACTOR"), os.Getenv("USER"), os.Getenv("USERNAME"), "assay")
	var rows []map[string]any
	for _, answered := range a.answers(ctx, fresh, f.expected) {
		rows = append(rows, answered.sample.Row(answered.expected, addedBy, time.Now()))
	}
	added, err := dataset.Append(path, f.encoding, rows)
	if err != nil {
		return err
	}
	return cmp.Or(addedPage(path, added, found, found-len(fresh)+len(rows)-len(added)).Print(a.stdout), ctx.Err())
}

func addedPage(path string, added []*eval.Case, found, repeats int) *report.Page {
	page := new(report.Page)
	page.Line(report.Plain, "Added %s to %s.", report.Count(len(added), "case"), path)
	if found == 0 {
		page.Line(report.Unsure, "The server has no scored sample to choose from.")
	}
	if repeats > 0 {
		page.Line(report.Faint, "Left out %s that it already has.", report.Count(repeats, "sample"))
	}
	var unanswered []string
	for _, c := range added {
		if !c.Has("expected") {
			unanswered = append(unanswered, c.ID)
		}
	}
	if unanswered != nil {
		page.Line(report.Unsure, `Write the right answer as "expected" in: %s`, strings.Join(unanswered, ", "))
	}
	return page
}
