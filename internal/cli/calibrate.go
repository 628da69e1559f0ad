package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/suite"
)

func init() { commands = append(commands, newCalibrate) }

// calibration is one use of assay calibrate.
type calibration struct {
	config, labels, encoding, metric, runPath, output string

	minKappa, pass, target float64
	labelScale             []float64
	cascade                bool
	samples                int
	work                   workFlags
	guard                  overwriteGuard

	judging judgeSession
	run     *eval.Run
	// suiteFile is the calibration file that the suite gives the judge, from the working folder.
	suiteFile string
}

func newCalibrate(a *console) *cobra.Command {
	c := &calibration{}
	cmd := &cobra.Command{
		Use:   "calibrate --config SUITE --labels FILE",
		Short: "Measure a judge against people's labels, and say whether to trust it",
		Example: `  assay calibrate --config evals/configs/qa.yaml --labels sheet.xlsx
  assay calibrate --config evals/configs/qa.yaml --labels sheet.xlsx --run results/run.json
  assay calibrate --config evals/configs/qa.yaml --cascade --run results/run.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.calibrate(cmd, c) },
	}
	configFlag(cmd, &c.config, true)
	flags := cmd.Flags()
	flags.StringVar(&c.labels, "labels", "", "a dataset `FILE` whose rows have output and label (default: the labels entered on the web page)")
	flags.StringVar(&c.encoding, "encoding", "", "the encoding of the labels, if not UTF-8")
	flags.StringVar(&c.metric, "metric", "", "the value that the labels are about, or win_rate for the pairwise judge (default: the only judge)")
	flags.StringVar(&c.runPath, "run", "", "the `RUN` that the labels were drawn from, for its corrected mean")
	flags.StringVarP(&c.output, "output", "o", "", "the `FILE` to write (default: the judge's calibration in the suite)")
	flags.Float64Var(&c.minKappa, "min-kappa", calibrate.DefaultMinKappa, "the kappa that trust takes")
	flags.Float64SliceVar(&c.labelScale, "label-scale", nil, "the `WORST,BEST` of graded labels, if not the metric's")
	flags.Lookup("label-scale").DefValue = ""
	flags.Float64Var(&c.pass, "pass", 0, "against pass/fail labels, the lowest `SCORE` that is a pass (default: the metric's min)")
	flags.BoolVar(&c.cascade, "cascade", false, "propose the range that the judge's cascade escalates; needs no labels")
	flags.Float64Var(&c.target, "target", calibrate.DefaultTarget, "with --cascade, the agreement with the strong judge to keep")
	flags.IntVar(&c.samples, "n", 200, "with --cascade, how many outputs both models judge")
	flags.BoolVar(&c.work.dryRun, "dry-run", false, "estimate calls, tokens and cost, with no call")
	flags.Float64Var(&c.work.maxCost, "max-cost", 0, "never spend more than this many `USD`")
	flags.BoolVar(&c.work.spending.Batch, "batch", false, "use the providers' batch APIs, at their lower rates")
	c.guard.add(cmd)
	return cmd
}

func (c *calibration) validate(cmd *cobra.Command) (err error) {
	var problems problem.List
	problems.Add(problem.Position{}, c.work.validate(cmd))
	require := func(ok bool, flag, fix string) {
		if !ok {
			problems = append(problems, problem.Problem{Cause: fmt.Sprintf("--%s is %s", flag, cmd.Flags().Lookup(flag).Value), Fix: fix})
		}
	}
	ends := c.labelScale
	require(c.minKappa > 0 && c.minKappa <= 1, "min-kappa", "give a kappa above 0 and up to 1, such as 0.7")
	require(c.target > 0 && c.target < 1, "target", "give a share between 0 and 1, such as 0.95")
	require(c.samples > 0, "n", "give a whole number from 1 up")
	require(ends == nil || len(ends) == 2 && ends[0] < ends[1] && !math.IsInf(ends[1]-ends[0], 0), "label-scale", "give the worst and the best label, such as 1,5")
	require(!math.IsNaN(c.pass) && !math.IsInf(c.pass, 0), "pass", "give a score on the metric's scale")
	if !cmd.Flags().Changed("pass") {
		c.pass = math.NaN()
	}
	if c.runPath != "" {
		c.run, err = runfile.Read(c.runPath)
		problems.Add(problem.Position{}, err)
	}
	return problems.Err()
}

func (a *console) calibrate(cmd *cobra.Command, c *calibration) error {
	ctx := cmd.Context()
	if err := c.validate(cmd); err != nil {
		return err
	}
	s, err := suite.Load(c.config, a.stderr)
	if s != nil {
		defer s.Close()
	}
	if err != nil {
		return err
	}
	env, err := a.open(ctx)
	if err != nil {
		return err
	}
	defer env.Store.Close()
	c.judging = judgeSession{env: env, suite: s, spending: c.work.spending}
	if c.cascade {
		return a.calibrateCascade(ctx, c)
	}
	return a.calibrateLabels(ctx, c)
}

// judgeOrEstimate puts a calibration's questions, or under --dry-run only prices them. It reports whether there are answers.
func (a *console) judgeOrEstimate(ctx context.Context, c *calibration, planned []llm.Planned, pass func(llm.Asker, func(done, total int)) error) (bool, error) {
	j := &c.judging
	if c.work.dryRun {
		estimator := runner.NewEstimator(j.env, j.suite, j.spending)
		for _, call := range planned {
			estimator.Estimate(ctx, call, 0)
		}
		if err := estimator.EstimateRefusal(); err != nil {
			return false, err
		}
		return false, estimatePage("calibrating", estimator.Estimates()).Print(a.stdout)
	}
	file := outputFile{path: cmp.Or(c.output, c.suiteFile), calibration: c.suiteFile}
	if err := c.guard.check(a, j.suite, []string{c.labels, c.runPath}, file); err != nil {
		return false, err
	}
	j.id, j.models = "calibrate-"+eval.Fingerprint(j.suite.Name, c.metric, c.labels, c.runPath, c.cascade), modelsOf(planned)
	if err := a.judge(ctx, j, pass); err != nil {
		a.reportSpending(err, j.usage, j.savings, "run the same command again")
		return false, err
	}
	return true, nil
}

func modelsOf(planned []llm.Planned) (models []string) {
	seen := map[string]bool{}
	for _, call := range planned {
		if name := call.Request.Model; !seen[name] {
			seen[name], models = true, append(models, name)
		}
	}
	return models
}

// setSuiteFile notes the calibration file that the suite gives the judge, if it gives one.
func (c *calibration) setSuiteFile(path string) {
	if c.suiteFile = filepath.FromSlash(strings.ReplaceAll(path, `\`, "/")); path != "" && !filepath.IsAbs(c.suiteFile) {
		c.suiteFile = filepath.Join(filepath.Dir(c.config), c.suiteFile)
	}
}

// saveCalibration prints a result and writes its file, unless too much of it errored:
// an outage must not replace a sound calibration.
func (a *console) saveCalibration(ctx context.Context, c *calibration, page *report.Page, result any, errorRate float64) error {
	page.Heading("%s", report.Bill(c.judging.usage, c.judging.savings))
	if err := page.Print(a.stdout); err != nil {
		return err
	}
	if limit := c.judging.suite.MaxErrorRate; errorRate > limit {
		return fmt.Errorf("%.1f%% of the outputs could not be scored, which is over max_error_rate (%g), so nothing was written", 100*errorRate, limit)
	}
	var err error
	if path := cmp.Or(c.output, c.suiteFile); path != "" {
		if err = runfile.WriteJSON(path, result); err == nil {
			a.say("wrote %s", path)
		}
	}
	return errors.Join(err, c.judging.finish(ctx))
}

// finishCalibration ends a calibration against labels.
func (a *console) finishCalibration(ctx context.Context, c *calibration, r *calibrate.Report, labels calibrate.Labels) error {
	r.Blank, r.CreatedAt = labels.Blank, time.Now().UTC().Truncate(time.Second)
	if r.ErrorRate() > c.judging.suite.MaxErrorRate {
		r.Trusted, r.Reason = false, "too many of the labelled outputs could not be scored"
	} else if c.suiteFile == "" && r.Judge != "" {
		defer a.say("for the gate to go by this, give the judge a calibration file in the suite, as in calibration: %s.calibration.json", r.Metric)
	}
	if err := a.saveCalibration(ctx, c, report.Calibration(r), r, r.ErrorRate()); err != nil {
		return err
	}
	if !r.Trusted {
		return exitFailed
	}
	return nil
}
