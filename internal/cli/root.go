// Package cli is the command line: one file a command, flags in, exit code out.
// Results go to stdout and progress to stderr.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
)

// console is what every command works with.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	dial           llm.Dial
	version        string
	storeFlag      string
	// barShown is true while the last line of stderr is a progress bar.
	barShown atomic.Bool
}

// A command's file adds its constructor to one of these lists.
var commands, datasetCommands []func(*console) *cobra.Command

// Main runs the command that os.Args names, and returns its exit code. An empty
// version stands for the one in the build's own information.
func Main(dial llm.Dial, version string) int {
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, info.Main.Version)
	}
	a := &console{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, dial: dial, version: version}
	return a.executeInterruptibly(os.Args[1:])
}

func (a *console) execute(ctx context.Context, args []string) int {
	root, started := a.root(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// Cobra checks these only later, where they could not be told from a command's own errors.
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		if started = err == nil; !started {
			return err
		}
		return a.checkRepeatedFlags(cmd, args)
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = problem.Problem{Cause: err.Error(), Fix: fmt.Sprintf("see %s --help", cmd.CommandPath())}
	}
	return a.exit(ctx, err)
}

func (a *console) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "assay",
		Short: "Know whether a change to a prompt or model made things better or worse",
		Example: `  assay init --task qa
  assay run --config evals/configs/qa.yaml`,
		Version:       a.version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVar(&a.storeFlag, "store", "", "a SQLite path or postgres:// URL (default $ASSAY_STORE, or "+store.DefaultLocation+")")
	dataset := &cobra.Command{
		Use:     "dataset",
		Short:   "Look after a golden set",
		Example: "  assay dataset check evals/datasets/qa.jsonl",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	for _, command := range datasetCommands {
		dataset.AddCommand(command(a))
	}
	root.AddCommand(dataset)
	for _, command := range commands {
		root.AddCommand(command(a))
	}
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(assay completion bash)"
		for _, shell := range completion.Commands() {
			shell.Example = "  assay completion " + shell.Name()
		}
	}
	return root
}

// storeLocation returns the store that the flag, the environment or the default names.
func (a *console) storeLocation() string {
	return cmp.Or(a.storeFlag, os.Getenv("ASSAY_STORE"), store.DefaultLocation)
}

// open opens the store, and returns it with the rest of what the runner needs. The caller closes env.Store.
func (a *console) open(ctx context.Context) (runner.Env, error) {
	st, err := store.Open(ctx, a.storeLocation())
	return runner.Env{Store: st, Dial: a.dial, Version: a.version}, err
}

// say prints a line of progress or a warning.
func (a *console) say(format string, args ...any) {
	if a.barShown.Load() {
		fmt.Fprint(a.stderr, wipe) // The bar draws itself again.
	}
	fmt.Fprintln(a.stderr, report.Inert(report.Clean(fmt.Sprintf(format, args...))))
}
