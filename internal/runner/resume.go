package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/spool"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/target/tracing"
)

// resume restores what the run has spent and scored so far. Its results are reused only if the target and the metrics are
// unchanged. Otherwise every case is scored again, though the journal still answers each call that is the same.
func (x *Execution) resume(ctx context.Context) (_ store.EarlierResults, err error) {
	// The header is read again under the lock, since another process may have had the run meanwhile.
	previous, err := x.env.Store.RunRecord(ctx, x.Run.ID)
	if err != nil {
		return 0, err
	}
	x.Run.Setup.Resumed, x.previousSeconds = previous.Setup.Resumed+1, previous.DurationSeconds
	x.Run.DurationSeconds = previous.DurationSeconds // for the next resume, if this one is killed
	if x.sampler != nil {
		if err := x.sampler.restoreUsage(ctx); err != nil {
			return 0, err
		}
	}
	for _, warning := range previous.Warnings {
		if tracing.IsLateSpansWarning(warning) {
			x.job.warnings = append(x.job.warnings, warning)
		}
	}
	if scoringFingerprint(previous.Run) != scoringFingerprint(x.Run) {
		x.job.warnings = append(x.job.warnings, "the suite changed since this run began, so every case was scored again; "+
			"stored replies were reused only for identical requests")
		return store.DeleteResults, nil
	}
	x.previous = &previousResults{
		ranges:          map[sampleKey]spool.Range{},
		recordedOutputs: x.Run.Setup.Kind == eval.RecordedTarget && x.sampler != nil,
		finished:        !previous.Unfinished(),
	}
	err = errors.Join(x.previous.load(x.env.Store.BackupLines(ctx, x.Run.ID)), x.previous.load(x.Lines(ctx)))
	if previous.Status == eval.Complete {
		return store.BackUpResults, err // Its journal may be gone, which leaves the results as the only copy of what was paid for.
	}
	return store.KeepResults, err
}

// resumeWarnings warns if resuming made no new call to the target, since a reader could mistake the run for a new measurement.
func (x *Execution) resumeWarnings() []string {
	allReused := int(x.reused.Load()) >= max(1, x.Run.Samples)
	if !allReused || x.previous == nil || !x.previous.finished || x.previous.recordedOutputs || x.sampler == nil {
		return nil
	}
	return []string{fmt.Sprintf("this run had already finished, so its answers, from %s, were used again and the cost includes them. "+
		"To test the target as it is now, leave out --resume", x.Run.StartedAt.Format("2006-01-02 15:04 UTC"))}
}

// scoringFingerprint covers every setting of the target and the metrics that can change a case's result.
func scoringFingerprint(run *eval.Run) string {
	s := run.Setup
	parts := []any{run.Model, s.Kind, s.SystemPrompt, s.Prompt, s.Params, s.Fingerprint, s.NoJudge, s.OutputsOf}
	parts = append(parts, s.Thoughts == eval.ThoughtsKept)
	for _, d := range run.Definitions {
		parts = append(parts, d.Name, d.Fingerprint, d.Audit)
	}
	return eval.Fingerprint(parts...)
}

// previousResults holds a copy of the results from before --resume, since the resumed run rewrites those in the store.
type previousResults struct {
	spool           spool.File
	ranges          map[sampleKey]spool.Range
	recordedOutputs bool // the output is the case's own, and may have been edited
	finished        bool
}

type sampleKey struct {
	id, hash string
	repeat   int
}

// load adds results. Each replaces any that was loaded for the same sample.
func (p *previousResults) load(lines runfile.Lines) error {
	for line, err := range lines {
		var r eval.Result
		if err == nil {
			r, err = runfile.Decode(line)
		}
		if err == nil {
			p.ranges[sampleKey{r.CaseID, r.CaseHash, r.Repeat}], err = p.spool.Add(line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// find returns the stored result of a sample, and whether there is one that is still valid for the case.
func (p *previousResults) find(c *eval.Case, repeat int) (eval.Result, bool, error) {
	at, found := p.ranges[sampleKey{c.ID, c.Hash, repeat}]
	if !found {
		return eval.Result{}, false, nil
	}
	line, err := p.spool.Read(at)
	if err != nil {
		return eval.Result{}, false, err
	}
	r, err := runfile.Decode(line)
	r.Tags, r.Difficulty, r.MustPass = slices.Clone(c.Tags), c.Difficulty, c.MustPass
	return r, r.UpToDate(c) && (!p.recordedOutputs || r.Text == c.Text("output")), err
}

func (p *previousResults) close() error {
	if p == nil {
		return nil
	}
	return p.spool.Close()
}

// retryUnusable is an Asker that calls the model again where the journal holds an unusable reply.
type retryUnusable struct {
	llm.Asker
	resumption int
}

func (r retryUnusable) Ask(ctx context.Context, request llm.Request) (llm.Reply, error) {
	request.Resumption = r.resumption
	return r.Asker.Ask(ctx, request)
}

// upgradeOldResult reports whether a result from before --resume must be scored again, because an older version of assay
// scored its thoughts or did not note that the model had tools. It sets ToolsOffered where that is missing.
func (x *Execution) upgradeOldResult(r *eval.Result) bool {
	s := x.job.Suite
	unmarked := !r.ToolsOffered && x.sampler != nil && x.Run.Setup.Kind == eval.ModelTarget && s.OffersTools(x.Run.Variant)
	r.ToolsOffered = r.ToolsOffered || unmarked
	return unmarked || !s.KeepThoughts && eval.HasThoughts(r.Text)
}
