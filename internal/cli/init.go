package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/suite/scaffold"
)

func newInit(c *console) *cobra.Command {
	var task string
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start a suite, a dataset and a GitHub workflow",
		Long: `Start a suite, a dataset and a GitHub workflow, which goes to the root of the
git repository. Files that exist are left alone, so run it again to add another task.`,
		Example: `  assay init
  assay init my-service --task summary`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, ".")[0]
			files, err := scaffold.Write(cmd.Context(), dir, task, suite.Schema())
			if err != nil {
				return err
			}
			for _, file := range files {
				fmt.Fprintln(c.stdout, map[bool]string{false: "wrote", true: "kept "}[file.Existed], filepath.Join(dir, file.Path))
				for _, note := range file.Notes {
					c.say("note: %s", note)
				}
			}
			config := filepath.Join(dir, files[0].Path)
			c.say("\nNext, put your own cases in %s, and:\n\n  assay run --config %s --dry-run\n  assay run --config %[2]s",
				filepath.Join(dir, files[1].Path), config)
			return nil
		},
	}
	cmd.Flags().StringVar(&task, "task", "qa", "the `TASK` that the model does: "+strings.Join(scaffold.Tasks, ", "))
	_ = cmd.RegisterFlagCompletionFunc("task", cobra.FixedCompletions(scaffold.Tasks, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
