package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
)

// gateFlags say what a run is held against, and where the verdict goes.
type gateFlags struct {
	baseline     string
	allowMissing bool
	report       string
	accept       string
	notify       []string
	// discard, if set, says whether a baseline that cannot be read counts as none.
	discard func(error) bool
	// readFrom is the baseline's file as it was when it was read, or nil if there was none.
	readFrom fs.FileInfo
}

// add adds the flags that every gating command has.
func (g *gateFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&g.accept, "accept", "", "pass despite regressions, recording this `REASON` for the trade-off")
	cmd.Flags().StringSliceVar(&g.notify, "notify", nil, "send the result to github (a PR comment), slack, or both")
	_ = cmd.RegisterFlagCompletionFunc("notify", cobra.FixedCompletions(channels, cobra.ShellCompDirectiveNoFileComp))
}

// addBaseline adds the flags that name the baseline.
func (g *gateFlags) addBaseline(cmd *cobra.Command) {
	cmd.Flags().StringVar(&g.baseline, "baseline", "", "gate against this baseline or run `FILE`")
	cmd.Flags().BoolVar(&g.allowMissing, "allow-missing-baseline", false, "if the baseline does not exist yet, check only min and max")
}

func (g *gateFlags) enabled() bool { return g.baseline != "" || g.allowMissing }

// readBaseline checks the flags and reads the baseline, which is nil if there is none.
func (g *gateFlags) readBaseline(cmd *cobra.Command) (*eval.Run, error) {
	var problems problem.List
	for _, channel := range g.notify {
		if !slices.Contains(channels, channel) {
			problems = append(problems, problem.Problem{Cause: fmt.Sprintf("--notify cannot send to %q", channel), Fix: "use github, slack or github,slack"})
		}
	}
	if cmd.Flags().Changed("accept") && strings.TrimSpace(g.accept) == "" {
		problems = append(problems, problem.Problem{Cause: "--accept has no reason", Fix: "say why the trade-off is worth it"})
	}
	if !g.enabled() && (g.accept != "" || g.report != "") {
		problems = append(problems, problem.Problem{Cause: "--accept and --report belong to the gate, and there is no baseline", Fix: "add --baseline FILE"})
	}
	baseline, err := g.read()
	if err != nil && (g.discard == nil || !g.discard(err)) {
		problems.Add(problem.Position{}, err)
	}
	return baseline, problems.Err()
}

// removeOldReport removes the verdict that an earlier command left at the report's path,
// so that it cannot be taken for this command's if this one ends with none.
func (g *gateFlags) removeOldReport() error {
	if runfile.Peek(g.report) != runfile.Result {
		return nil
	}
	content, _ := os.ReadFile(g.report)
	if !gjson.GetBytes(content, "verdict").Exists() || !gjson.GetBytes(content, "current.run_id").Exists() {
		return nil
	}
	path, err := filepath.EvalSymlinks(g.report)
	if err == nil {
		err = os.Remove(path)
	}
	return err
}

func (g *gateFlags) read() (*eval.Run, error) {
	var err error
	g.readFrom, err = os.Stat(g.baseline)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return runfile.Read(g.baseline)
	case g.baseline == "" || g.allowMissing:
		return nil, nil
	}
	return nil, problem.Problem{
		Position: problem.Position{File: g.baseline},
		Cause:    "there is no such baseline",
		Fix:      "record one with assay baseline, or pass --allow-missing-baseline on a first run",
	}
}

// decide gates a finished run, with every means that it has of asking again.
func (a *console) decide(ctx context.Context, x *runner.Execution, in gate.Input, judge *winRateJudge) (*gate.Report, error) {
	if err := x.Load(ctx); err != nil {
		return nil, err
	}
	defer a.showProgress(x.Progress)()
	in.Current, in.Rescore = x.Run, x.Rescore
	in.Progress = func(doing string) { a.say("gate: %s", doing) }
	if x.CanDraw() {
		in.Draw = x.Draw
	}
	if judge == nil {
		return gate.Decide(ctx, in)
	}
	in.Prefer = func(ctx context.Context, baseline, current []eval.Result) ([]gate.Preference, error) {
		return judge.prefer(ctx, x, baseline, current)
	}
	verdict, err := gate.Decide(ctx, in)
	if err == nil {
		verdict.Warnings = append(verdict.Warnings, judge.warnings...)
	}
	return verdict, err
}

// conclude prints a result, writes its report, sends it on, and returns the verdict as an exit code.
func (a *console) conclude(ctx context.Context, view report.View, g *gateFlags) error {
	var err error
	if view.Run.Samples > 0 || view.Gate != nil {
		err = view.Terminal().Print(a.stdout)
	} else {
		// A model's retirement may be why nothing ran.
		for _, warning := range view.Run.Warnings {
			a.say("warning: %s", warning)
		}
		if len(view.Run.Usage) > 0 { // Calls can be paid for with no sample finished.
			a.say("%s", report.CostLine(view.Run))
		}
	}
	if view.Gate != nil && g.report != "" {
		view.Gate.Summary = view.Markdown()
		err = errors.Join(err, runfile.WriteJSON(g.report, view.Gate))
	}
	if ctx.Err() == nil {
		a.announce(ctx, view, g)
	}
	switch {
	case err != nil || view.Gate == nil || view.Gate.Passed:
		return err
	case view.Gate.Verdict == gate.Inconclusive:
		return exitInconclusive
	}
	return exitFailed
}

// storeVerdict stores a run's verdict for the web pages, under the run's id.
func storeVerdict(ctx context.Context, st *store.Store, verdict *gate.Report) error {
	body, err := json.Marshal(verdict)
	if err != nil {
		return err
	}
	return st.SaveDocument(ctx, store.Document{Kind: gate.DocumentKind, ID: verdict.Current.RunID, Suite: verdict.Suite, CreatedAt: time.Now(), Body: body})
}
