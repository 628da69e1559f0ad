package cli

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
)

// runFlagValues holds the flags that run, test and baseline share.
type runFlagValues struct {
	app.RunRequest
	reports []string
	watch   bool
}

func (f *runFlagValues) add(cmd *cobra.Command) {
	requestFlags(cmd, &f.Request)
	selectionFlags(cmd, &f.Options)
	verdictFlags(cmd, &f.Gate)
	flags := cmd.Flags()
	delete(flags.Lookup("config").Annotations, cobra.BashCompOneRequiredFlag)
	flags.StringArrayVar(&f.reports, "report", nil, "write the report to this `FILE`: HTML, JUnit, Markdown or CSV if it ends in "+
		".html, .xml, .md or .csv, and otherwise JSON; may be repeated for other formats")
	flags.StringVar(&f.Options.Model, "model", "", "run this `MODEL` in place of the suite's")
	flags.StringVar(&f.Options.Variant, "variant", "", "run this `VARIANT` of the suite")
	flags.StringArrayVar(&f.Options.Pick.Cases, "case", nil, "run only the case with this `ID`; may be repeated")
	flags.BoolVar(&f.Options.Failed, "failed", false, "run only the cases that failed or errored the last time that they ran")
	flags.IntVar(&f.Options.Pick.Sample, "sample", 0, "run only a random sample of `N` cases, the same each time")
	flags.Uint64Var(&f.Options.Pick.Seed, "seed", 0, "with --sample, another `SEED` draws other cases")
	flags.BoolP("verbose", "v", false, "print each sample's requests, replies, prints and scores")
	flags.BoolVar(&f.Resume, "resume", false, "continue this command's unfinished run, with the samples that are missing or errored")
	flags.StringVar(&f.ResumeRun, "resume-run", "", "continue the run with this `ID`")
	flags.BoolVar(&f.Distribute, "distribute", false, "have workers run the cases; needs a PostgreSQL store, and excludes --batch")
	flags.DurationVar(&f.WorkerWait, "worker-wait", 30*time.Second, "with --distribute, stop after this `DURATION` with no worker")
	cmd.MarkFlagsMutuallyExclusive("distribute", "batch")
	cmd.MarkFlagsMutuallyExclusive("case", "failed")
}

// addForGating adds the flags of run and test that baseline lacks.
func (f *runFlagValues) addForGating(cmd *cobra.Command) {
	baselineFlags(cmd, &f.Gate)
	flags := cmd.Flags()
	flags.StringVarP(&f.Output, "output", "o", "results/run-{timestamp}.json", "the run `FILE` to write")
	flags.StringVar(&f.OutputsFile, "outputs", "", "score this earlier `RUN`'s outputs again instead of calling the target")
	flags.BoolVar(&f.watch, "watch", false, "run again when the suite, a file that it names or the target's code changes")
	for _, name := range []string{"model", "variant", "repeats"} {
		cmd.MarkFlagsMutuallyExclusive("outputs", name)
	}
	for _, name := range []string{"resume", "resume-run", "batch", "notify"} {
		cmd.MarkFlagsMutuallyExclusive("watch", name)
	}
}

// addBaselineDir adds --baseline-dir, in place of the flag that names one baseline.
func (f *runFlagValues) addBaselineDir(cmd *cobra.Command, inPlaceOf string) {
	cmd.Flags().StringVar(&f.BaselineDir, "baseline-dir", "",
		"keep the baselines in this `FOLDER`, as PROJECT/FILE.json for the suite PROJECT/evals/configs/FILE.yaml")
	cmd.MarkFlagsMutuallyExclusive("baseline-dir", inPlaceOf)
}

// request returns what the parsed flags ask for.
func (f *runFlagValues) request(cmd *cobra.Command) app.RunRequest {
	request := f.RunRequest
	request.Resume = request.Resume || cmd.Flags().Changed("resume-run")
	for i, id := range request.Options.Pick.Cases {
		request.Options.Pick.Cases[i] = strings.TrimSpace(id)
	}
	if cmd.Flags().Changed("seed") && !cmd.Flags().Changed("sample") {
		request.Problems = append(request.Problems, problem.New("--seed chooses a sample, and there is none", "add --sample N"))
	}
	for _, path := range f.reports {
		if name := formatOf(path); name == "terminal" {
			if request.Gate.Report != "" && request.Gate.Report != path {
				cmd.PrintErrln("warning: --report is given more than once; only the last JSON file is written")
			}
			request.Gate.Report = path
		} else if !slices.ContainsFunc(request.Reports, func(file app.ReportFile) bool { return file.Path == path }) {
			request.Reports = append(request.Reports, app.ReportFile{Path: path, Render: reportFormats[name].render,
				RenderAll: sharedFormats[name]})
		}
	}
	return request
}

// sharedFormats are those of reportFormats in which one file can cover several suites.
var sharedFormats = map[string]func(io.Writer, report.Suites) error{
	"junit": func(w io.Writer, all report.Suites) error { return all.JUnit(w) },
	"markdown": func(w io.Writer, all report.Suites) error {
		_, err := io.WriteString(w, all.Markdown())
		return err
	},
}
