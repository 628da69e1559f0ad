package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/suite"
)

// checkRun is check for assay run, or with isBaseline for assay baseline. rescored is the file of --outputs.
func (g *overwriteGuard) checkRun(a *console, job *runner.Job, path string, gate *gateFlags, rescored string, isBaseline bool) error {
	inputs := []string{rescored}
	if !isBaseline { // whose output is its old baseline too
		inputs, g.run = append(inputs, gate.baseline), job
	}
	return g.check(a, job.Suite, inputs, outputFile{path: path, isRun: true}, outputFile{path: gate.report})
}

// whyPartial says why the run leaves out part of its suite, or is "". It may read the whole dataset.
func (g *overwriteGuard) whyPartial() string {
	job := g.run
	if job == nil {
		return ""
	}
	switch o := job.Options; {
	case o.Limit > 0 || len(o.Tags) > 0:
		return "--limit or --tag leaves cases out"
	case o.NoJudge:
		return "--no-judge leaves scores out"
	case o.Outputs != nil && (cmp.Or(o.Outputs.Status, eval.Complete) != eval.Complete || job.Cases < countCases(job.Suite)):
		return "the run of --outputs left cases out"
	}
	return ""
}

func countCases(s *suite.Suite) (n int) {
	for range dataset.Read(s.Dataset, s.Encoding) {
		n++
	}
	return n
}

// writeRun writes a run's file. If how the run ended means that the file at path must stay, it writes beside that one.
func (g *overwriteGuard) writeRun(ctx context.Context, a *console, path string, x *runner.Execution, failedGate bool) error {
	run := x.Run
	// A run's id starts with its time, and keeps apart two runs of one second.
	path = strings.ReplaceAll(path, "{timestamp}", run.ID)
	var reason string
	switch {
	case runfile.Peek(path) != runfile.Baseline:
	case scoredNothing(run):
		reason = "it is a baseline and this run scored nothing"
	case g.force:
	case run.Status != eval.Complete:
		reason = fmt.Sprintf("it is a baseline and this run is %s", run.Status)
	case g.whyPartial() != "": // The baseline was recorded while this run went on.
		reason = "it is a baseline and " + g.whyPartial()
	case failedGate:
		reason = "it is a baseline and this run did not pass the gate"
	default:
		a.say("warning: %s was a baseline, and this run replaces it; assay baseline does so only after gating against it", path)
	}
	if reason != "" {
		a.say("%s was kept, since %s", path, reason)
		extension := filepath.Ext(path)
		path = strings.TrimSuffix(path, extension) + "-" + run.ID + extension
	}
	if err := runfile.Write(path, run, x.Lines(ctx)); err != nil {
		return err
	}
	a.say("wrote %s", path)
	return nil
}

// scoredNothing reports whether the target never answered, or the run stopped short with no score.
func scoredNothing(run *eval.Run) bool {
	scored := func(d eval.Definition) bool { _, ok := run.Metrics[d.Name]; return ok }
	return run.Samples == run.Errors || run.Status != eval.Complete && !slices.ContainsFunc(run.Definitions, scored)
}
