package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/verbose"
	"github.com/assay/assay/internal/watch"
)

// errSuperseded is why a run is cancelled when a file is saved during it. Its result is out of date, and is not shown.
var errSuperseded = errors.New("a file changed")

// superseded reports whether a save has cut a run short. If so, it says only what the run cost. result may be nil.
func (c *console) superseded(ctx context.Context, result *app.RunResult) bool {
	if !errors.Is(context.Cause(ctx), errSuperseded) {
		return false
	}
	if result != nil && result.Run != nil {
		c.say("stopped for a newer save. %s", report.CostLine(result.Run))
	}
	return true
}

// watch calls run, and calls it again for the suites that each saved file affects, until Ctrl-C. One cost cap covers all the runs.
func (c *console) watch(
	ctx context.Context, request app.RunRequest, suites []string, run func(context.Context, app.RunRequest, []string) error,
) error {
	if err := request.Problems.Err(); err != nil { // No save can mend a flag.
		return err
	}
	request.WatchedSince, request.Cost.SharedCap = time.Now(), &runner.SharedCap{}
	c.app.HandOverJudgeCalls(errSuperseded)
	loop := watch.Loop{Jobs: suites, Superseded: errSuperseded, Warn: c.Warn}
	loop.Files = func(suite string) watch.Set {
		set := c.app.FilesToWatch(suite, request.Options)
		set.Inputs = append(set.Inputs, c.envFile.path)
		return set
	}
	loop.Run = func(ctx context.Context, suites []string, changed string) {
		var err error
		if changed != "" {
			if here, _ := os.Getwd(); here != "" {
				if relative, err := filepath.Rel(here, changed); err == nil && filepath.IsLocal(relative) {
					changed = relative
				}
			}
			c.say("\n── %s changed at %s ──", changed, time.Now().Format(time.TimeOnly))
			if err = c.loadEnvFile(); verbose.Enabled(ctx) { // The file may have a new key to hide.
				ctx = verbose.To(ctx, c.Note)
			}
		}
		if err == nil {
			err = run(ctx, request, suites)
		}
		if ctx.Err() == nil {
			c.exit(ctx, err)
			c.Note("watching for changes; Ctrl-C stops")
		}
	}
	return loop.Start(ctx)
}
