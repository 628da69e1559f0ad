// Package assay runs and gates an assay suite from Go, with a Go function as the target or as a metric. Package assaytest does
// that under go test.
//
// Runs, baselines and the store are those of the assay command, so assay view and assay serve show them. Keys come from the
// environment, and no .env file is read.
package assay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/llm/provider"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/version"
)

// Options adds to a suite's file. The zero value runs the suite as it is written.
type Options struct {
	// Target answers the cases, in place of the suite's model or target.
	Target Target
	// Metrics follow the suite's own, and its rules may name them.
	Metrics []Metric
	// Baseline is the baseline's file. If it is set, Gate returns an error when the file is missing. The default is the suite's
	// baseline, or else ../baselines/NAME.json from the folder of the suite NAME.yaml.
	Baseline string
	// Store is a SQLite path or a PostgreSQL URL. The default is ASSAY_STORE, or else .assay/assay.db.
	Store string
	// MaxCostUSD caps what one run spends on models. 0 means no cap.
	MaxCostUSD float64
}

// Suite is a suite that is ready to run.
type Suite struct {
	path    string
	options Options
	app     *app.App
}

// Load checks a suite's file and its dataset, and makes no call. Its error lists every problem, with the file, the line and a fix.
func Load(path string, options Options) (*Suite, error) {
	extensions, err := options.extensions()
	if err != nil {
		return nil, err
	}
	s := &Suite{path: path, options: options, app: &app.App{
		StoreLocation: store.Locate(options.Store),
		Dial:          provider.Dial, Version: version.OfBuild(), CodeOutput: io.Discard, Extensions: extensions,
	}}
	if _, err := s.app.ListTests(path, runner.Options{}); err != nil {
		return nil, err
	}
	return s, nil
}

// Run scores every case, and compares with no baseline.
func (s *Suite) Run(ctx context.Context) (*Result, error) {
	return s.do(ctx, (*app.App).Run, s.request())
}

// Gate runs the suite and compares it with its baseline, as assay test does. With no baseline yet it checks only the rules'
// min and max, and sets Result.NeedsBaseline. A regression is no error: it makes Result.Passed false.
func (s *Suite) Gate(ctx context.Context) (*Result, error) {
	request := s.request()
	request.Gate = app.GateOptions{Baseline: s.options.Baseline, AllowMissing: s.options.Baseline == ""}
	return s.do(ctx, (*app.App).TestOne, request)
}

// RecordBaseline runs the suite and, if it passes the gate, makes that run the baseline, as assay baseline does.
// accept, if not empty, is the reason to record it despite a regression.
func (s *Suite) RecordBaseline(ctx context.Context, accept string) (*Result, error) {
	request := s.request()
	request.Output, request.Gate.Accept = s.options.Baseline, accept
	return s.do(ctx, (*app.App).Baseline, request)
}

func (s *Suite) request() app.RunRequest {
	request := app.RunRequest{Request: app.Request{Config: s.path}}
	if s.options.MaxCostUSD != 0 {
		request.Cost.MaxCostUSD = &s.options.MaxCostUSD
	}
	return request
}

type useCase func(*app.App, context.Context, app.RunRequest) (*app.RunResult, error)

func (s *Suite) do(ctx context.Context, use useCase, request app.RunRequest) (*Result, error) {
	own, warnings := *s.app, &warningList{}
	own.Events = warnings
	run, err := use(&own, ctx, request)
	if run == nil {
		return nil, err
	}
	err = errors.Join(err, own.Publish(ctx, run))
	run.Next = nil // They are commands, which know nothing of the Go functions.
	if run.Gate != nil {
		s.warnOfUnversionedChanges(run.Gate, warnings)
	}
	report := run.Terminal().Text() + warnings.String()
	if err != nil {
		return nil, fmt.Errorf("%w\n\n%s", err, report)
	}
	return newResult(run, report), nil
}

// warnOfUnversionedChanges warns of each Go metric that gave the baseline's output another score.
func (s *Suite) warnOfUnversionedChanges(verdict *gate.Report, warnings *warningList) {
	for _, m := range s.options.Metrics {
		if slices.ContainsFunc(slices.Concat(verdict.Broken, verdict.Fixed), func(c gate.CaseChange) bool {
			before, after := c.Outputs()
			return c.Metric == m.Name && before.ReportText() == after.ReportText() && reflect.DeepEqual(before.Documents, after.Documents)
		}) {
			warnings.Warn(m.Name + " scored an unchanged output differently; if you changed its Score function, change its Version too")
		}
	}
}
