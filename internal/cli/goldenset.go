package cli

import (
	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/suite"
)

// goldenSet is the dataset that dataset check, stats or diff works on, and where their findings go.
type goldenSet struct {
	config, encoding, output string
	path                     string
	// suite is nil unless --config named the dataset.
	suite *suite.Suite
	read  []string // the files that each has read
	guard overwriteGuard
}

func (g *goldenSet) addFlags(cmd *cobra.Command) {
	configFlag(cmd, &g.config, false)
	cmd.Flags().StringVar(&g.encoding, "encoding", "", "the dataset's encoding, if not UTF-8, such as cp949")
	cmd.Flags().StringVarP(&g.output, "output", "o", "", "also write every finding to this JSON `FILE`")
	g.guard.add(cmd)
}

// find takes the dataset from the one argument, or else from the suite. The caller calls close.
func (g *goldenSet) find(a *console, args []string) (err error) {
	switch {
	case len(args) == 0 && g.config == "":
		return flagProblem("no dataset is named", "give its file, or --config SUITE")
	case len(args) > 0 && g.config != "":
		return flagProblem("both a dataset and --config are given", "give one of them")
	case len(args) > 0:
		g.path = args[0]
		return dataset.CheckEncoding(g.encoding)
	}
	if g.suite, err = a.loadSuite(g.config); err != nil {
		return err
	}
	if g.path = g.suite.Dataset; g.path == "" {
		return problem.Problem{Position: g.suite.At(""), Cause: `the suite has no "dataset_path"`, Fix: "add it, or give the dataset's file in place of --config"}
	}
	if g.encoding == "" {
		g.encoding = g.suite.Encoding
	}
	return nil
}

func (g *goldenSet) close() {
	if g.suite != nil {
		_ = g.suite.Close() // it has scored nothing, so it has started nothing
	}
}

// each shows every sound case of a file to add, and returns the problems of the others.
func (g *goldenSet) each(path string, add func(*eval.Case)) problem.List {
	var problems problem.List
	g.read = append(g.read, path)
	for c, err := range g.suite.AsRun(dataset.Read(path, g.encoding)) {
		if problems.Add(problem.Position{}, err); err == nil {
			add(c)
		}
	}
	return problems
}

func (g *goldenSet) show(a *console, page *report.Page, findings any) error {
	if err := g.guard.check(a, g.suite, g.read, outputFile{path: g.output}); err != nil {
		return err
	}
	if err := page.Print(a.stdout); err != nil || g.output == "" {
		return err
	}
	return runfile.WriteJSON(g.output, findings)
}

// listFindings adds a section with the first findings of a kind, unless there are none.
func listFindings[T any](page *report.Page, heading string, header []string, findings []T, row func(T) []string) {
	const shown, width = 20, 60
	if len(findings) == 0 {
		return
	}
	page.Heading("%s (%s)", heading, report.Thousands(len(findings)))
	var rows [][]report.Cell
	for _, finding := range findings[:min(len(findings), shown)] {
		texts := row(finding)
		for i, text := range texts {
			texts[i] = report.Clip(text, width)
		}
		rows = append(rows, report.Row(texts...))
	}
	page.Table(header, rows)
	if more := len(findings) - shown; more > 0 {
		page.Line(report.Faint, "… and %s more; --output FILE writes them all", report.Thousands(more))
	}
}
