package cli

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/shlex"
	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
)

func newView(c *console) *cobra.Command {
	return &cobra.Command{
		Use:   "view [RUN]",
		Short: "Open a run's page in the browser",
		Long: `Open a run's page in the browser, with its verdict if it has one. RUN is a run file or a run's id,
and the default is the newest run in the store. The page is one HTML file in results, whose path
is printed. $BROWSER, if set, is the command that opens it.`,
		Example: `  assay view
  assay view results/run-20261015-093000-abcdef.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := c.app.View(cmd.Context(), app.ViewRequest{Run: append(args, "")[0], Render: reportFormats["html"].render})
			if err != nil {
				return err
			}
			fmt.Fprintln(c.stdout, path)
			if err := c.openInBrowser(path); err != nil {
				c.Warn(fmt.Sprintf("no browser could be started (%s), so open the file yourself, or set $BROWSER", err))
			}
			return nil
		},
	}
}

func (c *console) openInBrowser(path string) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	address := (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/")}).String()
	// Editors set this in their remote terminals, where the system has no browser of its own.
	if words, _ := shlex.Split(os.Getenv("BROWSER")); len(words) > 0 {
		open := exec.Command(words[0], append(words[1:], address)...)
		open.Stdin, open.Stdout, open.Stderr = c.stdin, c.stderr, c.stderr
		return open.Run()
	}
	browser.Stdout, browser.Stderr = nil, nil // xdg-open prints a line for each browser that it does not find.
	return browser.OpenURL(address)
}
