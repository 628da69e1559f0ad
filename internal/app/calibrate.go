package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
)

// CalibrateRequest asks for a judge to be measured against people's labels.
// An empty Output stands for the calibration file that the suite gives the judge.
type CalibrateRequest struct {
	Request
	// Labels is a dataset whose rows have an output and a label. If it is empty, the store's labels are used.
	Labels, Encoding string
	// Metric is the value that the labels are about. It may be empty if the suite has one judge.
	Metric string
	// RunFile, if set, is the run that the labelled outputs were sampled from. The result then has its corrected mean.
	RunFile string
	// MinKappa is the agreement at which the judge is trusted.
	MinKappa float64
	// LabelScale is the worst and the best label, or nil if the labels are on the metric's scale.
	LabelScale []float64
	// Pass is the lowest score that counts as a pass against pass/fail labels, or nil for the metric's own.
	Pass *float64
	// Cascade asks instead which scores of a cascade's small model to escalate. It needs no labels: both models judge
	// CascadeSamples outputs, and the proposal keeps an agreement of CascadeTarget with the strong one.
	Cascade        bool
	CascadeSamples int
	CascadeTarget  float64
}

// CalibrateResult holds one of Report, Proposal and Estimate.
type CalibrateResult struct {
	Report   *calibrate.Report
	Proposal *calibrate.Proposal
	Estimate *Estimate
	Bill     Bill
	// Unused is true if the suite gives the judge no calibration file, so that the gate will not see Report.
	Unused bool
}

// calibration is one call of Calibrate.
type calibration struct {
	*App
	CalibrateRequest

	session judgeSession
	run     *eval.Run
	// suiteFile is the calibration file that the suite gives the judge, from the working folder.
	suiteFile string
}

// Calibrate has a judge score labelled outputs, and writes how well it agrees with the labels. An untrusted judge is
// no error. If too many outputs could not be scored, it writes nothing and returns both a result and an error.
func (a *App) Calibrate(ctx context.Context, request CalibrateRequest) (_ *CalibrateResult, err error) {
	c := &calibration{App: a, CalibrateRequest: request, session: judgeSession{cost: request.Cost}}
	if c.RunFile != "" {
		c.run, err = runfile.Read(c.RunFile)
	}
	if c.Problems.Add(err); len(c.Problems) > 0 {
		return nil, c.Problems
	}
	if c.session.suite, err = a.LoadSuite(c.Config); err != nil {
		return nil, err
	}
	defer c.session.suite.Close()
	if c.session.env, err = a.OpenEnv(ctx); err != nil {
		return nil, err
	}
	defer c.session.env.Store.Close()
	if c.Cascade {
		return c.calibrateCascade(ctx)
	}
	return c.calibrateLabels(ctx)
}

// estimate prices the planned calls.
func (c *calibration) estimate(ctx context.Context, planned []llm.PlannedCall) (*CalibrateResult, error) {
	estimator := runner.NewEstimator(c.session.env, c.session.suite, c.Cost)
	for _, call := range planned {
		estimator.Estimate(ctx, call, 0)
	}
	if err := estimator.EstimateError(); err != nil {
		return nil, err
	}
	return &CalibrateResult{Estimate: &Estimate{Subject: "calibrating", Models: estimator.Estimates()}}, nil
}

// runJudges makes the planned calls through pass.
func (c *calibration) runJudges(ctx context.Context, planned []llm.PlannedCall, pass judgePass) error {
	j := &c.session
	file := outputFile{path: cmp.Or(c.Output, c.suiteFile), calibration: c.suiteFile}
	if err := c.overwriteGuard(c.Force).check(j.suite, []string{c.Labels, c.RunFile}, file); err != nil {
		return err
	}
	j.id = "calibrate-" + eval.Fingerprint(j.suite.Name, c.Metric, c.Labels, c.RunFile, c.Cascade)
	for _, call := range planned {
		if !slices.Contains(j.models, call.Request.Model) {
			j.models = append(j.models, call.Request.Model)
		}
	}
	err := c.runSession(ctx, j, pass)
	if err != nil {
		c.reportSpending(err, j.bill, "run the same command again")
	}
	return err
}

// save writes a calibration's file, unless too much of it errored: an outage must not replace a sound calibration.
func (c *calibration) save(ctx context.Context, content any, errorRate float64) (err error) {
	if limit := c.session.suite.MaxErrorRate; errorRate > limit {
		return fmt.Errorf("%.1f%% of the outputs could not be scored, which is over max_error_rate (%g), so nothing was written",
			100*errorRate, limit)
	}
	if path := cmp.Or(c.Output, c.suiteFile); path != "" {
		if err = runfile.WriteJSON(path, content); err == nil {
			c.note("wrote %s", path)
		}
	}
	return errors.Join(err, c.session.finish(ctx))
}

// finish completes and saves the report of a calibration against labels.
func (c *calibration) finish(ctx context.Context, r *calibrate.Report, labels calibrate.Labels) (*CalibrateResult, error) {
	result := &CalibrateResult{Report: r, Bill: c.session.bill}
	r.Blank, r.CreatedAt = labels.Blank, time.Now().UTC().Truncate(time.Second)
	if r.ErrorRate() > c.session.suite.MaxErrorRate {
		r.Trusted, r.Reason = false, "too many of the labelled outputs could not be scored"
	} else {
		result.Unused = c.suiteFile == "" && r.Judge != ""
	}
	return result, c.save(ctx, r, r.ErrorRate())
}
