package cli

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/suite/promptfoo"
)

func init() { commands = append(commands, newImport) }

func newImport(a *console) *cobra.Command {
	const example = "  assay import promptfoo promptfooconfig.yaml --output evals/configs/support.yaml"
	var output string
	var files overwriteGuard
	from := &cobra.Command{
		Use:   "promptfoo FILE --output SUITE",
		Short: "Convert a promptfoo config to a suite and a dataset",
		Long: `Convert a promptfoo config to a suite and a dataset. The first provider and prompt
become the suite's own, the others variants, and assertions each case's checks.
What cannot be carried over is listed with its line. No code of the config is run.`,
		Example: example,
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.importPromptfoo(args[0], output, &files) },
	}
	from.Flags().StringVarP(&output, "output", "o", "", "write the `SUITE` here; the dataset goes beside it")
	files.add(from)
	from.Flags().Lookup("force").Usage = "replace the suite and dataset if they exist"
	_ = from.MarkFlagRequired("output")
	cmd := &cobra.Command{
		Use:     "import",
		Short:   "Convert another tool's config",
		Example: example,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(from)
	return cmd
}

func (a *console) importPromptfoo(config, suitePath string, files *overwriteGuard) error {
	result, err := promptfoo.Import(config, suitePath)
	if err != nil {
		return err
	}
	datasetPath := promptfoo.DatasetPath(suitePath)
	if datasetPath == suitePath {
		return problem.Problem{Position: problem.Position{File: suitePath}, Cause: "a suite is YAML", Fix: "end its name in .yaml"}
	}
	files.never = protect("part of the promptfoo config", result.Sources...)
	const exists = "this file exists"
	if err := files.check(a, nil, nil, outputFile{path: datasetPath, ifExists: exists}, outputFile{path: suitePath, ifExists: exists}); err != nil {
		return err
	}
	// The suite comes last, so that it never names a dataset that is not there.
	for i, content := range [][]byte{result.Dataset, result.Suite} {
		write := func(w io.Writer) error { _, err := w.Write(content); return err }
		if err := runfile.Replace([]string{datasetPath, suitePath}[i], write); err != nil {
			return err
		}
	}
	return importPage(result, suitePath, datasetPath).Print(a.stdout)
}

func importPage(result *promptfoo.Result, suitePath, datasetPath string) *report.Page {
	page := &report.Page{}
	page.Line(report.Plain, "Wrote %s, and %s to %s.", suitePath, report.Count(result.Cases, "case"), datasetPath)
	if len(result.Variants) > 0 {
		page.Line(report.Plain, "Variants: %s", strings.Join(result.Variants, ", "))
	}
	for _, section := range []struct {
		heading string
		lost    bool
	}{{"Not carried over", true}, {"Works differently", false}} {
		notes := slices.DeleteFunc(slices.Clone(result.Notes), func(n promptfoo.Note) bool { return n.Lost != section.lost })
		if len(notes) > 0 {
			page.Heading("%s", section.heading)
		}
		for _, note := range notes {
			page.Line(report.Plain, "%s", note)
		}
	}
	page.Heading("Next")
	if result.Incomplete > 0 {
		page.Line(report.Unsure, "Review the %s tagged %s: with checks missing, a bad output may pass.", report.Count(result.Incomplete, "case"), promptfoo.IncompleteTag)
	}
	page.Line(report.Plain, "assay run --config %s", suitePath)
	return page
}
