package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/store"
)

func init() { datasetCommands = append(datasetCommands, newDatasetStats) }

type datasetStats struct {
	goldenSet
	runs int
	bar  dataset.Bar
}

func newDatasetStats(a *console) *cobra.Command {
	var o datasetStats
	cmd := &cobra.Command{
		Use:   "stats [DATASET]",
		Short: "Count tags and difficulty, and find the cases that never fail or always do",
		Long: `Count tags and difficulty, and find the cases that never fail or always do in the
store's latest complete runs. A case that always fails may expect the wrong
answer; one that never does guards against regressions but tells no two prompts apart.`,
		Example: `  assay dataset stats evals/datasets/qa.jsonl
  assay dataset stats --config evals/configs/qa.yaml --metric judge_score --pass-at 0.75`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), a, args) },
	}
	o.addFlags(cmd)
	cmd.Flags().IntVar(&o.runs, "runs", 20, "look at the latest `N` runs")
	cmd.Flags().StringVar(&o.bar.Value, "metric", "", "the value that decides a failure (default: each metric's main value)")
	cmd.Flags().Float64Var(&o.bar.Share, "pass-at", 0.5, "a value below this `SHARE` of its scale is a failure")
	return cmd
}

func (o *datasetStats) run(ctx context.Context, a *console, args []string) error {
	if o.runs < dataset.MinRuns {
		return flagProblem(fmt.Sprintf("--runs is %d", o.runs), fmt.Sprintf("give %d or more", dataset.MinRuns))
	}
	if valid := o.bar.Share > 0 && o.bar.Share <= 1; !valid {
		return flagProblem(fmt.Sprintf("--pass-at is %g", o.bar.Share), "give a share above 0 and up to 1: 0.75 is 4 on a scale of 1 to 5")
	}
	defer o.close()
	if err := o.find(a, args); err != nil {
		return err
	}
	census := dataset.NewCensus()
	if err := o.each(o.path, census.Add).Err(); err != nil {
		return err
	}
	if err := o.addRuns(ctx, a.storeLocation(), census); err != nil {
		return err
	}
	census.Finish()
	return o.show(a, o.page(census), census)
}

func (o *datasetStats) addRuns(ctx context.Context, location string, census *dataset.Census) error {
	st, err := store.OpenExisting(ctx, location)
	if st == nil {
		return err
	}
	defer st.Close()
	runs, err := o.latestRuns(ctx, st)
	for _, run := range runs {
		for line, err := range st.ResultLines(ctx, run.ID) {
			var result eval.Result
			if err == nil {
				err = json.Unmarshal(line, &result)
			}
			if err != nil {
				return fmt.Errorf("run %s: %w", run.ID, err)
			}
			census.AddResult(run, &result, o.bar)
		}
	}
	return err
}

// latestRuns picks the suite's runs, or without one those of any dataset of this name.
func (o *datasetStats) latestRuns(ctx context.Context, st *store.Store) ([]*eval.Run, error) {
	var filter store.RunFilter
	if o.suite != nil {
		filter.Suite = o.suite.Name
	}
	runs, err := st.Runs(ctx, filter)
	runs = slices.DeleteFunc(runs, func(run *eval.Run) bool {
		return run.Status != eval.Complete || o.suite == nil && filepath.Base(run.Dataset) != filepath.Base(o.path)
	})
	runs = runs[:min(len(runs), o.runs)]
	values := map[string]bool{}
	for _, run := range runs {
		for _, d := range run.Definitions {
			values[d.Name] = true
		}
	}
	if o.bar.Value != "" && len(runs) > 0 && !values[o.bar.Value] {
		return nil, flagProblem("no run of this dataset has the value "+eval.Quote(o.bar.Value), eval.Suggest(o.bar.Value, slices.Sorted(maps.Keys(values))))
	}
	return runs, err
}

func (o *datasetStats) page(c *dataset.Census) *report.Page {
	page := &report.Page{}
	page.Title(report.Plain, fmt.Sprintf("%s: %s, %s, %s must pass", o.path, report.Count(c.Cases, "case"), report.Count(c.Conversations, "conversation"), report.Thousands(c.MustPass)))
	if images, pdfs := c.Attachments["image"], c.Attachments["PDF"]; images+pdfs > 0 {
		page.Line(report.Plain, "The cases attach %s and %s.", report.Count(images, "image"), report.Count(pdfs, "PDF"))
	}
	listCounts(page, "Tags", "tag", c.Tags, c.Cases)
	listCounts(page, "Difficulty", "difficulty", c.Difficulty, c.Cases)
	listCounts(page, "Types", "type", c.Types, c.Cases)
	listCounts(page, "Fields", "field", c.Fields, c.Cases)
	page.Heading("History")
	judged := len(c.AlwaysFail) + len(c.Mixed) + len(c.NeverFail)
	if judged == 0 {
		page.Line(report.Faint, "The store has %s of these cases; it takes %d to say which never fail or always do.", report.Count(c.Runs, "complete run"), dataset.MinRuns)
		return page
	}
	page.Line(report.Plain, "In %s, a sample failed when %s was below %g%% of its scale. Too new to tell: %s.",
		report.Count(c.Runs, "run"), cmp.Or(o.bar.Value, "a main value"), 100*o.bar.Share, report.Count(c.Cases-judged, "case"))
	header, row := []string{"case", "line", "failed", "samples"}, func(r dataset.Record) []string {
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
		return []string{name, report.Thousands(counts[name]), fmt.Sprintf("%.0f%%", 100*float64(counts[name])/float64(cases))}
	})
	if len(names) > 0 && counts[""] > 0 {
		page.Line(report.Faint, "No %s: %s.", column, report.Count(counts[""], "case"))
	}
}
