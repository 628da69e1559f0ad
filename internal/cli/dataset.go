package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
)

func newDataset(c *console) *cobra.Command {
	return group("dataset", "Make a dataset from logs, check, compare or add to one, or write a sheet of outputs to label",
		"  assay dataset check evals/datasets/qa.jsonl",
		newDatasetAdd(c), newDatasetCheck(c), newDatasetDiff(c), newDatasetFrom(c), newDatasetSample(c), newDatasetStats(c))
}

// datasetFlags adds the flags that dataset check, stats and diff share.
func datasetFlags(cmd *cobra.Command, request *app.DatasetRequest) {
	configFlag(cmd, &request.Config, false)
	cmd.Flags().StringVar(&request.Encoding, "encoding", "", "the dataset's `ENCODING`, if not UTF-8, such as cp949")
	cmd.Flags().StringVarP(&request.Output, "output", "o", "", "also write every finding to this JSON `FILE`")
	forceFlag(cmd, &request.Force)
}

// datasetArgs accepts up to n paths. It refuses an empty one, as from an unset shell variable, which would count as none.
func datasetArgs(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if slices.Contains(args, "") {
			return errors.New("a dataset's path is empty")
		}
		return cobra.MaximumNArgs(n)(cmd, args)
	}
}

// listFindings adds a section with the first findings of a kind, unless there are none.
func listFindings[T any](page *report.Page, heading string, header []string, findings []T, row func(T) []string) {
	const shown, width = 20, 60
	if len(findings) == 0 {
		return
	}
	page.Heading("%s (%s)", heading, eval.Thousands(len(findings)))
	var rows [][]report.Cell
	for _, finding := range findings[:min(len(findings), shown)] {
		texts := row(finding)
		for i, text := range texts {
			texts[i] = eval.Clip(text, width)
		}
		rows = append(rows, report.Row(texts...))
	}
	page.Table(header, rows)
	if more := len(findings) - shown; more > 0 {
		page.Line(report.Faint, "… and %s more; --output FILE writes them all", eval.Thousands(more))
	}
}
