package app

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
)

// GateOptions says what a run is compared with, and where the verdict goes.
type GateOptions struct {
	// Baseline is the baseline's file. With AllowMissing it need not exist, and then only min and max are checked.
	Baseline     string
	AllowMissing bool
	// Accept, if set, is the reason to pass despite regressions.
	Accept string
	// Report is the file that Publish writes the verdict to, and Notify the Channels that it sends it to.
	Report string
	Notify []string
}

func (g GateOptions) enabled() bool { return g.Baseline != "" || g.AllowMissing }

func (g GateOptions) validate() (problems problem.List) {
	for _, channel := range g.Notify {
		if !slices.Contains(Channels, channel) {
			cause := fmt.Sprintf("--notify cannot send to %q", channel)
			problems = append(problems, problem.New(cause, "use github, gitlab or slack, or several with commas between"))
		}
	}
	if !g.enabled() && (g.Accept != "" || g.Report != "") {
		const cause = "--accept and --report belong to the gate, and there is no baseline"
		problems = append(problems, problem.New(cause, "add --baseline FILE"))
	}
	return problems
}

// readBaseline returns nil, and no error, if there is no baseline and none is required.
func (g GateOptions) readBaseline() (*eval.Run, error) {
	switch _, err := os.Stat(g.Baseline); {
	case !errors.Is(err, fs.ErrNotExist):
		return runfile.Open(g.Baseline)
	case g.Baseline == "" || g.AllowMissing:
		return nil, nil
	}
	return nil, problem.InFile(g.Baseline, "there is no such baseline",
		"record one with assay baseline, or pass --allow-missing-baseline on a first run")
}

// removeOldReport removes the verdict that an earlier command left at the report's path,
// so that it cannot be taken for this command's if this one ends with none.
func (g GateOptions) removeOldReport() error {
	if runfile.DetectKind(g.Report) != runfile.ResultFile {
		return nil
	}
	content, _ := os.ReadFile(g.Report)
	if !gjson.GetBytes(content, "verdict").Exists() || !gjson.GetBytes(content, "current.run_id").Exists() {
		return nil
	}
	path, err := filepath.EvalSymlinks(g.Report)
	if err == nil {
		err = os.Remove(path)
	}
	return err
}

// precheck refuses, before anything is spent, a run that the gate would refuse afterwards.
func (r *runState) precheck(ctx context.Context) (err error) {
	if !r.Gate.enabled() {
		return nil
	}
	if o := r.job.Options; o.Outputs == nil {
		if err := r.job.Suite.CheckFirstTokenRules(o.Variant, o.Model); err != nil {
			return err
		}
	}
	if r.recordsBaseline() && r.baseline != nil {
		if err := r.chooseBaseline(ctx); err != nil {
			return err
		}
	}
	if r.baseline != nil {
		if r.winRate, err = newWinRateJudge(r.job); err != nil {
			return err
		}
	}
	return r.precheckCases(ctx)
}

// precheckCases returns what would keep the gate from comparing the job's cases with the baseline's.
func (r *runState) precheckCases(ctx context.Context) error {
	planned, err := r.job.Placeholders()
	if err != nil {
		return err
	}
	return gate.PrecheckCases(ctx, gate.Input{Baseline: r.baseline, Current: planned, Gate: planned.Gate, Accept: r.Gate.Accept})
}

// storedResults streams a run's results from the store, for as long as that is open.
func storedResults(ctx context.Context, x *runner.Execution) eval.ResultStream {
	return runfile.StreamOf(x.Run, func() runfile.Lines { return x.Lines(ctx) })
}

// decide gates a finished run. The gate may retry cases, score outputs again and use the pairwise judge.
func (r *runState) decide(ctx context.Context, x *runner.Execution) (*gate.Report, error) {
	if r.baseline != nil && r.baseline.Stream != nil && !r.recordsBaseline() { // Its results are still on disk.
		if err := r.reloadBaseline(ctx); err != nil {
			return nil, err
		}
	}
	x.Run.Stream = storedResults(ctx, x)
	defer r.Events.Progress(x.Progress)()
	in := gate.Input{Baseline: r.baseline, Current: x.Run, Gate: r.job.Suite.Gate, Accept: r.Gate.Accept, Rescore: x.Rescore}
	in.Progress = func(doing string) { r.note("gate: %s", doing) }
	if x.CanRetry() {
		in.Retry = x.Retry
	}
	if r.winRate == nil {
		return gate.Decide(ctx, in)
	}
	in.JudgePairs = func(ctx context.Context, baseline, current []eval.Result) ([]gate.Preference, error) {
		return r.winRate.judgePairs(ctx, x, baseline, current)
	}
	verdict, err := gate.Decide(ctx, in)
	if err == nil {
		verdict.Warnings = append(verdict.Warnings, r.winRate.warnings...)
	}
	return verdict, err
}

// gatingOf sums a verdict up for its run's header. verdict is nil if the gate did not finish.
func gatingOf(verdict *gate.Report) *eval.Gating {
	if verdict == nil {
		return &eval.Gating{}
	}
	gating := &eval.Gating{Verdict: string(verdict.Verdict), Retries: verdict.ExtraCalls}
	if verdict.Baseline != nil {
		gating.BaselineID = verdict.Baseline.RunID
	}
	return gating
}

// warnOfBrokenRules adds to a complete run that has no gate a warning for each rule that it broke.
func warnOfBrokenRules(ctx context.Context, job *runner.Job, x *runner.Execution) error {
	var failure error
	warnings := gate.BrokenRules(x.Run, func(yield func(eval.Result) bool) {
		if job.MustPass == nil {
			return
		}
		for line, err := range x.Lines(ctx) {
			// Few cases are marked, so most lines need no decoding.
			if err == nil && !bytes.Contains(line, []byte(`"must_pass"`)) {
				continue
			}
			var r eval.Result
			if err == nil {
				r, err = runfile.Decode(line)
			}
			if failure = err; err != nil || !yield(r) {
				return
			}
		}
	})
	x.Run.Warnings = append(x.Run.Warnings, warnings...)
	return failure
}
