// Package app holds the use cases: Run, Baseline, Check, Compare, Calibrate, a Worker, and those for datasets and
// the cache. Each takes a request and returns a result. It tells its caller what happens on the way through Events.
// The package parses no flags and prints nothing.
package app

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// App is what the use cases have in common.
type App struct {
	// StoreLocation is a SQLite path or a PostgreSQL URL.
	StoreLocation string
	Dial          llm.Dial
	// Version is assay's version, which run files record.
	Version string
	// CodeOutput receives what the user's own functions and commands print.
	CodeOutput io.Writer
	Events     Events
	// GlobalFlags end each command that a result suggests, so that it finds the same store and keys.
	GlobalFlags []string
	// Extensions are added to each suite that is run.
	Extensions suite.Extensions
}

// Events receives what happens while a use case runs. Its methods may be called from any goroutine.
type Events interface {
	// Note tells of a step, such as a file that was written.
	Note(text string)
	// Warn tells of something that may be wrong, but does not stop the use case.
	Warn(text string)
	// Annotate gives a warning that a CI system should show outside the log, where a green check would hide it.
	Annotate(text string)
	// Progress starts a stretch of model calls, which lasts until stop is called. poll says how far it has come.
	Progress(poll func() runner.Progress) (stop func())
}

// Request is the part that every request for model calls has.
type Request struct {
	// Config is the suite's file.
	Config string
	// Output is the file to write. Force lets it replace a file of value, such as a baseline or a dataset.
	Output string
	Force  bool
	// DryRun asks for an Estimate in place of the calls.
	DryRun bool
	Cost   runner.CostOptions
	// Problems holds those that the caller found in its own input. They are returned with the ones found here.
	Problems problem.List
}

// Estimate is what a dry run expects to spend.
type Estimate struct {
	// Subject says what was estimated, such as "qa: 50 cases".
	Subject  string
	Models   []pipeline.Estimate
	Warnings []string
	// BeforeGate is true if a gate would follow, whose retries cannot be estimated.
	BeforeGate bool
}

// OpenEnv opens the store, and returns it with the rest of what the runner needs. The caller closes env.Store.
func (a *App) OpenEnv(ctx context.Context) (env runner.Env, err error) {
	st, err := store.Open(ctx, a.StoreLocation)
	return runner.Env{Store: st, Dial: a.Dial, Version: a.Version}, err
}

func (a *App) note(format string, args ...any) { a.Events.Note(fmt.Sprintf(format, args...)) }
func (a *App) warn(format string, args ...any) { a.Events.Warn(fmt.Sprintf(format, args...)) }

// saveDocument stores a verdict or a comparison as JSON, for the web pages.
func saveDocument(ctx context.Context, st *store.Store, kind, id, suite string, content any) error {
	body, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return st.SaveDocument(ctx, store.Document{Kind: kind, ID: id, Suite: suite, Body: body})
}
