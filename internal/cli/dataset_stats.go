package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
)

func newDatasetStats(c *console) *cobra.Command {
	var request app.DatasetRequest
	var runs int
	var passAt dataset.PassThreshold
	cmd := &cobra.Command{
		Use:   "stats [DATASET]",
		Short: "Count tags and difficulty, and find the cases that always fail or never fail",
		Long: `Count tags and difficulty, and find the cases that always fail or never fail in the
store's latest complete runs. A case that always fails may expect the wrong answer. A
case that never fails catches regressions, but cannot show which of two prompts is better.`,
		Example: `  assay dataset stats evals/datasets/qa.jsonl
  assay dataset stats --config evals/configs/qa.yaml --metric judge_score --pass-at 0.75`,
		Args: datasetArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if runs < dataset.MinRuns {
				return problem.New(fmt.Sprintf("--runs is %d", runs), fmt.Sprintf("give %d or more", dataset.MinRuns))
			}
			if valid := passAt.Fraction > 0 && passAt.Fraction <= 1; !valid {
				return problem.New(fmt.Sprintf("--pass-at is %g", passAt.Fraction),
					"give a share above 0 and up to 1: 0.75 is 4 on a scale of 1 to 5")
			}
			request.Path = cmp.Or(args...)
			stats, path, err := c.app.DatasetStats(cmd.Context(), request, runs, passAt)
			if err != nil {
				return err
			}
			return statsPage(path, stats, passAt).Print(c.stdout)
		},
	}
	datasetFlags(cmd, &request)
	cmd.Flags().IntVar(&runs, "runs", 20, "look at the latest `N` runs")
	cmd.Flags().StringVar(&passAt.Metric, "metric", "",
		"the `NAME` of the score that decides a failure (default: each metric's main value)")
	cmd.Flags().Float64Var(&passAt.Fraction, "pass-at", 0.5, "a value below this `SHARE` of its scale is a failure")
	return cmd
}

func statsPage(path string, c *dataset.Stats, passAt dataset.PassThreshold) *report.Page {
	page := &report.Page{}
	page.Title(report.Plain, fmt.Sprintf("%s: %s, %s, %s must pass",
		path, eval.Count(c.Cases, "case"), eval.Count(c.Conversations, "conversation"), eval.Thousands(c.MustPass)))
	if images, pdfs := c.Attachments["image"], c.Attachments["PDF"]; images+pdfs > 0 {
		page.Line(report.Plain, "The cases attach %s and %s.", eval.Count(images, "image"), eval.Count(pdfs, "PDF"))
	}
	listCounts(page, "Tags", "tag", c.Tags, c.Cases)
	listCounts(page, "Difficulty", "difficulty", c.Difficulty, c.Cases)
	listCounts(page, "Types", "type", c.Types, c.Cases)
	listCounts(page, "Fields", "field", c.Fields, c.Cases)
	page.Heading("History")
	judged := len(c.AlwaysFail) + len(c.Mixed) + len(c.NeverFail)
	if judged == 0 {
		page.Line(report.Faint, "The store has %s of these cases; it takes %d to say which never fail or always do.",
			eval.Count(c.Runs, "complete run"), dataset.MinRuns)
		return page
	}
	page.Line(report.Plain, "Based on %s. A sample counts as failed if %s is below %g%% of its scale. Left out, with too few runs: %s.",
		eval.Count(c.Runs, "run"), cmp.Or(passAt.Metric, "any metric's main value"), 100*passAt.Fraction,
		eval.Count(c.Cases-judged, "case"))
	header, row := []string{"case", "line", "failed", "samples"}, func(r dataset.CaseStats) []string {
		return []string{r.ID, strconv.Itoa(r.Line), strconv.Itoa(r.Failed), strconv.Itoa(r.Samples)}
	}
	listFindings(page, "Always fail", header, c.AlwaysFail, row)
	listFindings(page, "Sometimes fail", header, c.Mixed, row)
	listFindings(page, "Never fail", header, c.NeverFail, row)
	return page
}

// listCounts puts the most common first, and the cases that have none last.
func listCounts(page *report.Page, heading, column string, counts map[string]int, cases int) {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(counts)), func(name string) bool { return name == "" })
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	listFindings(page, heading, []string{column, "cases", "share"}, names, func(name string) []string {
		return []string{name, eval.Thousands(counts[name]), fmt.Sprintf("%.0f%%", 100*float64(counts[name])/float64(cases))}
	})
	if len(names) > 0 && counts[""] > 0 {
		page.Line(report.Faint, "No %s: %s.", column, eval.Count(counts[""], "case"))
	}
}
