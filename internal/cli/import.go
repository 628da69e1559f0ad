package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/suite/promptfoo"
)

func newImport(c *console) *cobra.Command {
	const example = "  assay import promptfoo promptfooconfig.yaml --output evals/configs/support.yaml"
	var output string
	var force bool
	from := &cobra.Command{
		Use:   "promptfoo FILE --output SUITE",
		Short: "Convert a promptfoo config to a suite and a dataset",
		Long: `Convert a promptfoo config to a suite and a dataset. The first provider and prompt
become the suite's own, and the others become variants. Assertions become each case's
checks. Whatever cannot be converted is listed with its line. No code in the config is run.`,
		Example: example,
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			result, err := c.app.ImportPromptfoo(args[0], output, force)
			if err != nil {
				return err
			}
			return importPage(result, output, promptfoo.DatasetPath(output)).Print(c.stdout)
		},
	}
	from.Flags().StringVarP(&output, "output", "o", "", "write the `SUITE` here; the dataset goes beside it")
	forceFlag(from, &force)
	from.Flags().Lookup("force").Usage = "replace the suite and dataset if they exist"
	_ = from.MarkFlagRequired("output")
	return group("import", "Convert another tool's config", example, from)
}

func importPage(result *promptfoo.Result, suitePath, datasetPath string) *report.Page {
	page := &report.Page{}
	page.Line(report.Plain, "Wrote %s, and %s to %s.", suitePath, eval.Count(result.Cases, "case"), datasetPath)
	if len(result.Variants) > 0 {
		page.Line(report.Plain, "Variants: %s", strings.Join(result.Variants, ", "))
	}
	listNotes := func(heading string, omitted bool) {
		notes := slices.DeleteFunc(slices.Clone(result.Notes), func(n promptfoo.Note) bool { return n.Omitted != omitted })
		if len(notes) > 0 {
			page.Heading("%s", heading)
		}
		for _, note := range notes {
			page.Line(report.Plain, "%s", note)
		}
	}
	listNotes("Not carried over", true)
	listNotes("Works differently", false)
	page.Heading("Next")
	if result.Incomplete > 0 {
		page.Line(report.Warning, "Review the %s tagged %s: with checks missing, a bad output may pass.",
			eval.Count(result.Incomplete, "case"), promptfoo.IncompleteTag)
	}
	page.Line(report.Plain, "assay run --config %s", suitePath)
	return page
}
