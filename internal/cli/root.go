// Package cli is the command line: one file a command. Each turns its flags into a request for package app, and
// prints the result. Results go to stdout and progress to stderr.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/verbose"
	"github.com/assay/assay/internal/version"
)

// Main runs the command that os.Args names, and returns its exit code. An empty
// release stands for the version in the build's own information.
func Main(dial llm.Dial, release string) int {
	c := &console{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	c.app = &app.App{Dial: dial, Version: cmp.Or(release, version.OfBuild()), CodeOutput: os.Stderr, Events: c}
	return c.executeInterruptibly(os.Args[1:])
}

func (c *console) execute(ctx context.Context, args []string) int {
	root, started := c.root(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// Cobra checks these only later, where they could not be told from a command's own errors.
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		if started = err == nil; !started {
			return err
		}
		c.envFile.named = cmd.Flags().Changed("env-file")
		if err := c.loadEnvFile(); err != nil {
			return err
		}
		if on, _ := cmd.Flags().GetBool("verbose"); on { // after the .env file, whose keys it must hide too
			cmd.SetContext(verbose.To(cmd.Context(), c.Note))
		}
		for _, name := range []string{"env-file", "store"} {
			if flag := cmd.Flag(name); flag.Changed && !strings.Contains(flag.Value.String(), "://") { // A URL may hold a password.
				c.app.GlobalFlags = append(c.app.GlobalFlags, "--"+name, flag.Value.String())
			}
		}
		c.app.StoreLocation = store.Locate(c.app.StoreLocation)
		return c.checkRepeatedFlags(cmd, args)
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = problem.New(err.Error(), fmt.Sprintf("see %s --help", cmd.CommandPath()))
	}
	return c.exit(ctx, err)
}

func (c *console) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "assay",
		Short: "Know whether a change to a prompt or model made things better or worse",
		Example: `  assay init --task qa
  assay baseline
  assay test`,
		Version:       c.app.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(c.stdin)
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	root.PersistentFlags().StringVar(&c.app.StoreLocation, "store", "",
		"the `DATABASE` that keeps runs, labels and the cache: a SQLite path or a postgres:// URL "+
			"(default $ASSAY_STORE, or "+store.DefaultLocation+")")
	root.PersistentFlags().StringVar(&c.envFile.path, "env-file", ".env", "fill the environment variables that are unset from this `FILE`")
	root.AddCommand(newInit(c), newTest(c), newRun(c), newBaseline(c), newView(c), newCheck(c), newCompare(c), newCalibrate(c),
		newFailures(c), newReport(c), newDataset(c), newCache(c), newImport(c), newSchema(c), newServe(c), newWorker(c))
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(assay completion bash)"
		for _, shell := range completion.Commands() {
			shell.Example = "  assay completion " + shell.Name()
		}
	}
	return root
}

// group returns a command that only holds others.
func group(name, short, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Example: example, Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(commands...)
	return cmd
}
