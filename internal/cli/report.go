package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/web"
)

func init() { commands = append(commands, newReport) }

// reported is what a report shows. baseline is nil if there is none.
type reported struct {
	report.View
	baseline    *eval.Run
	attachments *reportAttachments
}

// rendering draws a run in one format.
type rendering struct {
	extension string
	draw      func(w io.Writer, r reported) error
}

var renderings = map[string]rendering{
	"terminal": {".txt", func(w io.Writer, r reported) error { return r.Terminal().Print(w) }},
	"junit":    {".xml", func(w io.Writer, r reported) error { return r.JUnit(w) }},
	"csv":      {".csv", func(w io.Writer, r reported) error { return r.CSV(w) }},
	"html": {".html", func(w io.Writer, r reported) error {
		return web.WriteFile(w, r.Run, r.baseline, r.Gate, r.attachments.embed)
	}},
	"markdown": {".md", func(w io.Writer, r reported) error {
		_, err := io.WriteString(w, r.Markdown())
		return err
	}},
}

type reportFlags struct {
	baseline, verdict, format, output, config string
	guard                                     overwriteGuard
}

func newReport(a *console) *cobra.Command {
	var flags reportFlags
	formats := slices.Sorted(maps.Keys(renderings))
	cmd := &cobra.Command{
		Use:   "report RUN",
		Short: "Render a run as HTML, Markdown, JUnit or CSV",
		Long: `Render a run, with no call. With --baseline the report has the verdict of assay
check; --report shows the one that assay run reached by asking again. The exit
code is 0 whatever the verdict.`,
		Example: `  assay report run.json --format html --output report.html
  assay report run.json --baseline evals/baselines/qa.json --format markdown`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			chosen, ok := renderings[flags.formatName()]
			if !ok {
				return flagProblem(fmt.Sprintf("there is no format %q", flags.format), "use one of "+strings.Join(formats, ", "))
			}
			view, baseline, err := readView(cmd.Context(), args[0], flags)
			if err != nil {
				return err
			}
			var s *suite.Suite
			if flags.config != "" {
				if s, err = a.loadSuite(flags.config); err != nil {
					return err
				}
				defer s.Close()
			}
			flags.guard.needForce = datasetOf(args[0], view.Run)
			if err := flags.guard.check(a, s, []string{args[0], flags.baseline, flags.verdict}, outputFile{path: flags.output}); err != nil {
				return err
			}
			r := reported{View: view, baseline: baseline, attachments: a.newReportAttachments(cmd.Context(), s)}
			defer r.attachments.close()
			if flags.output == "" {
				return chosen.draw(a.stdout, r)
			}
			return runfile.Replace(flags.output, func(w io.Writer) error { return chosen.draw(w, r) })
		},
	}
	cmd.Flags().StringVar(&flags.baseline, "baseline", "", "show the changes since this baseline `FILE`")
	cmd.Flags().StringVar(&flags.verdict, "report", "", "take the verdict from this report `FILE` of assay run")
	cmd.Flags().StringVar(&flags.config, "config", "", "for HTML, take images and PDFs from the dataset of this `SUITE`, before the store")
	cmd.Flags().StringVarP(&flags.format, "format", "f", "", strings.Join(formats, ", ")+" (default: by the output's extension, or terminal)")
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "write to this `FILE`, not to stdout")
	flags.guard.add(cmd)
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (f reportFlags) formatName() string {
	if f.format != "" {
		return f.format
	}
	for name, r := range renderings {
		if strings.EqualFold(filepath.Ext(f.output), r.extension) {
			return name
		}
	}
	return "terminal"
}

func readView(ctx context.Context, path string, flags reportFlags) (view report.View, baseline *eval.Run, err error) {
	var problems problem.List
	view.Run, err = runfile.Read(path)
	problems.Add(problem.Position{}, err)
	if flags.baseline != "" {
		baseline, err = runfile.Read(flags.baseline)
		problems.Add(problem.Position{}, err)
	}
	switch err = problems.Err(); {
	case err != nil:
	case flags.verdict != "":
		view.Gate, err = readVerdict(flags.verdict, view.Run)
	case baseline != nil:
		view, err = decideWithoutRetries(ctx, baseline, view.Run, view.Run.Gate, view.Run.Accepted)
	}
	return view, baseline, err
}

func readVerdict(path string, run *eval.Run) (*gate.Report, error) {
	invalid := problem.Problem{Position: problem.Position{File: path}, Fix: "give the file that --report wrote for this run"}
	var verdict gate.Report
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &verdict)
	}
	switch {
	case verdict.Format > eval.Format:
		invalid.Cause, invalid.Fix = fmt.Sprintf("this report has format %d, from a newer assay", verdict.Format), "upgrade assay"
	case err != nil:
		invalid.Cause = "cannot read the report: " + err.Error()
	case verdict.Current.RunID != run.ID:
		invalid.Cause = fmt.Sprintf("this is not a report on run %s", run.ID)
	case verdict.Current.Resumed != run.Setup.Resumed && run.Setup.Thoughts != "": // A version with no Thoughts wrote no Resumed.
		invalid.Cause = fmt.Sprintf("run %s was resumed between this report and the run file, so they are about different scores", run.ID)
		invalid.Fix = "gate the run again, or give --baseline in place of --report"
	default:
		return &verdict, nil
	}
	return nil, invalid
}
