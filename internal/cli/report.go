package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/web"
)

// reportFormat is one way to render a run.
type reportFormat struct {
	extension string
	render    func(w io.Writer, r app.ReportContent) error
}

var reportFormats = map[string]reportFormat{
	"terminal": {".txt", inMemory(func(v report.View, w io.Writer) error { return v.Terminal().Print(w) })},
	"junit":    {".xml", inMemory(report.View.JUnit)},
	"csv":      {".csv", inMemory(report.View.CSV)},
	"html": {".html", func(w io.Writer, r app.ReportContent) error {
		// Comparing two large runs leaves much garbage, and collecting it sooner lowers the peak by about a fifth.
		defer debug.SetGCPercent(debug.SetGCPercent(50))
		return web.WriteFile(w, r.Run, r.Baseline, r.Gate, r.Attachment)
	}},
	"markdown": {".md", inMemory(func(v report.View, w io.Writer) error {
		_, err := io.WriteString(w, v.Markdown())
		return err
	})},
}

// inMemory adapts a format that needs all of a run's results at once.
func inMemory(render func(report.View, io.Writer) error) func(io.Writer, app.ReportContent) error {
	return func(w io.Writer, content app.ReportContent) error {
		view, err := content.Loaded()
		if err != nil {
			return err
		}
		return render(view, w)
	}
}

func newReport(c *console) *cobra.Command {
	request, format := app.ReportRequest{Writer: c.stdout}, ""
	formats := slices.Sorted(maps.Keys(reportFormats))
	cmd := &cobra.Command{
		Use:   "report RUN",
		Short: "Render a run as HTML, Markdown, JUnit or CSV",
		Long: `Render a run, without calling a model. --baseline compares it with a baseline, without
retries. Add --report to show instead the verdict that assay run saved, which includes
its retries. The exit code is 0 whatever the verdict.`,
		Example: `  assay report run.json --format html --output report.html
  assay report run.json --baseline evals/baselines/qa.json --format markdown`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			chosen, ok := reportFormats[cmp.Or(format, formatOf(request.Output))]
			if !ok {
				return problem.New(fmt.Sprintf("there is no format %q", format), "use one of "+strings.Join(formats, ", "))
			}
			request.RunFile, request.Render = args[0], chosen.render
			return c.app.Report(cmd.Context(), request)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Baseline, "baseline", "", "show the changes since this baseline `FILE`")
	flags.StringVar(&request.VerdictFile, "report", "", "show the verdict in this `FILE`, which assay run --report wrote")
	flags.StringVar(&request.Config, "config", "", "for HTML, look for images and PDFs in the dataset of this `SUITE` before the store")
	flags.StringVarP(&format, "format", "f", "", "the `FORMAT`: "+strings.Join(formats, ", ")+
		" (default: by the output's extension, or terminal)")
	flags.StringVarP(&request.Output, "output", "o", "", "write to this `FILE`, not to stdout")
	forceFlag(cmd, &request.Force)
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// formatOf returns the format that a file's extension stands for.
func formatOf(path string) string {
	for name, format := range reportFormats {
		if strings.EqualFold(filepath.Ext(path), format.extension) {
			return name
		}
	}
	return "terminal"
}
