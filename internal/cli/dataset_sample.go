package cli

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/suite"
)

func init() { datasetCommands = append(datasetCommands, newDatasetSample) }

// sheetFlags are those of assay dataset sample.
type sheetFlags struct {
	config, metric, output string
	n                      int
	seed                   uint64
	guard                  overwriteGuard
}

func newDatasetSample(a *console) *cobra.Command {
	f := &sheetFlags{}
	cmd := &cobra.Command{
		Use:     "sample RUN --output SHEET",
		Short:   "Write a random, blind sheet of a run's outputs for a person to label",
		Example: "  assay dataset sample results/run.json --n 50 --output sheet.xlsx",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := runfile.Read(args[0])
			if err != nil {
				return err
			}
			if !cmd.Flags().Changed("seed") {
				f.seed = uint64(crc32.ChecksumIEEE([]byte(run.ID)))
			}
			return a.sampleSheet(f, run, args[0])
		},
	}
	configFlag(cmd, &f.config, false)
	cmd.Flags().Lookup("config").Usage = "the suite's YAML file, to fill in a rubric that uses a case's fields"
	cmd.Flags().IntVar(&f.n, "n", 50, "how many cases to draw")
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "the .xlsx or .csv `SHEET` to write")
	cmd.Flags().StringVar(&f.metric, "metric", "", "the value whose rubric the sheet shows (default: the first judge)")
	cmd.Flags().Uint64Var(&f.seed, "seed", 0, "chooses the cases (default: from the run's id)")
	f.guard.add(cmd)
	cmd.Flags().Lookup("force").Usage = "replace SHEET, with any labels in it"
	_ = cmd.MarkFlagRequired("output")
	return cmd
}

func (a *console) sampleSheet(f *sheetFlags, run *eval.Run, path string) error {
	if f.n < 1 {
		return flagProblem(fmt.Sprintf("--n is %d", f.n), "give a whole number from 1 up")
	}
	if names := calibrate.Candidates(run.Definitions); f.metric == "" && len(names) > 1 {
		f.metric = names[0]
		a.say("the sheet asks about %s; for %s, add --metric", names[0], strings.Join(names[1:], " or "))
	}
	index, err := calibrate.Find(run.Definitions, f.metric)
	if err != nil {
		return err
	}
	d, picked := run.Definitions[index], calibrate.Draw(run, f.n, f.seed)
	if len(picked) == 0 {
		return problem.Problem{Position: problem.Position{File: path}, Cause: "this run has no outputs", Fix: "give a run whose target answered"}
	}
	rubric := func(*eval.Result) string { return calibrate.Instructions(run.Definitions, index, "") }
	var s *suite.Suite
	if f.config != "" {
		if s, err = suite.Load(f.config, a.stderr); err != nil {
			return err
		}
		defer s.Close()
		subject, err := calibrate.Choose(s.Metrics, d.Name)
		if err != nil {
			return err
		}
		cases := suiteCases(s)
		rubric = func(r *eval.Result) string {
			return calibrate.Instructions(run.Definitions, index, subject.Guide(cases[r.CaseID]))
		}
	}
	sheet := outputFile{path: f.output, ifExists: "this file exists, and may hold someone's labels"}
	if err := f.guard.check(a, s, []string{path}, sheet); err != nil {
		return err
	}
	if err := dataset.WriteSheet(f.output, calibrate.Sheet(picked, rubric)); err != nil {
		return err
	}
	page := &report.Page{}
	page.Title(report.Plain, fmt.Sprintf("Wrote %s to %s, with no scores.", report.Count(len(picked), "random case"), f.output))
	if len(picked) < calibrate.FewestLabels {
		page.Line(report.Unsure, "warning: trusting a judge takes at least %d labels", calibrate.FewestLabels)
	}
	page.Line(report.Plain, "Once its label column is filled in: assay calibrate --config %s --metric %s --labels %s --run %s", cmp.Or(f.config, "SUITE"), d.Name, f.output, path)
	return page.Print(a.stdout)
}
