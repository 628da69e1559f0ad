package cli

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
)

// baselineRepeats is how many draws of each case the gate needs to tell a flaky case from a broken one.
const baselineRepeats = 3

func init() { commands = append(commands, newBaseline) }

func newBaseline(a *console) *cobra.Command {
	t := &runState{gate: gateFlags{allowMissing: true}}
	t.work.options.Command = runner.BaselineCommand
	t.fit = func(ctx context.Context, old *eval.Run, job *runner.Job) (*eval.Run, error) {
		return a.chooseBaseline(ctx, t, old, job)
	}
	t.gate.discard = func(err error) bool {
		if damaged := errors.Is(err, runfile.ErrDamaged); damaged && t.gate.accept == "" || !damaged && !t.guard.force {
			return false
		}
		a.say("starting afresh, since %s cannot be read as a baseline", t.output)
		return true
	}
	t.keep = func(ctx context.Context, x *runner.Execution, old *eval.Run, verdict *gate.Report) error {
		if verdict == nil || !verdict.Passed {
			a.say("%s was not written: a baseline needs a complete run that passes the gate, or --accept", t.output)
			if verdict != nil {
				a.say("to accept this run without paying for its answers again, add --resume --accept REASON")
			}
			return nil
		}
		x.Calls.AllowExit() // Ctrl-C from here on leaves the old baseline.
		x.Run.Best = gate.Best(old, x.Run, t.gate.accept != "")
		if err := runfile.WriteBaseline(t.output, x.Run); err != nil {
			return err
		}
		a.say("wrote %s", t.output)
		return x.Save(ctx) // with Best, the pages know it for a baseline
	}
	cmd := &cobra.Command{
		Use:   "baseline --config SUITE --output FILE",
		Short: "Record the baseline that later runs are gated against",
		Long: `Record the baseline that later runs are gated against, with three draws of each case.

An existing FILE is replaced only if the new run is complete and passes the full
gate against it, or with --accept. So a regression never becomes the new normal.`,
		Example: `  assay baseline --config evals/configs/qa.yaml --output evals/baselines/qa.json
  assay baseline --config evals/configs/qa.yaml --output evals/baselines/qa.json --accept "a cheaper model"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			t.gate.baseline = t.output
			if !cmd.Flags().Changed("repeats") && !t.work.resume {
				t.work.options.Repeats = baselineRepeats
			}
			return a.run(cmd, t)
		},
	}
	configFlag(cmd, &t.config, true)
	cmd.Flags().StringVarP(&t.output, "output", "o", "", "the baseline `FILE` to write or replace")
	cmd.Flags().StringVar(&t.gate.report, "report", "", "write the gate's report to this `FILE`")
	_ = cmd.MarkFlagRequired("output")
	t.work.add(cmd)
	t.work.addTarget(cmd)
	t.distribute.add(cmd)
	t.gate.add(cmd)
	t.guard.add(cmd)
	cmd.Flags().Lookup("repeats").DefValue = "3"
	return cmd
}

// refreshBaseline returns the baseline that the run would replace now. Another command may have written it since the run began.
func (t *runState) refreshBaseline(ctx context.Context, old *eval.Run, job *runner.Job) (*eval.Run, error) {
	info, err := os.Stat(t.output)
	if err != nil || t.gate.readFrom != nil && os.SameFile(info, t.gate.readFrom) && info.ModTime().Equal(t.gate.readFrom.ModTime()) {
		return old, nil
	}
	if old, err = runfile.Read(t.output); err != nil {
		return nil, err
	}
	return t.precheck(ctx, old, job)
}

// chooseBaseline decides what becomes of an old baseline that the new run cannot be
// held against in full: with --accept it is set aside, and otherwise it stays.
func (a *console) chooseBaseline(ctx context.Context, t *runState, old *eval.Run, job *runner.Job) (*eval.Run, error) {
	var narrower error
	header := job.Header()
	was, now := old.Setup, header.Setup
	if now.NoJudge && !was.NoJudge || now.Limit != 0 && now.Limit != was.Limit || len(now.Tags) > 0 && !slices.Equal(now.Tags, was.Tags) {
		narrower = problem.Problem{
			Position: problem.Position{File: t.output},
			Cause:    "--no-judge, --tag or --limit would replace this baseline with one that guards less",
			Fix:      "leave the flag out, write to another file, or pass --accept REASON",
		}
	}
	if now.Repeats < min(was.Repeats, baselineRepeats) {
		a.say("warning: the old baseline has %d draws of each case and this one %d, so the gate cannot tell as well which cases are flaky",
			was.Repeats, now.Repeats)
	}
	if t.gate.accept == "" {
		return old, narrower
	}
	if problems, _ := problem.As(t.precheckGate(ctx, old, job)); len(problems) > 0 {
		a.say("starting afresh, since the old baseline cannot be compared: %s", problems[0].Cause)
		return nil, nil
	}
	return old, nil
}
