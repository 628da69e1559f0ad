package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/suite/scaffold"
	"github.com/assay/assay/internal/version"
)

func newInit(c *console) *cobra.Command {
	var task string
	var ci scaffold.CI
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start a suite, a dataset and the CI jobs that gate them",
		Long: `Start a suite, a dataset and a GitHub workflow or GitLab pipeline, which goes to the root of the git repository.

The suite's models are chosen by the API keys in the environment and in .env. With no key, the suite
scores recorded outputs. Run files, the store and .env are added to .gitignore. Other files that exist
are left alone, so run it again to add another task.`,
		Example: `  assay init
  assay init my-service --task agent --ci gitlab`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := filepath.Clean(append(args, ".")[0])
			// The commands that follow are typed in dir, so they will read its .env.
			own := filepath.Join(dir, ".env")
			if info, err := os.Stat(own); err == nil && !info.IsDir() && dir != "." && !c.envFile.named {
				c.envFile.path = own
				if err := c.loadEnvFile(); err != nil {
					return err
				}
			}
			models := scaffold.ChooseModels()
			ci.Source = version.SourceOf(c.app.Version)
			files, err := scaffold.Write(cmd.Context(), dir, task, models, ci, suite.Schema())
			if err != nil {
				return err
			}
			for _, file := range files {
				did := "wrote"
				if file.Extended {
					did = "added to"
				} else if file.Existed {
					did = "kept "
				}
				fmt.Fprintln(c.stdout, did, filepath.Join(dir, file.Path))
			}
			for _, file := range files {
				for _, note := range file.Notes {
					c.say("note: %s", note)
				}
			}
			c.sayHowToStart(dir, files[0].Path, models)
			return nil
		},
	}
	cmd.Flags().StringVar(&task, "task", "qa", "the `TASK` that the model does: "+strings.Join(scaffold.Tasks, ", "))
	cmd.Flags().StringVar(&ci.System, "ci", "github", "the CI `SYSTEM` to write jobs for: "+strings.Join(scaffold.Systems, ", "))
	_ = cmd.RegisterFlagCompletionFunc("ci", cobra.FixedCompletions(scaffold.Systems, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("task", cobra.FixedCompletions(scaffold.Tasks, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// sayHowToStart prints the commands that record the first baseline of a project's suite, and check a change against it.
func (c *console) sayHowToStart(dir, config string, models scaffold.Models) {
	var enter, words string
	if dir != "." {
		enter = "  cd " + app.ShellWord(dir) + "\n"
	}
	if suites, _ := app.FindSuites([]string{dir}); len(suites) != 1 {
		words = " " + config
	}
	keyInFile := slices.Contains(c.envFile.filled, models.Model.Key) || slices.Contains(c.envFile.filled, models.Judge.Key)
	if keyInFile && c.envFile.path != filepath.Join(dir, ".env") {
		project, _ := filepath.Abs(dir)
		file, _ := filepath.Abs(c.envFile.path)
		relative, _ := filepath.Rel(project, file)
		words += " --env-file " + app.ShellWord(cmp.Or(relative, file))
	}
	c.say("\nNext, record how the suite does today. Then check each change against that:\n\n%s  assay baseline%s\n  assay test%[2]s",
		enter, words)
}
