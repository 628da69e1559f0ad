package app

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/suite"
)

// checkOutputFiles refuses, before anything is spent, a run whose files cannot or must not be written.
func (r *runState) checkOutputFiles() error {
	guard, inputs := r.overwriteGuard(r.Force), []string{r.OutputsFile}
	if !r.recordsBaseline() { // A new baseline is meant to replace the one that it is gated against.
		inputs, guard.run = append(inputs, r.Gate.Baseline), r.job
	}
	outputs := []outputFile{{path: r.Output, isRun: true}, {path: r.Gate.Report}}
	for _, file := range r.Reports {
		outputs = append(outputs, outputFile{path: file.Path})
	}
	return guard.check(r.job.Suite, inputs, outputs...)
}

// whyPartial says why a job leaves out part of its suite, or is "", as it is for a nil job. It may read the whole dataset.
func whyPartial(job *runner.Job) string {
	if job == nil {
		return ""
	}
	switch o := job.Options; {
	case o.Limit > 0 || len(o.Tags) > 0:
		return "--limit or --tag leaves cases out"
	case !o.Pick.IsZero():
		return "--case, --failed or --sample leaves cases out"
	case o.NoJudge:
		return "--no-judge leaves scores out"
	case o.Outputs != nil && (cmp.Or(o.Outputs.Status, eval.Complete) != eval.Complete || job.Cases < countCases(job.Suite)):
		return "the run of --outputs left cases out"
	}
	return ""
}

func countCases(s *suite.Suite) (n int) {
	for range s.DatasetSource().Cases() {
		n++
	}
	return n
}

// writeRun writes a run's file. If that would replace a baseline with a run unfit to be one, it writes beside the baseline.
func (r *runState) writeRun(ctx context.Context, x *runner.Execution, verdict *gate.Report) error {
	if r.Output == "" {
		return nil
	}
	run := x.Run
	// A run's id starts with its time, and keeps apart two runs of one second.
	path := strings.ReplaceAll(r.Output, "{timestamp}", run.ID)
	var reason string
	switch {
	case runfile.DetectKind(path) != runfile.BaselineFile:
	case scoredNothing(run):
		reason = "it is a baseline and this run scored nothing"
	case !run.Setup.Pick.IsZero():
		reason = "it is a baseline and this run is partial"
	case r.Force:
	case run.Status != eval.Complete:
		reason = fmt.Sprintf("it is a baseline and this run is %s", run.Status)
	case whyPartial(r.job) != "": // The baseline was recorded while this run went on.
		reason = "it is a baseline and " + whyPartial(r.job)
	case r.Gate.enabled() && (verdict == nil || !verdict.Passed):
		reason = "it is a baseline and this run did not pass the gate"
	default:
		r.warn("%s was a baseline, and this run replaces it; assay baseline does so only after gating against it", path)
	}
	if reason != "" {
		r.note("%s was kept, since %s", path, reason)
		extension := filepath.Ext(path)
		path = strings.TrimSuffix(path, extension) + "-" + run.ID + extension
	}
	if err := runfile.Write(path, run, x.Lines(ctx)); err != nil {
		return err
	}
	r.note("wrote %s", path)
	return nil
}

// scoredNothing reports whether the target never answered, or the run stopped short with no score.
func scoredNothing(run *eval.Run) bool {
	scored := func(d eval.Definition) bool { _, ok := run.Metrics[d.Name]; return ok }
	return run.Samples == run.Errors || run.Status != eval.Complete && !slices.ContainsFunc(run.Definitions, scored)
}
